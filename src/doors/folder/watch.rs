//! Which paths a person may have changed. An event is only a reason to look.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::FileType;

use super::disk::{self, Disk};
use super::replace::is_temporary;
use crate::os::watch::{Change, Event, WatchId, Watcher};
use crate::store::MemPath;

pub struct Watch {
    watcher: Arc<Watcher>,
    folders: HashMap<WatchId, MemPath>,
    /// The watch on the folder above ours.
    above: Option<WatchId>,
    /// Files that were written to but not closed yet, and so may be half-written.
    open: BTreeSet<MemPath>,
}

#[derive(Default)]
pub struct Changes {
    pub paths: BTreeSet<MemPath>,
    /// A file that we had displaced may have been closed. No survey can tell.
    pub check_displaced: bool,
    /// Something was deleted, or may have been.
    pub removal: bool,
}

impl Watch {
    pub fn new() -> Self {
        Self {
            watcher: Watcher::new(),
            folders: HashMap::new(),
            above: None,
            open: BTreeSet::new(),
        }
    }

    pub fn watcher(&self) -> Arc<Watcher> {
        self.watcher.clone()
    }

    /// Call before [`Watch::changes`], if that must have all that has happened by now.
    pub fn survey_now(&self) {
        self.watcher.survey_now();
    }

    pub fn is_surveying(&self) -> bool {
        self.watcher.is_surveying()
    }

    pub fn refusal(&self) -> Option<String> {
        self.watcher.refusal()
    }

    /// Watches `folder`, or notes its new path.
    pub fn add(&mut self, disk: &Disk, folder: impl AsFd, path: &MemPath) {
        if let Some(tree) = disk.to_watch() {
            self.folders.insert(self.watcher.add_in(&tree, path.relative(), folder), path.clone());
        }
    }

    /// Wakes the thread when `dir` goes or comes. A watch on `dir` itself would not report its
    /// removal, since we hold it open.
    pub fn watch_above(&mut self, dir: &Path) {
        let watcher = &self.watcher;
        let events = &[Change::Created, Change::Arrived, Change::Left, Change::Removed];
        let watch = |above| watcher.add(Path::new(".").join(above), events).ok();
        let new = dir.ancestors().skip(1).find_map(watch);
        if let Some(old) = std::mem::replace(&mut self.above, new).filter(|old| Some(*old) != new) {
            watcher.remove(old);
        }
    }

    pub fn forget_folders(&mut self) {
        self.open.clear();
        self.folders.drain().for_each(|(id, _)| self.watcher.remove(id));
    }

    /// The files whose writers have still not closed them.
    pub fn take_open(&mut self) -> BTreeSet<MemPath> {
        std::mem::take(&mut self.open)
    }

    pub fn is_open(&self, path: &MemPath) -> bool {
        self.open.contains(path)
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn changes(&mut self, disk: &Disk) -> Changes {
        let events = self.watcher.take_events();
        // The two halves of a rename share a number, and ours have a temporary name in one.
        let ours = events.iter().filter(|event| is_temporary(event.name.as_bytes()));
        let ours: HashSet<u32> = ours.map(|event| event.rename).filter(|&id| id != 0).collect();
        let mut changes = Changes { check_displaced: self.is_surveying(), ..Changes::default() };
        let mut created = BTreeSet::new();
        for Event { watch, change, rename, name, is_surveyed } in events {
            if change == Change::Lost {
                changes.paths.insert(MemPath::root());
                (changes.check_displaced, changes.removal) = (true, true);
            } else if change == Change::Ended {
                self.folders.remove(&watch);
                self.watcher.remove(watch);
            } else if is_temporary(name.as_bytes()) {
                changes.check_displaced |= change == Change::Saved;
            } else if let Some(folder) = self.folders.get(&watch)
                && !name.is_empty()
                && !ours.contains(&rename)
            {
                // For a name that the store cannot hold, the folder is scanned, which reports it.
                let path = folder.join_os(&name).unwrap_or_else(|_| folder.clone());
                changes.removal |= change == Change::Removed;
                if is_surveyed {
                    // It does not tell that a writer is done.
                    changes.paths.insert(path);
                } else if change == Change::Writing {
                    self.open.insert(path);
                } else if change == Change::Created {
                    changes.paths.remove(&path);
                    created.insert(path);
                } else if change != Change::Attributes || !self.open.contains(&path) {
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
