//! A memory as one side of a merge has it. Pure.

use std::collections::BTreeMap;

use super::lines::worded_lines;
use super::text::OnConflict;
use crate::store::{Body, Bytes, Content, Entry, MemPath, Time};
use crate::text::is_binary;

/// Gets the bytes of a stored content, unless they were pruned or redacted.
pub type Read<'a> = &'a dyn Fn(Content) -> Option<Bytes>;
pub type Versions = BTreeMap<MemPath, Version>;

/// A file or a symlink, as one side has it. A door that knows no modes or pins gives the same ones
/// for the base and for its own version, and so changes none.
#[derive(Clone)]
pub struct Version {
    pub body: Body,
    pub mode: u16,
    pub pinned: bool,
    /// The time that it must have, if it is taken as it is.
    pub mtime: Option<Time>,
    /// None if the store has them.
    pub bytes: Option<Bytes>,
}

impl Version {
    pub fn stored(body: Body) -> Self {
        Entry::new(body, Time(0)).into()
    }

    pub fn text(bytes: Bytes) -> Self {
        let body = Body::File(Content::of(&bytes));
        Self { bytes: Some(bytes), ..Self::stored(body) }
    }

    pub fn bytes(&self, read: Read<'_>) -> Option<Bytes> {
        self.bytes.clone().or_else(|| read(self.body.content()?))
    }

    /// Its bytes, if they have lines to merge.
    pub(super) fn lines(&self, read: Read<'_>) -> Option<Bytes> {
        self.bytes(read).filter(|it| matches!(self.body, Body::File(_)) && !is_binary(it))
    }

    /// Whether it beats the other side's delete of `old`. Blank lines and their order say nothing.
    /// Between two commits neither does a missing line, since an older copy would lack it too.
    pub(super) fn beats_delete_of(
        &self,
        old: &Self,
        on_conflict: OnConflict,
        read: Read<'_>,
    ) -> bool {
        if self.body == old.body {
            return false;
        }
        let Some((new, old)) = self.lines(read).zip(old.lines(read)) else { return true };
        let (new, old) = (worded_lines(&new), worded_lines(&old));
        if on_conflict == OnConflict::KeepBoth { !new.is_subset(&old) } else { new != old }
    }
}

impl From<Entry> for Version {
    fn from(Entry { body, mode, pinned, .. }: Entry) -> Self {
        Self { body, mode, pinned, mtime: None, bytes: None }
    }
}
