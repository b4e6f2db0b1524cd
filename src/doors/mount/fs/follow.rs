//! Keeps the inodes in step with the store's records, and works out what the kernel must forget.

use std::thread;

use parking_lot::Mutex;

use super::{Fs, Link};
use crate::store::{Committed, Ino, MemPath, Origin, Record, Step, Via, View, step_at};

/// Something that the kernel has cached and that no longer holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stale {
    /// The last name of this path in the folder, and that folder's listing.
    Name(Ino, MemPath),
    Attributes(Ino),
}

/// Records that the inodes do not reflect yet. The store fills it, so it has a lock of its own.
pub type Inbox = Mutex<Vec<Arrival>>;

/// Freeing a record of more steps, and the tree before it, would hold up the reads.
const MANY_STEPS: usize = 1000;

/// The inode of a step's folder before it, if that is another, and after it.
pub(super) type Folders = [Option<Ino>; 2];

/// A record, with what can be worked out before the file system is locked.
pub struct Arrival {
    committed: Committed,
    /// For each step, unless the kernel knows of them.
    folders: Vec<Folders>,
}

impl Arrival {
    pub fn of(committed: &Committed) -> Self {
        let steps = &committed.record.steps;
        let folders =
            steps.iter().filter(|_| committed.origin != Origin::CallerKnows).map(|step| {
                let Some(folder) = step.path.parent() else { return [None; 2] };
                let before = step_at(steps, folder.relative()).and_then(|step| step.before);
                let after = committed.tree.get(&folder).map(|entry| entry.ino);
                [before.map(|entry| entry.ino).filter(|ino| Some(*ino) != after), after]
            });
        Self { committed: committed.clone(), folders: folders.collect() }
    }
}

impl Fs {
    /// Applies the inbox.
    pub(super) fn follow(&mut self) {
        let arrivals = std::mem::take(&mut *self.inbox.lock());
        for Arrival { committed, folders } in arrivals {
            let (record, steps) = (&*committed.record, &committed.record.steps);
            let old = std::mem::replace(&mut self.tree, committed.tree.clone());
            let is_own = committed.came_through(Via::Mount);
            let kernel_knows = committed.origin == Origin::CallerKnows;
            self.inodes.follow_renames(steps);
            steps.iter().for_each(|step| self.update(step, record));
            self.runs.follow(record, is_own);
            if self.store.is_shared() {
                self.burst.follow(record, is_own, self.tree.totals().files);
            }
            steps.iter().for_each(|step| self.unlink_replaced(step, kernel_knows));
            steps.iter().zip(&folders).for_each(|(step, folders)| self.outdate(step, *folders));
            if !is_own {
                self.queue_watch_events(steps, &folders);
            }
            if steps.len() > MANY_STEPS {
                thread::spawn(move || drop((old, committed)));
            }
        }
    }

    /// Updates the inode that is at the step's path now, if the kernel knows it.
    fn update(&mut self, step: &Step, record: &Record) {
        let Some(entry) = step.after else { return };
        let Ok(node) = self.inodes.get_mut(entry.ino) else { return };
        if node.has_left_the_tree() {
            return;
        } else if self.drafts.is_unsaved(entry.ino) {
            node.entry.body = entry.body;
        } else {
            node.entry = entry;
        }
        self.inodes.place(entry.ino, step.path.clone(), Link::Live);
        // A rename has folded the last save of this open file, so its next save folds the rename.
        if let Some(last) = self.drafts.get_mut(entry.ino).ok().and_then(|it| it.last.as_mut())
            && record.folds.contains(&last.change)
        {
            last.change = record.change;
        }
    }

    /// Retires the inodes that used to be at this path.
    fn unlink_replaced(&mut self, step: &Step, kernel_knows: bool) {
        if !step.relinks() {
            return;
        }
        let link = if kernel_knows { Link::Unlinked } else { Link::Superseded };
        if let Some(before) = step.before
            && let Ok(node) = self.inodes.get(before.ino)
            && node.link == Link::Live
            && node.path == step.path
        {
            self.retire(before.ino, link);
        }
        if !kernel_knows {
            self.end_save(&step.path);
            // A new file also loses its name when another door removes its folder.
            let gone = step.after.is_none_or(|entry| !entry.is_folder());
            let hit = |path: &MemPath| *path == step.path || (gone && path.is_within(&step.path));
            let hit = self.inodes.uncommitted().filter(|(path, _)| hit(path));
            for ino in Vec::from_iter(hit.map(|(_, ino)| ino)) {
                self.retire(ino, link);
            }
        }
    }

    fn outdate(&mut self, step: &Step, folders: Folders) {
        let cached = |ino: &Ino| self.inodes.get(*ino).is_ok();
        if step.relinks() {
            let folders = folders.into_iter().flatten().filter(cached);
            self.stale.extend(folders.map(|folder| Stale::Name(folder, step.path.clone())));
        }
        self.stale.extend(step.after.map(|entry| entry.ino).filter(cached).map(Stale::Attributes));
    }

    /// Has the kernel look `path` up again.
    pub(super) fn outdate_name(&mut self, path: &MemPath) {
        let folder = path.parent().and_then(|folder| self.tree.get(&folder));
        self.stale.extend(folder.map(|folder| Stale::Name(folder.ino, path.clone())));
    }
}
