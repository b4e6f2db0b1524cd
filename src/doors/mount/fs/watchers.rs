//! Events for watchers. Invalidation raises no inotify event, so the guardian repeats each change
//! through the mount afterwards, and gets the answers that let its call succeed.
//!
//! Those answers change nothing here, and the kernel may not cache them. So no other process ever
//! sees the placeholders among them.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::follow::Folders;
use super::{Attr, Error, Fs, Link, Node, Result};
use crate::store::{Entry, Ino, MemPath, Step, step_at};

/// As many as inotify itself queues by default.
const MAX_PENDING: usize = 16384;
/// How far back a repeat of a change is looked for.
const RECENT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum EventKind {
    Create,
    Change,
    Delete,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct WatchEvent {
    pub kind: EventKind,
    pub path: MemPath,
    pub entry: Entry,
    pub folder: Ino,
}

#[derive(Default)]
pub struct WatchEvents {
    pub pending: VecDeque<WatchEvent>,
    /// The one that the guardian is repeating.
    current: Option<WatchEvent>,
    /// What the kernel has under that name is a placeholder.
    has_placeholder: bool,
}

impl WatchEvents {
    pub fn begin(&mut self, event: WatchEvent) {
        (self.current, self.has_placeholder) = (Some(event), false);
    }
}

impl Fs {
    /// Queues the events of another door's change. `folders` are each step's before and after.
    pub(super) fn queue_watch_events(&mut self, steps: &[Step], folders: &[Folders]) {
        // What is in a folder goes before the folder, and comes after it.
        let (gone, there): (Vec<_>, Vec<_>) =
            steps.iter().zip(folders).partition(|(step, _)| step.after.is_none());
        for (step, [old, new]) in gone.into_iter().rev().chain(there) {
            let (kind, entry) = match (step.before, step.after) {
                (Some(before), None) => (EventKind::Delete, before),
                (Some(before), Some(after)) if before.is_folder() == after.is_folder() => {
                    (EventKind::Change, after)
                }
                (_, Some(after)) => (EventKind::Create, after),
                (None, None) => continue,
            };
            // Only a folder that the kernel knows can have a watcher.
            let Some((folder, node)) =
                old.or(*new).and_then(|ino| Some((ino, self.inodes.get(ino).ok()?)))
            else {
                continue;
            };
            let moved = |folder: &str| step_at(steps, folder).is_some_and(|it| it.from.is_some());
            let moved_with_folder = node.link == Link::Live && moved(node.path.relative());
            let queue = &mut self.watch_events.pending;
            let last = queue.iter().rev().take(RECENT).find(|event| event.path == step.path);
            if !moved_with_folder
                && queue.len() < MAX_PENDING
                && last.is_none_or(|last| last.kind != kind)
            {
                queue.push_back(WatchEvent { kind, path: step.path.clone(), entry, folder });
            }
        }
    }

    fn current_event(&mut self, folder: Ino, name: &OsStr) -> Result<(WatchEvent, MemPath)> {
        let path = self.inodes.get(folder)?.path.join_os(name)?;
        Ok((self.watch_events.current.clone().ok_or(Error::NotPermitted)?, path))
    }

    /// A placeholder for what has left `path`. The inode that was there serves, if the kernel still
    /// has it and it lives nowhere else, so that its own watchers hear too.
    fn placeholder(&mut self, path: MemPath, mut entry: Entry) -> Attr {
        let kept = self.inodes.get(entry.ino).ok().filter(|node| node.link == Link::Superseded);
        entry = kept.map_or(Entry { ino: Ino::fresh(), ..entry }, |node| node.entry);
        self.inodes.add(Node::new(path, entry, Link::Unlinked));
        Attr { linked: true, ..self.attr_of(entry) }
    }

    pub fn lookup_for_guardian(&mut self, folder: Ino, name: &OsStr) -> Result<Attr> {
        let (event, path) = self.current_event(folder, name)?;
        if path == event.path && event.kind == EventKind::Create {
            return Err(Error::NotFound);
        }
        match self.lookup(folder, name) {
            Ok(Some(attr)) => Ok(attr),
            _ if path == event.path => {
                self.watch_events.has_placeholder = true;
                Ok(self.placeholder(path, event.entry))
            }
            _ => {
                let is_it = |node: &&Node| node.path == path && node.entry.is_folder();
                let folder = self.inodes.superseded().find(is_it).ok_or(Error::NotFound)?.entry;
                Ok(self.placeholder(path, folder))
            }
        }
    }

    pub fn create_for_guardian(&mut self, folder: Ino, name: &OsStr) -> Result<Attr> {
        let (event, path) = self.current_event(folder, name)?;
        let present = self.visible(&*self.tree, &path);
        Ok(
            match present
                .filter(|entry| discriminant(&entry.body) == discriminant(&event.entry.body))
            {
                Some(entry) => self.remember(path, entry),
                None => self.placeholder(path, Entry { ino: Ino::fresh(), ..event.entry }),
            },
        )
    }

    /// Fails unless `name` is still gone, and the kernel got it from [`Fs::placeholder`]. Otherwise
    /// the kernel would take a live inode for deleted.
    pub fn remove_for_guardian(&mut self, folder: Ino, name: &OsStr) -> Result<()> {
        let (_, path) = self.current_event(folder, name)?;
        let present = self.visible(&*self.tree, &path);
        if present.is_none() && self.watch_events.has_placeholder {
            Ok(())
        } else {
            Err(Error::NotPermitted)
        }
    }
}
