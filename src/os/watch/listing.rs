//! What one watched folder held when it was last surveyed, and how it differs now.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::{self, AtFlags, Dir, DirEntry, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{Change, Event, Wanted, WatchId};
use crate::os::files::open_below;
use crate::os::places::Inode;
use crate::os::sys::{is_local, refresh_attributes};

/// How long a disk's clock may stand still: a tick of the kernel's, or two seconds on FAT.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

pub enum Place {
    Path(PathBuf),
    /// Below a folder that is open.
    Below(Arc<File>, String),
}

impl Place {
    /// The same for the same place in one watcher.
    pub fn key(&self) -> (bool, PathBuf) {
        match self {
            Self::Path(path) => (false, path.clone()),
            Self::Below(_, relative) => (true, relative.into()),
        }
    }

    /// `None` if no folder is there.
    fn open(&self) -> io::Result<Option<OwnedFd>> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        match self {
            Self::Below(root, relative) => open_below(root, relative, OFlags::DIRECTORY),
            Self::Path(path) if !path.is_dir() => Ok(None),
            Self::Path(path) => Ok(Some(fs::open(path, flags, Mode::empty())?)),
        }
    }

    /// Where its path leads. That changes when it is moved, even if it is the working directory.
    fn whereabouts(&self) -> Option<(PathBuf, Inode)> {
        let Self::Path(path) = self else { return None };
        path.canonicalize().ok().zip(Inode::at(path))
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    mode: u32,
    size: i64,
    /// The modification and the change time, as seconds and nanoseconds.
    times: [(i64, i64); 2],
}

struct Seen {
    stamp: Stamp,
    /// Until then, another write could leave the same stamp.
    unsure_until: Option<Instant>,
}

pub struct Listing {
    pub place: Place,
    wanted: Wanted,
    whereabouts: Option<(PathBuf, Inode)>,
    names: HashMap<OsString, Seen>,
}

impl Seen {
    fn new(stamp: Stamp) -> Self {
        let [_, (seconds, nanos)] = stamp.times;
        let tick = if nanos % 10_000_000 == 0 { COARSE_TICK } else { FINE_TICK };
        Self { stamp, unsure_until: (seconds != 0).then(|| Instant::now() + tick) }
    }
}

impl Listing {
    pub fn new(place: Place, wanted: Wanted) -> Self {
        let mut listing =
            Self { whereabouts: place.whereabouts(), place, wanted, names: HashMap::new() };
        let found = listing.read().ok().flatten().unwrap_or_default();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        for (name, stamp) in found {
            let mut seen = Seen::new(stamp);
            // Or every file would be told of once more.
            seen.unsure_until
                .take_if(|_| now - stamp.times[1].0 > 2 * COARSE_TICK.as_secs().cast_signed());
            listing.names.insert(name, seen);
        }
        listing
    }

    /// Adds an event for each difference. A folder that cannot be read just now has none.
    pub fn compare(&mut self, id: WatchId, events: &mut Vec<Event>) {
        let (wanted, now) = (self.wanted, Instant::now());
        let mut tell = |change, name: &OsStr| {
            if change == Change::Ended || wanted.contains(&change) {
                events.push(Event::new(id, change, name));
            }
        };
        let whereabouts = self.place.whereabouts();
        if std::mem::replace(&mut self.whereabouts, whereabouts) != self.whereabouts {
            tell(Change::Moved, "".as_ref());
        }
        let Ok(found) = self.read() else { return };
        let has_ended = found.is_none() && self.whereabouts.is_none();
        let found = found.unwrap_or_default();
        for (name, _) in self.names.extract_if(|name, _| !found.contains_key(name)) {
            tell(Change::Removed, &name);
        }
        for (name, stamp) in found {
            match self.names.get_mut(&name) {
                Some(seen) if seen.stamp == stamp => {
                    if seen.unsure_until.is_some() {
                        seen.unsure_until.take_if(|time| *time <= now);
                        tell(Change::Saved, &name);
                    }
                    continue;
                }
                Some(seen) if seen.stamp.inode == stamp.inode => tell(Change::Saved, &name),
                Some(_) => {
                    [Change::Left, Change::Arrived].into_iter().for_each(|it| tell(it, &name))
                }
                None => tell(Change::Arrived, &name),
            }
            self.names.insert(name, Seen::new(stamp));
        }
        if has_ended {
            tell(Change::Ended, "".as_ref());
        }
    }

    fn read(&self) -> io::Result<Option<HashMap<OsString, Stamp>>> {
        let Some(folder) = self.place.open()? else { return Ok(None) };
        let (is_local, mut stamps) = (is_local(&folder), HashMap::with_capacity(self.names.len()));
        if !is_local {
            refresh_attributes(&folder, c".");
        }
        for item in Dir::read_from(&folder)? {
            let item = item?;
            let name = OsStr::from_bytes(item.file_name().to_bytes());
            if name != "." && name != ".." {
                stamps.extend(self.stamp(&folder, &item, is_local).map(|it| (name.to_owned(), it)));
            }
        }
        Ok(Some(stamps))
    }

    /// `None` if it has just gone.
    #[allow(
        clippy::unnecessary_cast,
        clippy::useless_conversion,
        reason = "the types differ by platform"
    )]
    fn stamp(&self, folder: &OwnedFd, item: &DirEntry, is_local: bool) -> Option<Stamp> {
        // A folder in a project may be the daemon's own mount, which it must not touch.
        let may_be_mount =
            matches!(self.place, Place::Path(_)) && item.file_type() == FileType::Directory;
        if may_be_mount || !self.wanted.contains(&Change::Saved) {
            return Some(Stamp { inode: item.ino(), ..Stamp::default() });
        } else if !is_local {
            refresh_attributes(folder, item.file_name());
        }
        let stat = match fs::statat(folder, item.file_name(), AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return None,
            // Whoever reads it then meets the error, and can name it.
            Err(_) => return Some(Stamp::default()),
            Ok(stat) => stat,
        };
        let mut stamp = Stamp { inode: stat.st_ino, mode: stat.st_mode.into(), ..Stamp::default() };
        // What happens in a folder is told by its own watch.
        if FileType::from_raw_mode(stat.st_mode) != FileType::Directory {
            let modified = (stat.st_mtime as i64, stat.st_mtime_nsec as i64);
            let changed = (stat.st_ctime as i64, stat.st_ctime_nsec as i64);
            (stamp.size, stamp.times) = (stat.st_size, [modified, changed]);
        }
        Some(stamp)
    }
}
