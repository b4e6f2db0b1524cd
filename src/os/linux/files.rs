//! Files and folders.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, ResolveFlags, StatxFlags, statx};
use rustix::io::Errno;
use tempfile::TempDir;

use crate::os::FileInfo;
use crate::os::places::Inode;

/// Whether one [`sync_disk`] is cheaper than a sync of each of so many files.
pub fn prefers_sync_disk(files: usize) -> bool {
    files > 64
}

/// Opens for reading, without following a symlink or entering another file system. `None` if nothing
/// is there, or a file or symlink stands where a folder is needed.
pub fn open_below(root: &File, relative: &str, flags: OFlags) -> io::Result<Option<OwnedFd>> {
    let path = if relative.is_empty() { "." } else { relative };
    let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    match fs::openat2(root, path, flags, Mode::empty(), resolve) {
        Ok(fd) => Ok(Some(fd)),
        Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
        Err(Errno::XDEV) => Err(io::Error::other("another file system is mounted there")),
        Err(Errno::NOSYS) => Err(io::Error::other("this needs openat2, from Linux 5.6 on")),
        Err(errno) => Err(errno.into()),
    }
}

/// Makes all on the file system of `file` survive a power loss.
pub fn sync_disk(file: &File) -> io::Result<()> {
    Ok(fs::syncfs(file)?)
}

/// Call after `fsync` of files on the same drive. Here that has already emptied the drive's cache.
pub fn flush_drive(_: &File) -> io::Result<()> {
    Ok(())
}

/// For a file that may be on any disk.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

/// When it was made, if its file system says. With musl, the standard library never does.
pub fn birth(file: &File) -> Option<SystemTime> {
    let found = statx(file, "", AtFlags::EMPTY_PATH, StatxFlags::BTIME).ok()?;
    let since = Duration::new(found.stx_btime.tv_sec.try_into().ok()?, found.stx_btime.tv_nsec);
    (found.stx_mask & StatxFlags::BTIME.bits() != 0).then(|| SystemTime::UNIX_EPOCH + since)
}

/// Asks for the time only if `timed`: once someone has, the next write costs the kernel more.
pub fn info_at(path: &Path, timed: bool) -> io::Result<FileInfo> {
    info(CWD, path, timed)
}

pub fn info_of(file: &File, timed: bool) -> io::Result<FileInfo> {
    info(file, "".as_ref(), timed)
}

fn info(folder: impl AsFd, path: &Path, timed: bool) -> io::Result<FileInfo> {
    let time = if timed { StatxFlags::MTIME } else { StatxFlags::empty() };
    let found =
        statx(folder, path, AtFlags::EMPTY_PATH, StatxFlags::INO | StatxFlags::SIZE | time)?;
    Ok(FileInfo {
        inode: Inode::new(fs::makedev(found.stx_dev_major, found.stx_dev_minor), found.stx_ino),
        size: found.stx_size,
        modified: timed.then_some((found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec.into())),
    })
}

/// A new folder whose files never reach a disk, if the system has a place for one.
pub fn folder_in_ram() -> Option<TempDir> {
    tempfile::tempdir_in("/dev/shm").ok()
}

/// Whether the open folder, which was at `_path`, has been removed and not only moved.
pub fn is_removed(folder: &File, _path: &Path) -> bool {
    folder.metadata().is_ok_and(|found| found.nlink() == 0)
}
