//! What the tree holds at a path. The order of fields and variants is part of the store's format.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::BlobId;

/// Nanoseconds since 1970, which spans the years 1678 to 2262.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn ago(span: Duration) -> Self {
        (SystemTime::now() - span).into()
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    pub fn from_parts(seconds: i64, nanoseconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000_000).saturating_add(nanoseconds))
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(time: jiff::Timestamp) -> Self {
        Self::from_parts(time.as_second(), time.subsec_nanosecond().into())
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        let nanos = |span: Duration| i64::try_from(span.as_nanos()).unwrap_or(i64::MAX);
        match time.duration_since(UNIX_EPOCH) {
            Ok(after) => Self(nanos(after)),
            Err(before) => Self(-nanos(before.duration())),
        }
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        let span = Duration::from_nanos(time.0.unsigned_abs());
        if time.0 < 0 { UNIX_EPOCH - span } else { UNIX_EPOCH + span }
    }
}

impl From<Time> for jiff::Timestamp {
    fn from(time: Time) -> Self {
        Self::from_nanosecond(time.0.into()).unwrap_or_default()
    }
}

/// An inode number. Random, so that a door or another host can pick one without asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Ino(pub u64);

impl Ino {
    pub const ROOT: Self = Self(1);

    pub fn fresh() -> Self {
        Self(fastrand::u64(2..1 << 63))
    }
}

/// A reference to stored bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Content {
    pub id: BlobId,
    pub size: u64,
}

impl Content {
    pub fn of(bytes: &[u8]) -> Self {
        Self { id: BlobId::of(bytes), size: bytes.len() as u64 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Body {
    Folder,
    File(Content),
    /// A symlink, whose content is its target.
    Link(Content),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub ino: Ino,
    pub body: Body,
    pub mode: u16,
    pub atime: Time,
    pub mtime: Time,
    pub ctime: Time,
    /// A working file of some program: stored, but not a memory.
    pub scratch: bool,
    pub pinned: bool,
}

impl Body {
    /// The content of a file or a symlink.
    pub fn content(self) -> Option<Content> {
        match self {
            Self::File(content) | Self::Link(content) => Some(content),
            Self::Folder => None,
        }
    }

    pub fn size(self) -> u64 {
        self.content().map_or(0, |content| content.size)
    }
}

impl Entry {
    pub fn new(body: Body, now: Time) -> Self {
        Self {
            ino: Ino::fresh(),
            body,
            mode: match body {
                Body::Folder => 0o755,
                Body::File(_) => 0o644,
                Body::Link(_) => 0o777,
            },
            atime: now,
            mtime: now,
            ctime: now,
            scratch: false,
            pinned: false,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.body == Body::Folder
    }

    /// Whether this is a file or a symlink, and not scratch.
    pub fn is_memory(&self) -> bool {
        !self.is_folder() && !self.scratch
    }

    /// The content of a regular file.
    pub fn file(&self) -> Option<Content> {
        match self.body {
            Body::File(content) => Some(content),
            _ => None,
        }
    }

    pub fn content(&self) -> Option<Content> {
        self.body.content()
    }

    pub fn size(&self) -> u64 {
        self.body.size()
    }

    /// What makes a version: a new inode or new times alone do not.
    pub fn version(&self) -> (Body, u16, bool) {
        (self.body, self.mode, self.pinned)
    }
}
