//! Keeps the inodes in step with the store's commits, and works out what the kernel must forget.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Fs, Kernel, Link};
use crate::store::{ChangeNo, Commit, Ino, MemPath, Step, Tree, View, step_at};

/// Something that the kernel has cached and that no longer holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stale {
    /// The last name of this path in the folder, and that folder's listing.
    Name(Ino, MemPath),
    Attributes(Ino),
}

/// Commits that the inodes do not reflect yet. The store fills it, so it has a lock of its own.
#[derive(Default)]
pub struct Inbox(Mutex<Vec<Arrival>>);

struct Arrival {
    commit: Arc<Commit>,
    /// For each step, the inode of its folder before and after.
    folders: Vec<[Option<Ino>; 2]>,
}

impl Inbox {
    pub fn push(&self, commit: &Arc<Commit>, tree: &Tree) {
        let steps = &commit.record.steps;
        let folders = steps.iter().map(|step| {
            let Some(folder) = step.path.parent() else { return [None; 2] };
            let before = step_at(steps, folder.relative()).and_then(|step| step.before);
            let after = tree.get(&folder).map(|entry| entry.ino);
            [before.map(|entry| entry.ino).filter(|ino| Some(*ino) != after), after]
        });
        self.0.lock().push(Arrival { commit: commit.clone(), folders: folders.collect() });
    }
}

impl Fs {
    pub fn follow(&mut self) {
        self.follow_own(None, Kernel::MustForget);
    }

    /// Applies the inbox, in which `own` is the change that the mount has just made.
    pub(super) fn follow_own(&mut self, own: Option<ChangeNo>, kernel: Kernel) {
        let arrivals = std::mem::take(&mut *self.inbox.0.lock());
        for Arrival { commit, folders } in arrivals {
            let known = Some(commit.change) == own && kernel == Kernel::Knows;
            let steps = &commit.record.steps;
            self.follow_renames(steps);
            steps.iter().for_each(|step| self.update(step, &commit));
            self.runs.follow(&commit.record, Some(commit.change) == own);
            for (step, folders) in steps.iter().zip(&folders) {
                self.unlink_replaced(step, known);
                if !known {
                    self.outdate(step, *folders);
                }
            }
            if Some(commit.change) != own {
                self.echo(steps, &folders);
            }
        }
    }

    /// Moves the inodes that are not in the tree along with their file or folder.
    fn follow_renames(&mut self, steps: &[Step]) {
        if self.unborn.is_empty() && self.superseded.is_empty() {
            return;
        }
        let moves = steps.iter().filter_map(|step| Some((step.from.as_ref()?, &step.path)));
        let moves: HashMap<&MemPath, &MemPath> = moves.collect();
        if moves.is_empty() {
            return;
        }
        for ino in Vec::from_iter(self.unborn.values().chain(&self.superseded).copied()) {
            let Some(node) = self.nodes.get_mut(&ino) else { continue };
            let moved = |from: MemPath| node.path.moved(&from, moves.get(&from)?).ok();
            let Some(path) = node.path.ancestors().find_map(moved) else { continue };
            if node.link == Link::Unborn {
                self.unborn.remove(&node.path);
                self.unborn.insert(path.clone(), ino);
            }
            node.path = path;
        }
    }

    /// Tells the inode that is at this path now.
    fn update(&mut self, step: &Step, commit: &Commit) {
        let Some(entry) = step.after else { return };
        let Some(node) = self.nodes.get_mut(&entry.ino) else { return };
        match node.link {
            Link::Unborn => _ = self.unborn.remove(&node.path),
            Link::Live => {}
            Link::Superseded | Link::Unlinked => return,
        }
        (node.path, node.link) = (step.path.clone(), Link::Live);
        // A file that is renamed while it is open goes on with the save that the rename joined.
        if let Some(last) = node.draft.as_mut().and_then(|draft| draft.last.as_mut())
            && commit.record.folds.contains(&last.change)
        {
            last.change = commit.change;
        }
        if node.is_dirty() {
            node.entry.body = entry.body;
        } else {
            node.entry = entry;
        }
    }

    /// Retires the inodes that used to be at this path.
    fn unlink_replaced(&mut self, step: &Step, known: bool) {
        if !step.relinks() {
            return;
        }
        let link = if known { Link::Unlinked } else { Link::Superseded };
        if let Some(before) = step.before
            && let Some(node) = self.nodes.get(&before.ino)
            && node.link == Link::Live
            && node.path == step.path
        {
            self.retire(before.ino, link);
        }
        if !known {
            self.saves.interrupt(&step.path);
            // A new file also loses its name when another door removes its folder.
            let gone = step.after.is_none_or(|entry| !entry.is_folder());
            let hit = |path: &MemPath| *path == step.path || (gone && path.is_within(&step.path));
            let hit = self.unborn.iter().filter(|(path, _)| hit(path));
            for ino in Vec::from_iter(hit.map(|(_, ino)| *ino)) {
                self.retire(ino, link);
            }
        }
    }

    fn outdate(&mut self, step: &Step, folders: [Option<Ino>; 2]) {
        let cached = |ino: &Ino| self.nodes.contains_key(ino);
        if step.relinks() {
            let folders = folders.into_iter().flatten().filter(cached);
            self.stale.extend(folders.map(|folder| Stale::Name(folder, step.path.clone())));
        }
        self.stale.extend(step.after.map(|entry| entry.ino).filter(cached).map(Stale::Attributes));
    }

    /// Has the kernel look `path` up again.
    pub(super) fn outdate_name(&mut self, path: &MemPath) {
        let folder = path.parent().and_then(|folder| self.store.tree().get(&folder));
        self.stale.extend(folder.map(|folder| Stale::Name(folder.ino, path.clone())));
    }
}
