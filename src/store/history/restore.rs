//! Making a file or folder what it once was, or empty.

use std::collections::BTreeMap;

use super::History;
use crate::store::{
    BlobId, Bytes, ChangeNo, Entry, Error, MemPath, Record, Result, Txn, View, union,
};

impl History<'_> {
    /// The change as of which `path` was not yet touched by its newest save.
    pub fn before_last_change(&self, path: &MemPath) -> Result<ChangeNo> {
        let last = self.changes(path, 1)?.pop().ok_or_else(|| Error::NotFound(path.clone()))?;
        // A save may begin long before, under a temporary name.
        let touches = |record: &Record| record.steps.iter().any(|it| it.path.is_within(path));
        let first = self.records_of(last.change)?.into_iter().find(touches);
        Ok(first.map_or(last.change, |record| record.change).previous())
    }
}

impl Txn<'_> {
    /// Brings back `path` as of `change`. A file that is still there keeps its pin.
    pub fn restore(&mut self, path: &MemPath, change: ChangeNo) -> Result<()> {
        let past = self.history()?.as_of(&self.base(), path, change)?;
        if past.is_empty() {
            return Err(Error::NotFound(path.clone()));
        }
        self.make_equal(path, &past)?;
        self.doubt_returning_lines()
    }

    /// Writes a text that was edited from the version `base`, or from none. If the memory has changed
    /// since, both edits are kept. Says whether it had.
    pub fn save_edited(
        &mut self,
        path: &MemPath,
        base: Option<BlobId>,
        text: Bytes,
    ) -> Result<bool> {
        let Some(live) = self.get(path).and_then(|it| it.file()).filter(|it| Some(it.id) != base)
        else {
            return self.write(path, text).map(|_| false);
        };
        let base = self.history()?.contents_of(path)?.into_iter().find(|it| Some(it.id) == base);
        // Without it, no line counts as removed.
        let base = base.and_then(|content| self.read(content).ok()).unwrap_or_default();
        let both = union(&base, &self.read(live)?, &text);
        self.write(path, both.bytes).map(|_| true)
    }

    /// Deletes the memories at `path` and below it. Scratch stays, since it has no history.
    pub fn clear(&mut self, path: &MemPath) -> Result<()> {
        self.make_equal(path, &BTreeMap::new())
    }

    fn make_equal(&mut self, top: &MemPath, wanted: &BTreeMap<MemPath, Entry>) -> Result<()> {
        for (path, entry) in self.walk(top).into_iter().rev().filter(|(path, _)| !path.is_root()) {
            let goes = match wanted.get(&path) {
                Some(wanted) => wanted.is_folder() != entry.is_folder(),
                None => !entry.scratch && (!entry.is_folder() || self.children(&path).is_empty()),
            };
            if goes {
                self.remove(&path)?;
            }
        }
        for (path, version) in wanted.iter().filter(|(path, _)| !path.is_root()) {
            let pinned = self.get(path).map_or(version.pinned, |present| present.pinned);
            self.put_version(path, Entry { pinned, ..*version })?;
        }
        Ok(())
    }
}
