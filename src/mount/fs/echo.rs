//! Events for watchers. Invalidation raises no inotify event, so the guardian repeats each change
//! through the mount afterwards, and gets the answers that let its call succeed.
//!
//! Those answers change nothing here, and the kernel may not cache them. So whatever they make
//! up, the next look by anyone else finds the truth.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::{Attr, Error, Fs, Link, Node, Result};
use crate::store::{Entry, Ino, MemPath, Step, step_at};

/// As many as inotify itself queues by default.
const MAX_PENDING: usize = 16384;
/// How far back a repeat of a change is looked for.
const RECENT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Create,
    Change,
    Delete,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Echo {
    pub kind: Kind,
    pub path: MemPath,
    pub entry: Entry,
    pub folder: Ino,
}

#[derive(Default)]
pub struct Echoes {
    pub pending: VecDeque<Echo>,
    /// The one that the guardian is repeating.
    current: Option<Echo>,
    /// What the kernel has under that name is a stand-in.
    stood_in: bool,
}

impl Echoes {
    pub fn begin(&mut self, echo: Echo) {
        (self.current, self.stood_in) = (Some(echo), false);
    }
}

impl Fs {
    /// Queues the events of another door's change. `folders` are each step's before and after.
    pub(super) fn echo(&mut self, steps: &[Step], folders: &[[Option<Ino>; 2]]) {
        // What is in a folder goes before the folder, and comes after it.
        let (gone, there): (Vec<_>, Vec<_>) =
            steps.iter().zip(folders).partition(|(step, _)| step.after.is_none());
        for (step, [old, new]) in gone.into_iter().rev().chain(there) {
            let (kind, entry) = match (step.before, step.after) {
                (Some(before), None) => (Kind::Delete, before),
                (Some(before), Some(after)) if before.is_folder() == after.is_folder() => {
                    (Kind::Change, after)
                }
                (_, Some(after)) => (Kind::Create, after),
                (None, None) => continue,
            };
            // Only a folder that the kernel knows can have a watcher.
            let Some((folder, node)) =
                old.or(*new).and_then(|ino| Some((ino, self.nodes.get(&ino)?)))
            else {
                continue;
            };
            let moved = |folder: &str| step_at(steps, folder).is_some_and(|it| it.from.is_some());
            let rode_along = node.link == Link::Live && moved(node.path.relative());
            let queue = &mut self.echoes.pending;
            let last = queue.iter().rev().take(RECENT).find(|echo| echo.path == step.path);
            if !rode_along && queue.len() < MAX_PENDING && last.is_none_or(|last| last.kind != kind)
            {
                queue.push_back(Echo { kind, path: step.path.clone(), entry, folder });
            }
        }
    }

    fn echo_path(&mut self, folder: Ino, name: &OsStr) -> Result<(Echo, MemPath)> {
        let path = self.node(folder)?.path.join_os(name)?;
        Ok((self.echoes.current.clone().ok_or(Error::NotPermitted)?, path))
    }

    /// Stands in for what has left `path`. The inode that was there serves, if the kernel still
    /// has it and it lives nowhere else, so that its own watchers hear too.
    fn stand_in(&mut self, path: MemPath, mut entry: Entry) -> Attr {
        let kept = self.nodes.get(&entry.ino).filter(|node| node.link == Link::Superseded);
        entry = kept.map_or(Entry { ino: Ino::fresh(), ..entry }, |node| node.entry);
        self.nodes
            .entry(entry.ino)
            .or_insert_with(|| Node::new(path, entry, Link::Unlinked))
            .lookups += 1;
        Attr { linked: true, ..self.attr_of(entry) }
    }

    pub fn echo_lookup(&mut self, folder: Ino, name: &OsStr) -> Result<Attr> {
        let (echo, path) = self.echo_path(folder, name)?;
        if path == echo.path && echo.kind == Kind::Create {
            return Err(Error::NotFound);
        }
        match self.lookup(folder, name) {
            Ok(Some(attr)) => Ok(attr),
            _ if path == echo.path => {
                self.echoes.stood_in = true;
                Ok(self.stand_in(path, echo.entry))
            }
            _ => {
                let mut gone = self.superseded.iter().filter_map(|ino| self.nodes.get(ino));
                let folder = gone.find(|node| node.path == path && node.entry.is_folder());
                Ok(self.stand_in(path, folder.ok_or(Error::NotFound)?.entry))
            }
        }
    }

    pub fn echo_create(&mut self, folder: Ino, name: &OsStr) -> Result<Attr> {
        let (echo, path) = self.echo_path(folder, name)?;
        let present = self.with_tree(|fs, tree| fs.visible(tree, &path));
        Ok(
            match present
                .filter(|entry| discriminant(&entry.body) == discriminant(&echo.entry.body))
            {
                Some(entry) => self.remember(path, entry),
                None => self.stand_in(path, Entry { ino: Ino::fresh(), ..echo.entry }),
            },
        )
    }

    /// Fails unless `name` is still gone, and the kernel got it from [`Fs::stand_in`]. Otherwise
    /// the kernel would take a live inode for deleted.
    pub fn echo_remove(&mut self, folder: Ino, name: &OsStr) -> Result<()> {
        let (_, path) = self.echo_path(folder, name)?;
        let present = self.with_tree(|fs, tree| fs.visible(tree, &path));
        if present.is_none() && self.echoes.stood_in { Ok(()) } else { Err(Error::NotPermitted) }
    }
}
