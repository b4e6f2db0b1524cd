//! What the disk of the plain files keeps of a file. Its type does not tell, so a trial file does.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::fs::{AtFlags, statat};
use unicode_normalization::UnicodeNormalization;

use super::disk;
use super::plain::Plain;
use super::replace::Temporary;
use crate::os::sys::is_local;
use crate::store::{Body, Content, Entry, Time};

/// The coarsest clock is FAT's.
const MAX_TIME_STEP: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Abilities {
    /// It takes names that differ in case or in Unicode form for one.
    pub ignores_spelling: bool,
    pub keeps_modes: bool,
    pub keeps_times: bool,
    /// No other machine writes to it, so every writer can be seen.
    pub is_local: bool,
}

impl Abilities {
    /// For a disk that takes no file just now. To mind the spelling is only slower.
    pub const UNKNOWN: Self =
        Self { ignores_spelling: true, keeps_modes: true, keeps_times: true, is_local: true };

    pub fn of(root: &OwnedFd) -> Self {
        Self { is_local: is_local(root), ..Self::try_out(root).unwrap_or(Self::UNKNOWN) }
    }

    fn try_out(root: &OwnedFd) -> io::Result<Self> {
        let trial = Temporary::with_accent(root);
        let (body, mtime) =
            (Body::File(Content::of(b"")), Time::from_parts(1_000_000_001, 123_456_789));
        let plain = Plain { body, mode: 0o641, mtime };
        trial.create(plain, b"", Self { keeps_modes: false, ..Self::UNKNOWN })?;
        let stat = |name: &str| statat(root, name, AtFlags::SYMLINK_NOFOLLOW);
        let found = stat(&trial.name)?;
        let spellings = [trial.name.to_ascii_uppercase(), trial.name.nfd().collect()];
        Ok(Self {
            ignores_spelling: spellings.iter().any(|name| stat(name).is_ok()),
            keeps_modes: disk::mode(&found) == plain.mode,
            keeps_times: disk::mtime(&found) == plain.mtime,
            ..Self::UNKNOWN
        })
    }

    /// `seen`, with what the disk cannot keep taken from what was `known` of that path. So a mode that
    /// the disk has made up is no person's `chmod`.
    pub fn as_meant(self, mut seen: Plain, known: Option<Plain>) -> Plain {
        let known = known
            .filter(|it| std::mem::discriminant(&it.body) == std::mem::discriminant(&seen.body));
        if !self.keeps_modes {
            seen.mode = known.map_or_else(|| Entry::new(seen.body, seen.mtime).mode, |it| it.mode);
        }
        if let Some(known) = known.filter(|it| !self.keeps_times && it.body == seen.body)
            && known.mtime.since(seen.mtime).max(seen.mtime.since(known.mtime)) <= MAX_TIME_STEP
        {
            seen.mtime = known.mtime;
        }
        seen
    }
}
