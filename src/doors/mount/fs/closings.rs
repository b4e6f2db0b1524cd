//! The emptied files whose `close` has returned. Only their RELEASE saves them, which the kernel
//! sends later, so a command that comes in between waits for it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::store::{Awaited, Ino, MemPath};

/// How long the RELEASE may take to arrive, and the file then to be saved.
const RELEASE_WAIT: Duration = Duration::from_millis(50);
const SAVE_WAIT: Duration = Duration::from_secs(5);

struct Closing {
    path: MemPath,
    since: Instant,
    deadline: Instant,
}

#[derive(Default)]
pub struct Closings {
    files: Mutex<HashMap<Ino, Closing>>,
    ended: Condvar,
}

impl Closings {
    pub(super) fn begin(&self, ino: Ino, path: MemPath) {
        let since = Instant::now();
        self.files.lock().insert(ino, Closing { path, since, deadline: since + RELEASE_WAIT });
    }

    pub fn release_has_arrived(&self, ino: Ino) {
        if let Some(closing) = self.files.lock().get_mut(&ino) {
            closing.deadline = Instant::now() + SAVE_WAIT;
        }
    }

    pub(super) fn end(&self, ino: Ino) {
        if self.files.lock().remove(&ino).is_some() {
            self.ended.notify_all();
        }
    }

    /// Waits for those that have begun by now.
    pub fn wait(&self, awaited: Awaited<'_>) {
        let deadline = |closing: &Closing| match awaited {
            Awaited::All => closing.deadline,
            Awaited::File(path) if *path == closing.path => closing.deadline,
            Awaited::File(_) | Awaited::Nothing => closing.since + RELEASE_WAIT,
        };
        let (mut files, start) = (self.files.lock(), Instant::now());
        loop {
            files.retain(|_, closing| closing.deadline > Instant::now());
            let earlier = files.values().filter(|closing| closing.since <= start);
            let Some(deadline) = earlier.map(deadline).max().filter(|it| *it > Instant::now())
            else {
                return;
            };
            self.ended.wait_until(&mut files, deadline);
        }
    }
}
