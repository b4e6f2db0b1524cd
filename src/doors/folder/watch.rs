//! Which paths a person may have changed, from inotify. An event is only a reason to look.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::FileType;

use super::disk::{self, Disk};
use super::replace::is_temporary;
use crate::os::watch::{CHANGES, Event, ReadFlags, Refusal, WatchFlags, WatchId, Watcher};
use crate::store::MemPath;

pub struct Watch {
    watcher: Option<Arc<Watcher>>,
    folders: HashMap<WatchId, MemPath>,
    /// The watch on the folder above ours.
    above: Option<WatchId>,
    /// Files that were written to but not closed yet, and so may be half-written.
    open: BTreeSet<MemPath>,
    /// Why some edits go unnoticed until the next start.
    pub fault: Option<Refusal>,
}

#[derive(Default)]
pub struct Changes {
    pub paths: BTreeSet<MemPath>,
    /// A file was closed under a temporary name, so perhaps one that we had displaced.
    pub temporary: bool,
    /// Something was deleted, or may have been.
    pub removal: bool,
}

impl Watch {
    pub fn new() -> Self {
        let (watcher, fault) = match Watcher::new() {
            Ok(watcher) => (Some(watcher), None),
            Err(refusal) => (None, Some(refusal)),
        };
        Self { watcher, folders: HashMap::new(), above: None, open: BTreeSet::new(), fault }
    }

    pub fn watcher(&self) -> Option<Arc<Watcher>> {
        self.watcher.clone()
    }

    /// Watches `folder`, or notes its new path.
    pub fn add(&mut self, folder: impl AsFd, path: &MemPath) {
        let Some(watcher) = &self.watcher else { return };
        // This link leads to the folder itself, even when a mount covers it.
        let link = format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd());
        match watcher.add(link, CHANGES) {
            Ok(id) => _ = self.folders.insert(id, path.clone()),
            Err(refusal) => self.fault = Some(refusal),
        }
    }

    /// Wakes the thread when `dir` goes or comes. A watch on `dir` itself would not report its
    /// removal, since we hold it open.
    pub fn watch_above(&mut self, dir: &Path) {
        let Some(watcher) = &self.watcher else { return };
        let events = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let watch = |above| watcher.add(Path::new(".").join(above), events).ok();
        let new = dir.ancestors().skip(1).find_map(watch);
        if let Some(old) = std::mem::replace(&mut self.above, new).filter(|old| Some(*old) != new) {
            watcher.remove(old);
        }
    }

    pub fn forget_folders(&mut self) {
        self.open.clear();
        let Some(watcher) = &self.watcher else { return };
        self.folders.drain().for_each(|(id, _)| watcher.remove(id));
    }

    /// The files whose writers have still not closed them.
    pub fn take_open(&mut self) -> BTreeSet<MemPath> {
        std::mem::take(&mut self.open)
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn changes(&mut self, disk: &Disk) -> Changes {
        let events = self.watcher.as_deref().map(Watcher::take_events).unwrap_or_default();
        // The two halves of a rename share a cookie, and ours have a temporary name in one.
        let ours = events.iter().filter(|event| is_temporary(event.name.as_bytes()));
        let ours: HashSet<u32> = ours.map(|event| event.cookie).filter(|&id| id != 0).collect();
        let mut changes = Changes::default();
        let mut created = BTreeSet::new();
        for Event { watch, flags, cookie, name } in events {
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                changes.paths.insert(MemPath::root());
                (changes.temporary, changes.removal) = (true, true);
            } else if flags.contains(ReadFlags::IGNORED) {
                self.folders.remove(&watch);
            } else if is_temporary(name.as_bytes()) {
                changes.temporary |= flags.contains(ReadFlags::CLOSE_WRITE);
            } else if let Some(folder) = self.folders.get(&watch)
                && !name.is_empty()
                && !ours.contains(&cookie)
            {
                // For a name that the store cannot hold, the folder is scanned, which reports it.
                let path = folder.join_os(&name).unwrap_or_else(|_| folder.clone());
                changes.removal |= flags.contains(ReadFlags::DELETE);
                if flags.contains(ReadFlags::MODIFY) {
                    self.open.insert(path);
                } else if flags == ReadFlags::CREATE {
                    changes.paths.remove(&path);
                    created.insert(path);
                } else if flags != ReadFlags::ATTRIB || !self.open.contains(&path) {
                    self.open.remove(&path);
                    changes.paths.insert(path);
                }
            }
        }
        for path in created {
            if changes.paths.contains(&path) || self.open.contains(&path) {
                continue;
            }
            // Symlinks and hard links are complete at once, and no close will announce them.
            let just_opened = disk
                .stat(&path)
                .is_some_and(|s| disk::kind(&s) == FileType::RegularFile && s.st_size == 0);
            if just_opened {
                self.open.insert(path);
            } else {
                changes.paths.insert(path);
            }
        }
        changes
    }
}
