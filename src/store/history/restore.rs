//! Making a file or folder what it once was, or empty.

use std::collections::{BTreeMap, HashMap, hash_map};

use super::History;
use super::index::Topic;
use crate::store::{
    Bytes, ChangeNo, Changeset, Content, Entry, Error, MemPath, OnConflict, Record, Result, Txn,
    Version, View,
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

    /// Where the memories that were last at `paths` went, as far as they left by a rename.
    pub(in crate::store) fn renamed_to<'p>(
        &self,
        paths: impl Iterator<Item = &'p MemPath>,
    ) -> Result<BTreeMap<MemPath, MemPath>> {
        // One record may have moved thousands of them.
        let mut moves = HashMap::<ChangeNo, HashMap<MemPath, MemPath>>::new();
        let mut found = BTreeMap::new();
        for path in paths {
            let (mut name, mut since) = (path.clone(), ChangeNo(0));
            while let Some(last) = self.find(&Topic::Touched(&name))?.pop().filter(|it| *it > since)
            {
                if let hash_map::Entry::Vacant(slot) = moves.entry(last) {
                    let steps = self.typed_journal.record(last)?.steps.into_iter();
                    slot.insert(steps.filter_map(|step| Some((step.from?, step.path))).collect());
                }
                let Some(next) = moves[&last].get(&name) else { break };
                (name, since) = (next.clone(), last);
            }
            if name != *path {
                found.insert(path.clone(), name);
            }
        }
        Ok(found)
    }
}

impl Txn<'_> {
    /// Brings back `path` as of `change`. A file that is still there keeps its pin.
    pub fn restore(&mut self, path: &MemPath, change: ChangeNo) -> Result<()> {
        let mut past = self.history()?.as_of(&self.base(), path, change)?;
        // An older release could store that name.
        past.retain(|path, _| !path.is_personal());
        if past.is_empty() {
            return Err(Error::NotFound(path.clone()));
        }
        self.make_equal(path, &past)?;
        self.keep_returning_lines_pending()
    }

    /// Writes a text that was edited from the version `base`, where the memory is now. If that has
    /// changed since, both edits are kept. Returns the path, and whether it had.
    pub fn save_edited(
        &mut self,
        path: &MemPath,
        base: Content,
        text: Bytes,
    ) -> Result<(MemPath, bool)> {
        let is_gone = base.size > 0 && self.get(path).is_none();
        let moved = self.recorded_renames(is_gone.then_some(path).into_iter())?.remove(path);
        let path = moved.unwrap_or(path.clone());
        if self.get(&path).and_then(|it| it.file()).is_none_or(|live| live == base) {
            return self.write(&path, text).map(|_| (path, false));
        }
        // Stored even if the merge changes it, since the editor's next save names it as its base.
        self.add_content(&path, text.clone())?;
        let base = self.read_if_kept(base)?.filter(|base| !base.is_empty());
        let changes = Changeset {
            base: base.map(|base| (path.clone(), Version::text(base))).into_iter().collect(),
            theirs: [(path.clone(), Version::text(text))].into(),
            is_unseen: &|_| false,
        };
        self.merge(&changes, OnConflict::KeepBoth).map(|_| (path, true))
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
