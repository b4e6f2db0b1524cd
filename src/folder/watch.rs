//! Which paths a person may have changed, from inotify. An event is only a reason to look.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::FileType;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use super::disk::{self, Disk};
use super::replace::is_temporary;
use crate::store::MemPath;

const EVENTS: WatchFlags = WatchFlags::CLOSE_WRITE
    .union(WatchFlags::MODIFY)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE);

pub struct Watch {
    inotify: Option<Arc<OwnedFd>>,
    folders: HashMap<i32, MemPath>,
    /// The watch on the folder above ours.
    above: Option<i32>,
    /// Files that were written to but not closed yet, and so may be half-written.
    open: BTreeSet<MemPath>,
    /// Why some edits go unnoticed until the next start.
    pub fault: Option<io::Error>,
}

#[derive(Default)]
pub struct Changes {
    pub paths: BTreeSet<MemPath>,
    /// A file was closed under a temporary name, so perhaps one that we had displaced.
    pub temporary: bool,
    /// Something was deleted, or may have been.
    pub removal: bool,
}

struct Event {
    folder: i32,
    flags: ReadFlags,
    cookie: u32,
    name: OsString,
}

impl Watch {
    pub fn new() -> Self {
        let (inotify, fault) = match inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK) {
            Ok(fd) => (Some(Arc::new(fd)), None),
            Err(errno) => (None, Some(errno.into())),
        };
        Self { inotify, folders: HashMap::new(), above: None, open: BTreeSet::new(), fault }
    }

    pub fn descriptor(&self) -> Option<Arc<OwnedFd>> {
        self.inotify.clone()
    }

    /// Watches `folder`, or notes its new path.
    pub fn add(&mut self, folder: impl AsFd, path: &MemPath) {
        let Some(inotify) = &self.inotify else { return };
        // This link leads to the folder itself, even when a mount covers it.
        let link = format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd());
        match inotify::add_watch(inotify, link, EVENTS) {
            Ok(id) => _ = self.folders.insert(id, path.clone()),
            Err(errno) => self.fault = Some(errno.into()),
        }
    }

    /// Wakes the thread when `dir` goes or comes. It is told nothing of that while it holds it open.
    pub fn watch_above(&mut self, dir: &Path) {
        let Some(inotify) = &self.inotify else { return };
        let events = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let watch = |above| inotify::add_watch(inotify, Path::new(".").join(above), events).ok();
        let new = dir.ancestors().skip(1).find_map(watch);
        if let Some(old) = std::mem::replace(&mut self.above, new).filter(|old| Some(*old) != new) {
            _ = inotify::remove_watch(inotify, old);
        }
    }

    pub fn forget_folders(&mut self) {
        self.open.clear();
        let Some(inotify) = &self.inotify else { return };
        self.folders.drain().for_each(|(id, _)| _ = inotify::remove_watch(inotify, id));
    }

    /// The files whose writers have still not closed them.
    pub fn take_open(&mut self) -> BTreeSet<MemPath> {
        std::mem::take(&mut self.open)
    }

    pub fn has_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn changes(&mut self, disk: &Disk) -> Changes {
        let events = self.drain();
        // The two halves of a rename share a cookie, and ours have a temporary name in one.
        let ours = events.iter().filter(|event| is_temporary(event.name.as_bytes()));
        let ours: HashSet<u32> = ours.map(|event| event.cookie).filter(|&id| id != 0).collect();
        let mut changes = Changes::default();
        let mut created = BTreeSet::new();
        for Event { folder, flags, cookie, name } in events {
            if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                changes.paths.insert(MemPath::root());
                (changes.temporary, changes.removal) = (true, true);
            } else if flags.contains(ReadFlags::IGNORED) {
                self.folders.remove(&folder);
            } else if is_temporary(name.as_bytes()) {
                changes.temporary |= flags.contains(ReadFlags::CLOSE_WRITE);
            } else if let Some(folder) = self.folders.get(&folder)
                && !name.is_empty()
                && !ours.contains(&cookie)
            {
                // A survey of the folder reports a name that the store cannot hold.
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
            if just_opened { &mut self.open } else { &mut changes.paths }.insert(path);
        }
        changes
    }

    fn drain(&self) -> Vec<Event> {
        let mut events = Vec::new();
        let Some(inotify) = &self.inotify else { return events };
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(inotify, &mut buffer);
        while let Ok(event) = reader.next() {
            let name = event.file_name().map_or(&[][..], |name| name.to_bytes());
            events.push(Event {
                folder: event.wd(),
                flags: event.events(),
                cookie: event.cookie(),
                name: OsStr::from_bytes(name).to_owned(),
            });
        }
        events
    }
}
