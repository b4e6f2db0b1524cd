//! One watcher's share of inotify. Its events are exact, and are there when the call that raised
//! them returns.

use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustix::io::Errno;

use super::inotify::Instance;
use crate::os::watch::{Coverage, Event, Queue, Wanted, WatchId};

pub struct Events {
    queue: Arc<Queue>,
    instance: OnceLock<&'static Instance>,
}

/// Its two limits fail with errors that suggest other causes.
fn explain(errno: Errno) -> String {
    let limit = match errno {
        Errno::NOSPC => "watches",
        Errno::MFILE => "instances",
        other => return other.to_string(),
    };
    format!("there are too many inotify {limit}; raise fs.inotify.max_user_{limit} with sysctl")
}

impl Events {
    /// Only a side with no exact events calls `_hint`.
    pub fn new(queue: Arc<Queue>, _hint: impl Fn() + Send + Sync + 'static) -> Self {
        Self { queue, instance: OnceLock::new() }
    }

    pub fn add(&self, path: &Path, wanted: Wanted) -> Coverage {
        let instance = Instance::shared().map(|it| self.instance.get_or_init(|| it));
        match instance.and_then(|it| it.add(&self.queue, path, wanted)) {
            Ok(watch) => Coverage::Exact(watch),
            Err(errno) => Coverage::Refused(explain(errno)),
        }
    }

    /// For a folder that is open, at or below the one that has the path `_top`.
    pub fn add_open(&self, folder: impl AsFd, _top: &Path, wanted: Wanted) -> Coverage {
        // This link leads to the folder itself, even when a mount covers it.
        self.add(format!("/proc/self/fd/{}", folder.as_fd().as_raw_fd()).as_ref(), wanted)
    }

    pub fn remove(&self, watch: WatchId) {
        self.instance.get().inspect(|it| it.remove(&self.queue, Some(watch)));
    }

    pub fn take(&self, queue: &Queue) -> Vec<Event> {
        self.instance.get().map_or_else(|| queue.take(), |instance| instance.take(queue))
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.instance.get().inspect(|it| it.remove(&self.queue, None));
    }
}
