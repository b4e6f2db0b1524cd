//! What kind of operation a record is part of. The journal keeps only a label, [`Record::command`].
//! These are the labels that mean something, so they are part of the store's format.

use super::Record;

pub const DELETE: &str = "delete";
/// Takes back a delete that was held or refused.
pub const PUT_BACK: &str = "put back";
pub const UNDO: &str = "undo";
pub const RESTORE: &str = "restore";
pub const REJECT: &str = "reject";
pub const REDACT: &str = "redact";
/// Only copies what memmount wrote elsewhere, as a committed mirror has it.
pub const COPY: &str = "copy";
pub const IMPORT: &str = "import";
/// Only brings the paths in a text up to date, and so does not make it newer or anyone else's.
pub const FIX: &str = "fix";

impl Record {
    pub fn is_delete(&self) -> bool {
        self.command == DELETE
    }

    /// Whether it ends a save that took several records.
    pub(super) fn ends_save(&self) -> bool {
        !self.folds.is_empty() && !self.is_delete() && self.command != PUT_BACK
    }

    /// Whether the lines that it adds were written earlier, perhaps by someone else.
    pub(super) fn brings_back(&self) -> bool {
        self.author.is_checkout() || matches!(&*self.command, UNDO | RESTORE | REJECT | PUT_BACK)
    }
}
