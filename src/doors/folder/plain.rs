//! As much of an entry as a plain file can hold. Part of the checkpoint's format.

use serde::{Deserialize, Serialize};

use crate::store::{Body, Bytes, Entry, Time};

/// The bits that every file system keeps as it was told.
const PERMISSIONS: u16 = 0o777;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plain {
    pub body: Body,
    pub mode: u16,
    pub mtime: Time,
}

/// What was read from the disk.
pub struct DiskEntry {
    pub plain: Plain,
    pub bytes: Bytes,
}

impl From<Entry> for Plain {
    fn from(Entry { body, mode, mtime, .. }: Entry) -> Self {
        Self { body, mode, mtime }
    }
}

impl Plain {
    pub fn is_folder(&self) -> bool {
        self.body == Body::Folder
    }

    /// The mode on disk, where the daemon must not lock itself out.
    pub fn disk_mode(&self) -> u16 {
        self.mode | if self.is_folder() { 0o700 } else { 0o600 }
    }

    pub fn allows_mode(&self, seen: u16) -> bool {
        [self.mode, self.disk_mode()].iter().any(|mode| (mode ^ seen) & PERMISSIONS == 0)
    }
}

/// Whether `seen` on disk stands for `expected`. Only regular files keep their times in step.
pub fn agrees(expected: Option<Plain>, seen: Option<Plain>) -> bool {
    let (Some(expected), Some(seen)) = (expected, seen) else { return expected == seen };
    expected.body == seen.body
        && match expected.body {
            Body::Link(_) => true,
            Body::Folder => expected.allows_mode(seen.mode),
            Body::File(_) => expected.allows_mode(seen.mode) && expected.mtime == seen.mtime,
        }
}

pub fn body(plain: Option<Plain>) -> Option<Body> {
    plain.map(|plain| plain.body)
}
