//! The descriptors that can write, and the saves that their last `close` still owes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::store::{Author, Ino};

/// The handle of every descriptor that cannot write. Those need no state.
pub const READ_ONLY: u64 = 0;
/// How long a closed, emptied file may take to send its RELEASE, and then to be saved.
const RELEASE_WAIT: Duration = Duration::from_millis(50);
const SAVE_WAIT: Duration = Duration::from_secs(5);

pub struct Handle {
    pub ino: Ino,
    pub author: Author,
    /// Since its last commit.
    pub wrote: bool,
}

struct Closing {
    since: Instant,
    /// When to stop waiting for it.
    deadline: Instant,
}

#[derive(Default)]
pub struct Handles {
    pub(super) open: HashMap<u64, Handle>,
    last: u64,
    /// Emptied files whose `close` has returned, and whose RELEASE is probably on its way.
    closing: HashMap<Ino, Closing>,
}

impl Handles {
    pub(super) fn add(&mut self, ino: Ino, author: Author) -> u64 {
        self.last += 1;
        self.open.insert(self.last, Handle { ino, author, wrote: false });
        self.last
    }

    pub(super) fn wrote(&self, handle: u64) -> bool {
        self.open.get(&handle).is_some_and(|handle| handle.wrote)
    }

    pub(super) fn expect_release(&mut self, ino: Ino) {
        let since = Instant::now();
        self.closing.insert(ino, Closing { since, deadline: since + RELEASE_WAIT });
    }

    pub(super) fn expect_save(&mut self, ino: Ino) {
        self.closing.entry(ino).and_modify(|it| it.deadline = Instant::now() + SAVE_WAIT);
    }

    pub(super) fn expect_nothing(&mut self, ino: Ino) {
        self.closing.remove(&ino);
    }

    /// Until when to wait for the files that were closed by `moment`, if any is not saved yet.
    pub fn awaited_until(&mut self, moment: Instant) -> Option<Instant> {
        self.closing.retain(|_, closing| closing.deadline > Instant::now());
        self.closing.values().filter(|it| it.since <= moment).map(|it| it.deadline).max()
    }
}
