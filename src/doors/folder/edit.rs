//! What an edit on disk does to a tree that may have moved on meanwhile. The store merges the
//! memories. Folders, scratch and attributes cannot be merged, and become what the disk has.

use std::collections::{BTreeMap, HashSet};

use super::baseline::Baseline;
use super::plain::{DiskEntry, Plain, body};
use super::run::{DeleteRun, Removed};
use crate::store::{
    Body, ChangeNo, Changeset, Entry, MemPath, OnConflict, OpenSaves, Result, Txn, Version,
    Versions, View,
};

pub struct Edit {
    pub path: MemPath,
    /// What the person started from.
    pub base: Option<Plain>,
    pub on_disk: DiskEntry,
}

/// What has left the disk.
pub type Gone = BTreeMap<MemPath, Plain>;

/// When to delete what has left the disk. What an edit shows to be renamed moves at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deletes {
    Now,
    /// More edits follow.
    Later,
}

pub struct Stage<'a, 'store> {
    pub txn: &'a mut Txn<'store>,
    pub baseline: &'a Baseline,
    pub saves: &'a OpenSaves,
    pub run: &'a DeleteRun,
    pub removed: Removed,
    /// The earlier changes that this one takes in.
    pub folded: Vec<ChangeNo>,
}

fn version(plain: Plain) -> Version {
    Version { mode: plain.mode, ..Version::stored(plain.body) }
}

impl Stage<'_, '_> {
    pub fn stage(&mut self, edits: &[Edit], gone: &Gone, deletes: Deletes) -> Result<()> {
        let memories = gone.iter().filter(|(path, plain)| self.is_memory(path, plain.body));
        let baseline = self.baseline;
        let mut changes = Changeset {
            base: memories.map(|(path, plain)| (path.clone(), version(*plain))).collect(),
            theirs: Versions::new(),
            is_unseen: &|path| baseline.sides(path).known.is_none(),
        };
        for edit in edits {
            self.edit(edit, gone, &mut changes)?;
        }
        if deletes == Deletes::Later {
            changes.postpone_deletes(self.txn);
        }
        let present = gone.keys().filter_map(|path| Some((path.clone(), self.txn.get(path)?)));
        let mut present = Vec::from_iter(present);
        let sources = self.txn.merge(&changes, OnConflict::KeepTheirs)?;
        if deletes == Deletes::Now {
            let moved = HashSet::<&MemPath>::from_iter(sources.values());
            present.retain(|(path, _)| !moved.contains(path));
            self.remove_the_rest(present, gone)?;
        }
        Ok(())
    }

    fn is_memory(&self, path: &MemPath, body: Body) -> bool {
        body != Body::Folder && !self.txn.is_scratch(path, body)
    }

    /// Stages `edit`, or adds it to `changes` if it is a memory's new text.
    fn edit(&mut self, edit: &Edit, gone: &Gone, changes: &mut Changeset<'_>) -> Result<()> {
        let Edit { path, base, on_disk: DiskEntry { plain: seen, bytes } } = edit;
        let ours = self.txn.get(path);
        let kept_mode = base.filter(|base| base.allows_mode(seen.mode)).map(|base| base.mode);
        if body(*base) == Some(seen.body)
            || (seen.is_folder() && ours.is_some_and(|it| it.is_folder()))
        {
            // A chmod or a touch does not bring back what another door has removed.
            if let Some(ours) = ours.filter(|ours| is_same_kind(ours.body, seen.body)) {
                self.set_attributes(path, ours, *seen, kept_mode.is_none())?;
            }
            return Ok(());
        }
        self.make_room(edit, gone)?;
        if !seen.is_folder() {
            // Even if it is merged away: it is the base of the person's next edit.
            self.txn.add_content(path, bytes.clone())?;
        }
        if !self.is_memory(path, seen.body) {
            let entry = Entry::new(seen.body, self.txn.time());
            return self.txn.put(path, Entry { mode: seen.mode, mtime: seen.mtime, ..entry });
        }
        let mut theirs = Version { mtime: Some(seen.mtime), ..version(*seen) };
        theirs.mode = kept_mode.unwrap_or(seen.mode);
        // A save that has removed the file first.
        if let Some(removal) = self.saves.removed(path).filter(|_| ours.is_none()) {
            theirs.pinned = removal.pinned;
            self.folded.extend(removal.change);
        }
        changes
            .base
            .extend(base.filter(|it| !it.is_folder()).map(|it| (path.clone(), version(it))));
        changes.theirs.insert(path.clone(), theirs);
        Ok(())
    }

    fn set_attributes(
        &mut self,
        path: &MemPath,
        ours: Entry,
        seen: Plain,
        is_chmod: bool,
    ) -> Result<()> {
        let mut entry = Entry { ctime: self.txn.time(), ..ours };
        if is_chmod {
            entry.mode = seen.mode;
        }
        if ours.body == seen.body && !ours.is_folder() {
            entry.mtime = seen.mtime;
        }
        if Plain::from(entry) == Plain::from(ours) { Ok(()) } else { self.txn.put(path, entry) }
    }

    /// Removes a file where the person has a folder, or a folder where they have a file. It is a
    /// conflict if they never saw what is in it.
    fn make_room(&mut self, edit: &Edit, gone: &Gone) -> Result<()> {
        let nearest = edit.path.ancestors().find_map(|path| Some((self.txn.get(&path)?, path)));
        let needs_folder = |path: &MemPath| *path != edit.path || edit.on_disk.plain.is_folder();
        let Some((_, blocker)) = nearest.filter(|(it, path)| it.is_folder() != needs_folder(path))
        else {
            return Ok(());
        };
        let seen = |path: &MemPath| {
            body(if *path == edit.path { edit.base } else { gone.get(path).copied() })
        };
        if self.txn.walk(&blocker).iter().any(|(path, entry)| seen(path) != Some(entry.body)) {
            self.txn.conflict(&blocker);
        }
        self.txn.remove(&blocker)
    }

    /// Notes the memories that the merge has deleted, and removes the folders and the scratch. It
    /// spares what another door has written meanwhile: the person never saw it.
    fn remove_the_rest(&mut self, present: Removed, gone: &Gone) -> Result<()> {
        for (path, ours) in present.into_iter().rev() {
            let is_unchanged = !ours.is_memory() && ours.body == gone[&path].body;
            if is_unchanged && (!ours.is_folder() || self.txn.children(&path).is_empty()) {
                self.txn.remove(&path)?;
            }
            if self.txn.get(&path).is_none() {
                self.removed.push((path, ours));
            }
        }
        self.folded.extend(self.run.leading_to(&self.removed));
        Ok(())
    }
}

fn is_same_kind(one: Body, other: Body) -> bool {
    std::mem::discriminant(&one) == std::mem::discriminant(&other)
}
