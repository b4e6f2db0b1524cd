//! What becomes of a write that brings a credential into a memory.

use std::collections::BTreeSet;

use super::Refusal;
use super::request::Target;
use crate::store::{Bytes, Content, Result, Txn, View};
use crate::text::{changed_lines, credential};
use crate::workspace::Secrets;

/// A credential that reaches further than this from the changed lines is left to the catalog.
const CONTEXT_BYTES: usize = 8 << 10;

fn flagged_lines(text: &str) -> BTreeSet<&str> {
    let numbers = credential::lines(text);
    let lines = Vec::from_iter(text.lines().take(numbers.last().copied().unwrap_or(0)));
    numbers.iter().filter_map(|number| lines.get(number - 1).copied()).collect()
}

/// Whether `new` has one that `old` lacks. So a memory that holds one can still be edited.
fn brings_credential(old: &[u8], new: &[u8]) -> bool {
    let has_more = |texts: [&[u8]; 2]| {
        let [old, new] = texts.map(String::from_utf8_lossy);
        let flagged = flagged_lines(&new);
        !flagged.is_empty() && !flagged.is_subset(&flagged_lines(&old))
    };
    // The first look costs only what has changed, and is nearly always the last.
    has_more(changed_lines(old, new, CONTEXT_BYTES)) && has_more([old, new])
}

impl Secrets {
    /// Judges the text that is staged for `target`, where `old` was. Returns advice for the model.
    pub(super) fn check(
        self,
        txn: &Txn<'_>,
        target: &Target<'_>,
        old: Option<Content>,
        wants_advice: bool,
    ) -> std::result::Result<Option<String>, Refusal> {
        if self == Self::Allow || (self == Self::Warn && !wants_advice) {
            return Ok(None);
        }
        let read = |content: Option<Content>| -> Result<Bytes> {
            Ok(content.map(|it| txn.read(it)).transpose()?.unwrap_or_default())
        };
        let (old, new) =
            (read(old).unwrap_or_default(), read(txn.get(&target.path).and_then(|it| it.file()))?);
        let is_in_name =
            old.is_empty() && !new.is_empty() && credential::is_in(target.path.relative());
        if !is_in_name && !brings_credential(&old, &new) {
            return Ok(None);
        }
        let instead = "Write where the credential is kept, such as the name of its variable, and not its value";
        match self {
            Self::Refuse => Err(Refusal::new(
                "credential",
                format!(
                    "Error: {target} was not changed, because the text holds a credential. {instead}"
                ),
            )),
            _ => Ok(Some(format!(
                "Warning: {target} now holds a credential, and other agents read this memory. {instead}. \
                 Tell the user that `memmount redact --text -` erases it from the history."
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::brings_credential;

    #[test]
    fn a_long_memory_is_judged_like_a_short_one() {
        let key = format!("ghp_{}\n", "R7aQ2xLm9Zt4Vb8Kc3Wd6Yf1Hs5Nj0Pg2EuX");
        let long = "an ordinary line\n".repeat(2000);
        let brings = |old: &str, new: &str| brings_credential(old.as_bytes(), new.as_bytes());
        assert!(brings(&long, &format!("{long}{key}")));
        assert!(brings(&long.repeat(2), &format!("{long}{key}{long}")));
        assert!(!brings(&format!("{key}{long}"), &format!("{key}{long}{key}")));
    }
}
