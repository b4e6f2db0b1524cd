//! Merging what a door brings into the memories, inside a transaction.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::renames::find_renames;
use super::text::{OnConflict, merge};
use super::tree::{MergedMemory, merge_trees};
use super::version::{Version, Versions};
use crate::store::{Conflict, Entry, MemPath, Result, Txn, View};

/// What somebody did to a copy of the memories, which may have moved on since.
pub struct Changeset<'a> {
    /// The changed memories as that copy had them before.
    pub base: Versions,
    /// And as it has them now. One that only the base has was deleted or renamed.
    pub theirs: Versions,
    /// Whether that copy lacked this path, so that a memory may have been renamed to it here.
    pub is_unseen: &'a dyn Fn(&MemPath) -> bool,
}

impl Changeset<'_> {
    /// Leaves the deletes for later, since more may come that shows them to be renames.
    pub fn postpone_deletes(&mut self, txn: &Txn<'_>) {
        let renames = find_renames(&self.base, &self.theirs, &|content| txn.read(content).ok());
        let moved = BTreeSet::from_iter(renames.into_keys().cloned());
        self.base.retain(|path, _| self.theirs.contains_key(path) || moved.contains(path));
    }

    /// The memories that it can meet.
    fn ours(&self, view: &impl View) -> Versions {
        let at = |path: &MemPath| Some((path.clone(), view.memory(path)?.into()));
        let mut ours =
            Versions::from_iter(self.base.keys().chain(self.theirs.keys()).filter_map(at));
        if self.base.keys().any(|path| !ours.contains_key(path)) {
            let mut unseen = view.walk(&MemPath::root());
            unseen.retain(|(path, entry)| entry.is_memory() && (self.is_unseen)(path));
            ours.extend(unseen.into_iter().map(|(path, entry)| (path, entry.into())));
        }
        ours
    }
}

impl Txn<'_> {
    /// Stages the merge. Returns where each memory that it concerns is now, with where it was.
    pub fn merge(
        &mut self,
        changes: &Changeset<'_>,
        on_conflict: OnConflict,
    ) -> Result<BTreeMap<MemPath, MemPath>> {
        let mut ours = changes.ours(self);
        let is_gone =
            |path: &&MemPath| changes.base.contains_key(*path) && !ours.contains_key(*path);
        let mut moved = self.recorded_renames(changes.theirs.keys().filter(is_gone))?;
        moved.retain(|_, new| !changes.base.contains_key(new));
        ours.extend(moved.values().filter_map(|new| Some((new.clone(), self.memory(new)?.into()))));
        // Unlike a base that was pruned, a text of ours that cannot be read must not be passed over.
        for (path, version) in &ours {
            let differs =
                |side: &Versions| side.get(path).is_some_and(|it| it.body != version.body);
            if differs(&changes.base)
                && differs(&changes.theirs)
                && let Some(content) = version.body.content()
            {
                self.check_readable(content)?;
            }
        }
        let sides = [&changes.base, &ours, &changes.theirs];
        let merged = merge_trees(sides, &moved, on_conflict, &|content| self.read(content).ok());
        let entries = BTreeMap::from_iter(ours.keys().filter_map(|it| Some((it, self.get(it)?))));
        let staying = merged.iter().filter(|(path, it)| it.from.as_ref() == Some(path));
        let staying = HashSet::<&MemPath>::from_iter(staying.map(|(path, _)| path));
        for path in ours.keys().filter(|path| !staying.contains(path)) {
            self.remove(path)?;
        }

        let (mut places, mut apart) = (BTreeMap::new(), Vec::new());
        for (path, memory) in &merged {
            let place = self.make_room(path, on_conflict)?;
            let old = memory.from.as_ref().and_then(|from| Some((from, *entries.get(from)?)));
            self.place(&place, &memory.version, old)?;
            self.note_conflict(&place, memory, on_conflict);
            apart.extend(memory.apart.as_ref().map(|version| (path, version)));
            places.insert(place, memory.from.as_ref().unwrap_or(path).clone());
        }
        for (path, version) in apart {
            let place = self.name_aside(path)?;
            self.place(&place, version, None)?;
            places.insert(place, path.clone());
        }
        Ok(places)
    }

    /// The memories that the history knows to have been at `paths` last.
    pub(in crate::store) fn recorded_renames<'p>(
        &self,
        paths: impl Iterator<Item = &'p MemPath>,
    ) -> Result<BTreeMap<MemPath, MemPath>> {
        let mut paths = paths.peekable();
        if paths.peek().is_none() {
            return Ok(BTreeMap::new());
        }
        let mut moved = self.history()?.renamed_to(paths)?;
        moved.retain(|_, new| self.memory(new).is_some());
        Ok(moved)
    }

    /// The text for `path`, for a door that follows a file by itself. Where both changed the same
    /// lines, theirs win.
    pub fn merge_text(&mut self, path: &MemPath, [base, ours, theirs]: [&[u8]; 3]) -> Vec<u8> {
        let merged = merge(Some(base), ours, theirs, OnConflict::KeepTheirs);
        if merged.conflict {
            self.conflict(path);
        }
        merged.bytes
    }

    /// `old` is the memory that it continues.
    fn place(
        &mut self,
        path: &MemPath,
        version: &Version,
        old: Option<(&MemPath, Entry)>,
    ) -> Result<()> {
        if let Some(bytes) = version.bytes.clone().filter(|_| version.body.content().is_some()) {
            self.add_content(path, bytes)?;
        }
        let same = old.map(|(_, entry)| entry).filter(|entry| entry.body == version.body);
        let mut entry = same.unwrap_or(Entry::new(version.body, self.time()));
        (entry.mode, entry.pinned) = (version.mode, version.pinned);
        entry.mtime = version.mtime.unwrap_or(entry.mtime);
        match old {
            Some((from, _)) if from != path => self.put_moved(from, path, entry),
            Some((_, old)) if old == entry => Ok(()),
            _ => self.put(path, entry),
        }
    }

    /// Where a memory that belongs at `path` can go. If both sides are to be kept, a file gives way
    /// to a folder.
    pub fn make_room(&mut self, path: &MemPath, on_conflict: OnConflict) -> Result<MemPath> {
        let keeps_both = on_conflict == OnConflict::KeepBoth;
        if keeps_both && let Some(above) = self.file_above(path) {
            let aside = self.name_aside(&above)?;
            self.rename(&above, &aside)?;
        }
        if self.get(path).is_some_and(|entry| entry.is_folder()) {
            if self.walk(path).iter().all(|(_, entry)| entry.is_folder()) {
                self.remove(path)?;
            } else if keeps_both {
                return self.name_aside(path);
            }
        }
        Ok(path.clone())
    }

    /// A free name for a file that cannot have `path`, such as `a.conflict-1.png`.
    pub fn name_aside(&mut self, path: &MemPath) -> Result<MemPath> {
        let aside = self.free_name(path, ".conflict-")?;
        self.conflict(&aside);
        self.staged.open_conflicts.push(Conflict::whole(&aside));
        Ok(aside)
    }

    fn note_conflict(&mut self, path: &MemPath, memory: &MergedMemory, on_conflict: OnConflict) {
        let Some(rivals) = memory.rivals.as_ref().filter(|_| memory.apart.is_none()) else {
            return;
        };
        if on_conflict != OnConflict::KeepBoth {
            self.conflict(path);
        } else {
            let [merged, ours, theirs] = [&memory.version, &rivals.ours, &rivals.theirs]
                .map(|it| it.bytes(&|content| self.read(content).ok()).unwrap_or_default());
            self.keep_both(path, &merged, [&ours, &theirs]);
        }
    }

    /// Notes that this change has met someone else's at `path`.
    pub fn conflict(&mut self, path: &MemPath) {
        self.staged.conflicts.push(path.clone());
    }

    /// The paths at which it has met a conflict so far.
    pub fn conflicts(&self) -> &[MemPath] {
        &self.staged.conflicts
    }

    /// Takes over the conflicts that a merge on another machine has left in these texts.
    pub fn inherit_conflicts(&mut self, conflicts: &[Conflict]) {
        self.staged.open_conflicts.extend_from_slice(conflicts);
    }

    /// Notes that `merged` has lines of both `sides` in one place, until someone changes one.
    pub fn keep_both(&mut self, path: &MemPath, merged: &[u8], sides: [&[u8]; 2]) {
        self.conflict(path);
        self.staged.open_conflicts.extend(Conflict::between(path, merged, sides));
    }
}
