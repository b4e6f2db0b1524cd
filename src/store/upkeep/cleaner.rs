//! Finding a secret in contents, and taking it out. A version that starts like the one before it
//! is read only from where it differs, so a long history of appends costs what it has added.

use std::collections::HashMap;

use memchr::memchr;

use super::SecretText;
use crate::store::contents::Contents;
use crate::store::{Content, Hashed, Result};
use crate::text::next_line_start;

/// How far back a line may start, to serve as the seam.
const SEAM_SEARCH: u64 = 512;

/// What is known of one content. Each is how many of its first bytes it takes to tell.
#[derive(Clone, Copy, Default)]
struct Findings {
    secret: Option<u64>,
    binary: Option<u64>,
}

pub struct Cleaner<'a> {
    contents: &'a Contents,
    secret: &'a SecretText,
    findings: HashMap<Content, Findings>,
    /// What the contents with the secret have become, since the last [`Cleaner::start_batch`].
    cleaned: HashMap<Content, Hashed>,
    /// The RAM that those take.
    pub batch_bytes: usize,
}

impl<'a> Cleaner<'a> {
    pub fn new(contents: &'a Contents, secret: &'a SecretText) -> Self {
        Self { contents, secret, findings: HashMap::new(), cleaned: HashMap::new(), batch_bytes: 0 }
    }

    /// Of the contents that it has looked at.
    pub fn with_secret(&self) -> impl Iterator<Item = Content> {
        self.findings.iter().filter(|(_, it)| it.secret.is_some()).map(|(content, _)| *content)
    }

    pub fn start_batch(&mut self) {
        (self.cleaned, self.batch_bytes) = Default::default();
    }

    /// A content that is lost has none. `earlier` is the version before it, if any.
    pub fn has_secret(&mut self, content: Content, earlier: Option<Content>) -> Result<bool> {
        if !self.findings.contains_key(&content) {
            let findings = match self.search(content, earlier) {
                Err(error) if error.is_lost_content() => None,
                findings => Some(findings?),
            };
            let Some(findings) = findings else { return Ok(false) };
            self.findings.insert(content, findings);
        }
        Ok(self.findings[&content].secret.is_some())
    }

    fn search(&self, content: Content, earlier: Option<Content>) -> Result<Findings> {
        let known = earlier.and_then(|earlier| Some((earlier, *self.findings.get(&earlier)?)));
        let (shared, known) = known
            .map_or_else(Default::default, |(it, known)| (self.shared_start(it, content), known));
        let start = shared.saturating_sub(self.secret.longest() as u64);
        let rest = self.contents.read_range(content, start..content.size)?;
        let find = |known: Option<u64>, find: &dyn Fn() -> Option<usize>| {
            known.filter(|end| *end <= shared).or_else(|| Some(start + find()? as u64))
        };
        Ok(Findings {
            secret: find(known.secret, &|| self.secret.first_end(&rest)),
            binary: find(known.binary, &|| memchr(0, &rest).map(|at| at + 1)),
        })
    }

    /// An earlier version that cannot be read shares nothing.
    fn shared_start(&self, earlier: Content, content: Content) -> u64 {
        self.contents.shared_start(earlier, content).unwrap_or(0)
    }

    /// `content` without the secret, or None if it has none.
    pub fn clean(&mut self, content: Content, earlier: Option<Content>) -> Result<Option<Hashed>> {
        if !self.has_secret(content, earlier)? {
            return Ok(None);
        } else if !self.cleaned.contains_key(&content) {
            let cleaned = match earlier.map(|it| self.clean_end(content, it)).transpose()?.flatten()
            {
                Some(cleaned) => cleaned,
                None => {
                    let bytes = self.contents.read_uncached(content)?;
                    self.contents.hash(self.secret.removed_from(&bytes), None)
                }
            };
            self.batch_bytes += cleaned.own_bytes();
            self.cleaned.insert(content, cleaned);
        }
        Ok(self.cleaned.get(&content).cloned())
    }

    /// Cleans only the end of a text, and takes the rest from the cleaned `earlier`, if that works.
    fn clean_end(&self, content: Content, earlier: Content) -> Result<Option<Hashed>> {
        let is_text = |content| self.findings[&content].binary.is_none();
        let Some(cleaned) =
            self.cleaned.get(&earlier).filter(|_| is_text(earlier) && is_text(content))
        else {
            return Ok(None);
        };
        // The seam is at the start of a line, and so far back that a secret across it is in both.
        let margin = self.secret.longest();
        let latest = self.shared_start(earlier, content).saturating_sub(margin as u64);
        let start = latest.saturating_sub(SEAM_SEARCH);
        let read = |it: Content| self.contents.read_range(it, start..it.size);
        if start == 0 {
            return Ok(None);
        }
        let (old, new) = (read(earlier)?, read(content)?);
        let seam = next_line_start(&new, 0).min((latest - start) as usize);
        let [old, new] = [old, new].map(|text| self.secret.removed_from(&text[seam..]));
        let size = cleaned.content.size as usize;
        let Some(keep) =
            size.checked_sub(old.len()).filter(|keep| cleaned.copy(*keep..size) == old)
        else {
            return Ok(None);
        };
        let mut around = cleaned.copy(keep.saturating_sub(margin)..keep);
        around.extend(new.iter().take(margin));
        Ok((!self.secret.is_in(&around)).then(|| self.contents.hash_with_end(cleaned, keep, &new)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::store::tests::{change, journal, open, path, versions};

    fn check(secret: &str, versions: &[Vec<u8>]) {
        let (store, secret) = (open(&journal()), SecretText::new(secret).unwrap());
        let (mut cleaner, mut earlier) = (Cleaner::new(&store.contents, &secret), None);
        for (number, bytes) in versions.iter().enumerate() {
            change(&store, |txn| txn.write(&path(&number.to_string()), &**bytes).map(drop));
            let content = Content::of(bytes);
            let cleaned = cleaner.clean(content, earlier.replace(content)).unwrap();
            let expected = secret.is_in(bytes).then(|| Content::of(&secret.removed_from(bytes)));
            assert_eq!(cleaned.as_ref().map(|it| it.content), expected, "version {number}");
            assert_eq!(cleaned.map(|it| Content::of(&it.bytes())), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]

        #[test]
        fn each_version_is_cleaned_as_if_it_were_alone(versions in versions("plum\r\n7731")) {
            check("plum\n7731", &versions);
        }

        #[test]
        fn so_it_is_when_a_version_turns_binary(versions in versions("plum-7731\0")) {
            let start = |it: Vec<u8>| [b"plum-7731\n", &*it].concat();
            check("plum-7731", &Vec::from_iter(versions.into_iter().map(start)));
        }
    }

    #[test]
    fn a_secret_is_found_across_every_cut() {
        let line = |number: usize| format!("{number} plum\n7731 {}\n", "x".repeat(number % 7));
        let log = |count| String::from_iter((0..count).map(line)).into_bytes();
        check("plum\n7731", &Vec::from_iter((1000..3000).step_by(70).map(log)));
    }
}
