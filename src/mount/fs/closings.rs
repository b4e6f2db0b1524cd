//! The emptied files whose `close` has returned. Only their RELEASE saves them, which the kernel
//! sends later, so a command that comes in between waits for it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::store::Ino;

/// How long the RELEASE may take to arrive, and the file then to be saved.
const RELEASE_WAIT: Duration = Duration::from_millis(50);
const SAVE_WAIT: Duration = Duration::from_secs(5);

struct Closing {
    since: Instant,
    deadline: Instant,
}

#[derive(Default)]
pub struct Closings {
    files: Mutex<HashMap<Ino, Closing>>,
    ended: Condvar,
}

impl Closings {
    pub(super) fn begin(&self, ino: Ino) {
        let since = Instant::now();
        self.files.lock().insert(ino, Closing { since, deadline: since + RELEASE_WAIT });
    }

    pub fn release_has_arrived(&self, ino: Ino) {
        self.files.lock().entry(ino).and_modify(|it| it.deadline = Instant::now() + SAVE_WAIT);
    }

    pub(super) fn end(&self, ino: Ino) {
        self.files.lock().remove(&ino).inspect(|_| _ = self.ended.notify_all());
    }

    /// Waits for those that have begun by now.
    pub fn wait(&self) {
        let (mut files, start) = (self.files.lock(), Instant::now());
        loop {
            files.retain(|_, closing| closing.deadline > Instant::now());
            let earlier = files.values().filter(|closing| closing.since <= start);
            let Some(deadline) = earlier.map(|closing| closing.deadline).max() else { return };
            self.ended.wait_until(&mut files, deadline);
        }
    }
}
