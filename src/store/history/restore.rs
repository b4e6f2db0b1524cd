//! Making a file or folder what it once was, or empty.

use std::collections::BTreeMap;

use super::History;
use crate::store::{
    Bytes, ChangeNo, Content, Entry, Error, MemPath, Record, Result, Txn, View, interleave, union,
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

    /// Writes a text that was edited from the version `base`. If the memory has changed since, both
    /// edits are kept. Says whether it had.
    pub fn save_edited(&mut self, path: &MemPath, base: Content, text: Bytes) -> Result<bool> {
        let live = self.get(path).and_then(|it| it.file()).filter(|live| *live != base);
        let Some(live) = live else { return self.write(path, text).map(|_| false) };
        // Though it is merged away: it is the base of the next edit in that buffer.
        self.add_content(path, text.clone())?;
        let both = match self.read_if_kept(base)? {
            Some(base) if !base.is_empty() => union(&base, &self.read(live)?, &text),
            _ => interleave(&self.read(live)?, &text),
        };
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
