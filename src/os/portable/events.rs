//! The events of `notify`. On a Mac they come late and merged, and none tells of a close. So each is
//! only a hint that a survey is worth it.

use std::collections::HashMap;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use notify::event::ModifyKind;
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;

use crate::os::places::Inode;
use crate::os::watch::{Change, Coverage, Event, Queue, Wanted, WatchId};

pub struct Events {
    source: Result<Mutex<Source>, String>,
    /// Otherwise only names matter, and a write is no hint.
    wants_writes: Arc<AtomicBool>,
}

struct Source {
    watcher: RecommendedWatcher,
    /// On a Mac each new path restarts the stream, so none is added twice.
    watched: HashMap<PathBuf, (Option<Inode>, Coverage)>,
}

impl Events {
    pub fn new(_: Arc<Queue>, hint: impl Fn() + Send + Sync + 'static) -> Self {
        let wants_writes = Arc::<AtomicBool>::default();
        let writes_count = wants_writes.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            match event.map(|it| it.kind) {
                // A survey would set off the next.
                Ok(EventKind::Access(_)) => {}
                Ok(EventKind::Modify(ModifyKind::Data(_))) if !writes_count.load(Relaxed) => {}
                _ => hint(),
            }
        });
        let source = watcher.map(|watcher| Source { watcher, watched: HashMap::new() }.into());
        Self { source: source.map_err(|error| error.to_string()), wants_writes }
    }

    pub fn add(&self, path: &Path, wanted: Wanted) -> Coverage {
        self.hint_at(path, RecursiveMode::NonRecursive, wanted)
    }

    pub fn add_open(&self, _: impl AsFd, top: &Path, wanted: Wanted) -> Coverage {
        self.hint_at(top, RecursiveMode::Recursive, wanted)
    }

    fn hint_at(&self, path: &Path, mode: RecursiveMode, wanted: Wanted) -> Coverage {
        self.wants_writes.fetch_or(wanted.contains(&Change::Saved), Relaxed);
        let mut source = match &self.source {
            Ok(source) => source.lock(),
            Err(why) => return Coverage::Refused(why.clone()),
        };
        let inode = Inode::at(path);
        if let Some((_, coverage)) = source.watched.get(path).filter(|(known, _)| *known == inode) {
            return coverage.clone();
        }
        let outcome = source.watcher.watch(path, mode);
        let coverage =
            outcome.map_or_else(|error| Coverage::Refused(error.to_string()), |()| Coverage::Hints);
        source.watched.insert(path.to_owned(), (inode, coverage.clone()));
        coverage
    }

    /// A hint too many does no harm. A folder that is made again may get the old inode number, so
    /// whatever is added next is added anew.
    pub fn remove(&self, _: WatchId) {
        self.source.iter().for_each(|source| source.lock().watched.clear());
    }

    pub fn take(&self, queue: &Queue) -> Vec<Event> {
        queue.take()
    }
}
