//! The hand-edited sections of a mirror that some machine has taken. Their commits reach the other
//! machines later, perhaps after the edit was corrected, and must not count again there.

use std::collections::BTreeMap;

use super::{ChangeNo, Result, Store};

const NOTE: &str = "mirror-taken@";

/// The fingerprint of each section, and the record that took its edits if they came from a commit.
pub type TakenEdits = BTreeMap<u64, Option<ChangeNo>>;

impl Store {
    pub fn taken_edits(&self) -> Result<TakenEdits> {
        Ok(self.note(NOTE)?.unwrap_or_default())
    }

    /// The set only grows, so machines join theirs in any order. Do not call it as the writer.
    pub fn add_taken_edits(&self, mut new: TakenEdits) -> Result<()> {
        let _no_other_update = self.writer();
        let mut all = self.taken_edits()?;
        new.retain(|print, _| !all.contains_key(print));
        if new.is_empty() {
            return Ok(());
        }
        all.append(&mut new);
        self.set_note(NOTE, &all)
    }
}
