//! Keeps the inodes in step with the store's records, and works out what the kernel must forget.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::{Fs, Link};
use crate::store::{Committed, Ino, MemPath, Origin, Record, Step, Tree, Via, View};

/// Something that the kernel has cached and that no longer holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stale {
    /// The last name of this path in the folder, and that folder's listing.
    Name(Ino, MemPath),
    Attributes(Ino),
}

/// Records that the inodes do not reflect yet. The store fills it, so it has a lock of its own.
pub type Inbox = Mutex<Vec<Committed>>;

/// The inode of a step's folder before it, if that is another, and after it.
pub(super) type Folders = [Option<Ino>; 2];

fn folders_of(step: &Step, old: &Tree, new: &Tree) -> Folders {
    let folder = step.path.parent();
    let [before, after] = [old, new].map(|tree| Some(tree.get(folder.as_ref()?)?.ino));
    [before.filter(|_| before != after), after]
}

impl Fs {
    /// Applies the inbox.
    pub fn follow(&mut self) {
        let arrivals = std::mem::take(&mut *self.inbox.lock());
        for committed in arrivals {
            let (record, steps) = (&*committed.record, &committed.record.steps);
            let old = std::mem::replace(&mut self.tree, committed.tree.clone());
            let is_own = committed.came_through(Via::Mount);
            let kernel_knows = committed.origin == Origin::Foreseen;
            let moves = steps.iter().filter_map(|step| Some((step.from.as_ref()?, &step.path)));
            self.inodes.follow_renames(&HashMap::from_iter(moves));
            steps.iter().for_each(|step| self.update(step, record));
            self.runs.follow(record, is_own);
            steps.iter().for_each(|step| self.unlink_replaced(step, kernel_knows));
            if !kernel_knows {
                let folders =
                    Vec::from_iter(steps.iter().map(|it| folders_of(it, &old, &self.tree)));
                steps.iter().zip(&folders).for_each(|(step, folders)| self.outdate(step, *folders));
                (!is_own).then(|| self.queue_watch_events(steps, &folders));
            }
        }
    }

    /// Tells the inode that is at this path now.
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
        // A file that is renamed while it is open goes on with the save that the rename joined.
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
