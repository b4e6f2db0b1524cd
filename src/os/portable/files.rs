//! Files and folders.

use std::fs::{File, Metadata};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use rustix::fs::{self, Mode, OFlags};
use rustix::io::Errno;
use tempfile::TempDir;

use crate::os::FileInfo;
use crate::os::places::Inode;

/// POSIX's `sync` need not wait, so each file is synced by itself.
pub fn prefers_sync_disk(_files: usize) -> bool {
    false
}

/// It goes name by name. A memory's path has no `..`.
pub fn open_below(root: &File, relative: &str, flags: OFlags) -> io::Result<Option<OwnedFd>> {
    let always = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    let mut names = if relative.is_empty() { "." } else { relative }.split('/').peekable();
    let (device, mut reached) = (fs::fstat(root)?.st_dev, None::<OwnedFd>);
    while let Some(name) = names.next() {
        let flags = always | if names.peek().is_some() { OFlags::DIRECTORY } else { flags };
        let folder = reached.as_ref().map_or(root.as_fd(), AsFd::as_fd);
        let next = match fs::openat(folder, name, flags, Mode::empty()) {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Ok(None),
            next => next?,
        };
        // An overlay gives its files the device of their layer, but not its folders.
        if flags.contains(OFlags::DIRECTORY) && fs::fstat(&next)?.st_dev != device {
            return Err(io::Error::other("another file system is mounted there"));
        }
        reached = Some(next);
    }
    Ok(reached)
}

/// The last resort, for a file that cannot be opened.
pub fn sync_disk(file: &File) -> io::Result<()> {
    fs::sync();
    flush_drive(file)
}

/// On a Mac, `fsync` only hands a file to the drive.
pub fn flush_drive(file: &File) -> io::Result<()> {
    sync(file)
}

/// That is `F_FULLFSYNC` on a Mac, which a share may not know.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error)
            if matches!(
                Errno::from_io_error(&error),
                Some(Errno::NOTSUP | Errno::NOTTY | Errno::INVAL)
            ) =>
        {
            Ok(fs::fsync(file)?)
        }
        outcome => outcome,
    }
}

#[allow(clippy::disallowed_methods, reason = "no release of this side has musl")]
pub fn birth(file: &File) -> Option<SystemTime> {
    file.metadata().and_then(|found| found.created()).ok()
}

pub fn info_at(path: &Path, timed: bool) -> io::Result<FileInfo> {
    Ok(info(&path.metadata()?, timed))
}

pub fn info_of(file: &File, timed: bool) -> io::Result<FileInfo> {
    Ok(info(&file.metadata()?, timed))
}

fn info(found: &Metadata, timed: bool) -> FileInfo {
    let modified = timed.then(|| (found.mtime(), found.mtime_nsec()));
    FileInfo { inode: Inode::of(found), size: found.len(), modified }
}

pub fn folder_in_ram() -> Option<TempDir> {
    None
}

/// APFS does not count a removed folder's links down. But one that was only moved still lists its files.
pub fn is_removed(folder: &File, path: &Path) -> bool {
    // Besides `.` and `..`.
    let has_files =
        || fs::Dir::read_from(folder).is_ok_and(|mut it| matches!(it.nth(2), Some(Ok(_))));
    folder.metadata().is_ok_and(|found| Inode::at(path) != Some(Inode::of(&found))) && !has_files()
}
