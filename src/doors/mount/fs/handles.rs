//! The descriptors that can write.

use std::collections::HashMap;

use crate::store::{Author, Ino};

/// The handle of every descriptor that cannot write. Those need no state.
pub const READ_ONLY: u64 = 0;

pub struct Handle {
    pub ino: Ino,
    pub author: Author,
    /// Since its last commit.
    pub wrote: bool,
}

#[derive(Default)]
pub struct Handles {
    pub open: HashMap<u64, Handle>,
    last: u64,
}

impl Handles {
    pub fn add(&mut self, ino: Ino, author: Author) -> u64 {
        self.last += 1;
        self.open.insert(self.last, Handle { ino, author, wrote: false });
        self.last
    }

    pub fn wrote(&self, handle: u64) -> bool {
        self.open.get(&handle).is_some_and(|handle| handle.wrote)
    }
}
