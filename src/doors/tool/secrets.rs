//! What becomes of a write that brings a credential into a memory.

use std::collections::BTreeSet;

use super::Refusal;
use super::request::Target;
use crate::store::{Bytes, Content, Result, Txn, View};
use crate::text::credential;
use crate::workspace::Secrets;

fn flagged_lines(text: &str) -> BTreeSet<&str> {
    let numbers = credential::lines(text);
    let lines = Vec::from_iter(text.lines().take(numbers.last().copied().unwrap_or(0)));
    numbers.iter().filter_map(|number| lines.get(number - 1).copied()).collect()
}

/// Whether `new` has one that `old` lacks. So a memory that holds one can still be edited.
fn brings_credential(old: &str, new: &str) -> bool {
    let flagged = flagged_lines(new);
    !flagged.is_empty() && !flagged.is_subset(&flagged_lines(old))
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
        if !is_in_name
            && !brings_credential(&String::from_utf8_lossy(&old), &String::from_utf8_lossy(&new))
        {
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
