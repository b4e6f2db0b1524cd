//! Whether a read is a use of that memory, or part of a pass over many, as by `grep -r` or a backup.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use lru::LruCache;

use crate::os::processes;
use crate::store::{MemPath, Store, Time};

/// Programs that read every file. In a small store, the number of files would not show that.
const BULK_READERS: [&str; 14] = [
    "grep", "egrep", "fgrep", "ugrep", "rg", "ag", "ack", "git", "rsync", "tar", "zip", "cp",
    "restic", "borg",
];
/// Whoever opens more files than this, with no pause between two, is not reading each.
const MAX_FILES: usize = 8;
const PAUSE: Duration = Duration::from_secs(2);
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(64).unwrap();

struct Reader {
    last_open: Instant,
    /// What it has opened, with when each was used before. None once it is known to read in bulk.
    opened: Option<Vec<(MemPath, Time)>>,
}

/// By thread.
pub struct Readers(LruCache<u32, Reader>);

impl Default for Readers {
    fn default() -> Self {
        Self(LruCache::new(REMEMBERED))
    }
}

impl Readers {
    pub fn opened(&mut self, store: &Store, thread: u32, path: &MemPath) {
        if self.0.peek(&thread).is_some_and(|reader| reader.last_open.elapsed() > PAUSE) {
            self.0.pop(&thread);
        }
        let reader = self.0.get_or_insert_mut(thread, || {
            let reads_in_bulk =
                processes::name(thread).is_some_and(|name| BULK_READERS.contains(&&*name));
            Reader { last_open: Instant::now(), opened: (!reads_in_bulk).then(Vec::new) }
        });
        reader.last_open = Instant::now();
        let is_new = |opened: &&mut Vec<(MemPath, Time)>| opened.iter().all(|it| it.0 != *path);
        let Some(opened) = reader.opened.as_mut().filter(is_new) else { return };
        opened.push((path.clone(), store.accesses.set_used(path, Time::now())));
        let is_everything = opened.len() > 1 && opened.len() as u64 >= store.tree().totals().files;
        if opened.len() > MAX_FILES || is_everything {
            for (path, before) in reader.opened.take().into_iter().flatten() {
                store.accesses.set_used(&path, before);
            }
        }
    }
}
