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

/// What a search has found in one content.
#[derive(Clone, Copy, Default)]
struct Findings {
    first_secret_end: Option<u64>,
    /// A zero byte makes it binary.
    first_zero_end: Option<u64>,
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
        self.findings
            .iter()
            .filter(|(_, it)| it.first_secret_end.is_some())
            .map(|(content, _)| *content)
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
        Ok(self.findings[&content].first_secret_end.is_some())
    }

    fn search(&self, content: Content, earlier: Option<Content>) -> Result<Findings> {
        let (shared, inherited) = match earlier.and_then(|it| self.findings.get_key_value(&it)) {
            Some((earlier, findings)) => (self.shared_start(*earlier, content), *findings),
            None => (0, Findings::default()),
        };
        let start = shared.saturating_sub(self.secret.longest() as u64);
        let rest = self.contents.read_range(content, start..content.size)?;
        let first = |in_earlier: Option<u64>, in_rest: Option<usize>| {
            in_earlier.filter(|end| *end <= shared).or(in_rest.map(|end| start + end as u64))
        };
        Ok(Findings {
            first_secret_end: first(inherited.first_secret_end, self.secret.first_end(&rest)),
            first_zero_end: first(inherited.first_zero_end, memchr(0, &rest).map(|at| at + 1)),
        })
    }

    /// An earlier version that cannot be read shares nothing.
    fn shared_start(&self, earlier: Content, content: Content) -> u64 {
        self.contents.start_in_shared_parts(earlier, content).unwrap_or(0)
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
                    let bytes = self.contents.read_range(content, 0..content.size)?;
                    self.contents.hash(self.secret.removed_from(&bytes), None)
                }
            };
            self.batch_bytes += cleaned.ram_cost();
            self.cleaned.insert(content, cleaned);
        }
        Ok(self.cleaned.get(&content).cloned())
    }

    /// Cleans only the end of a text, and takes the rest from the cleaned `earlier`, if that works.
    fn clean_end(&self, content: Content, earlier: Content) -> Result<Option<Hashed>> {
        let is_text = |content| self.findings[&content].first_zero_end.is_none();
        let Some(cleaned) =
            self.cleaned.get(&earlier).filter(|_| is_text(earlier) && is_text(content))
        else {
            return Ok(None);
        };
        // The seam is at the start of a line, and so far back that a secret across it is in both.
        let margin = self.secret.longest();
        let latest = self.shared_start(earlier, content).saturating_sub(margin as u64);
        let start = latest.saturating_sub(SEAM_SEARCH);
        if start == 0 {
            return Ok(None);
        }
        let read = |it: Content| self.contents.read_range(it, start..it.size);
        let ends = [read(earlier)?, read(content)?];
        let seam = next_line_start(&ends[1], 0).min((latest - start) as usize);
        let [cleaned_old_end, cleaned_new_end] =
            ends.map(|end| self.secret.removed_from(&end[seam..]));
        let size = cleaned.content.size as usize;
        let keep = size.saturating_sub(cleaned_old_end.len());
        // These differ if the seam has split a secret.
        if cleaned.copy(keep..size) != cleaned_old_end {
            return Ok(None);
        }
        // The two sides of the seam may spell it again.
        let mut around = cleaned.copy(keep.saturating_sub(margin)..keep);
        around.extend(cleaned_new_end.iter().take(margin));
        let join = || self.contents.hash_with_end(cleaned, keep, &cleaned_new_end);
        Ok((!self.secret.is_in(&around)).then(join))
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
