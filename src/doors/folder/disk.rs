//! Reading the folder, only ever through its descriptor: its path may lead into the mount, or
//! nowhere. No symlink is followed, and no other file system entered.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File};
use std::io::{self, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::plain::{DiskEntry, Plain};
use crate::os::places::{Inode, birth};
use crate::store::{Body, Content, MAX_FILE, MemPath, Time};
use crate::text;

/// Past this many paths, one sync of the whole file system is cheaper.
pub const MAX_SINGLE_SYNCS: usize = 64;

pub struct Disk {
    /// `None` if the folder was away at the start.
    root: Option<File>,
    /// As the user gave it: for messages, and to tell when they choose another.
    pub dir: PathBuf,
    pub identity: Identity,
}

/// Tells a folder from one made in its place, which may well get the same inode number.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    inode: u64,
    pub born: Option<Time>,
}

impl Disk {
    pub fn open(dir: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let root = File::from(fs::open(dir, flags, Mode::empty())?);
        let born = birth(&root, "".as_ref()).map(Time::from);
        let identity = Identity { inode: root.metadata()?.ino(), born };
        Ok(Self { root: Some(root), ..Self::absent(dir, identity) })
    }

    pub fn absent(dir: &Path, identity: Identity) -> Self {
        Self { root: None, dir: dir.components().collect(), identity }
    }

    pub fn create(dir: &Path) -> io::Result<()> {
        dir.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        DirBuilder::new().mode(0o700).create(dir)
    }

    /// Only in the workspace: a folder elsewhere may be on a drive that is not mounted.
    pub fn may_remake(dir: &Path) -> bool {
        dir.is_relative()
    }

    /// A path in the folder, safe to print on a terminal.
    pub fn shown(&self, relative: impl AsRef<Path>) -> String {
        text::safe_line(&self.dir.join(relative).to_string_lossy()).into_owned()
    }

    fn root(&self) -> io::Result<&File> {
        Ok(self.root.as_ref().ok_or(io::ErrorKind::NotFound)?)
    }

    /// Whether its path still leads to it. Not for a folder that the mount covers.
    pub fn is_in_place(&self) -> bool {
        let held = self.root().and_then(File::metadata);
        held.is_ok_and(|held| Inode::at(&self.dir) == Some(Inode::of(&held)))
    }

    /// False if another daemon has the folder. A file system without locks is let through.
    pub fn lock(&self) -> bool {
        let lock = |root| fs::flock(root, fs::FlockOperation::NonBlockingLockExclusive);
        self.root.as_ref().map(lock) != Some(Err(Errno::WOULDBLOCK))
    }

    pub fn unlock(&self) {
        _ = self.root().and_then(File::unlock);
    }

    pub fn is_removed(&self) -> bool {
        self.root().and_then(File::metadata).is_ok_and(|metadata| metadata.nlink() == 0)
    }

    pub fn is_empty(&self) -> bool {
        // Every listing has `.` and `..`.
        let items = self.root().and_then(|root| Ok(fs::Dir::read_from(root)?));
        items.is_ok_and(|mut items| items.nth(2).is_none())
    }

    /// `None` if nothing is there, or a file or symlink stands where a folder is needed.
    fn open_at(&self, relative: &str, flags: OFlags) -> io::Result<Option<OwnedFd>> {
        let path = if relative.is_empty() { "." } else { relative };
        let flags = flags | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
        match fs::openat2(self.root()?, path, flags, Mode::empty(), resolve) {
            Ok(fd) => Ok(Some(fd)),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(Errno::XDEV) => Err(io::Error::other("another file system is mounted there")),
            Err(Errno::NOSYS) => Err(io::Error::other("this needs openat2, from Linux 5.6 on")),
            Err(errno) => Err(errno.into()),
        }
    }

    pub fn folder(&self, path: &MemPath) -> io::Result<Option<OwnedFd>> {
        self.open_at(path.relative(), OFlags::DIRECTORY)
    }

    pub fn parent(&self, path: &MemPath) -> io::Result<Option<OwnedFd>> {
        self.open_at(path.split().0, OFlags::DIRECTORY)
    }

    pub fn stat(&self, path: &MemPath) -> Option<Stat> {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH;
        fs::statat(self.parent(path).ok()??, path.name(), flags).ok()
    }

    pub fn read(&self, path: &MemPath) -> io::Result<Option<DiskEntry>> {
        self.parent(path)?.map_or(Ok(None), |parent| read_at(&parent, path.name(), Content::of))
    }

    /// Makes what is at `paths`, or its absence, survive a power loss.
    pub fn sync(&self, paths: &BTreeSet<MemPath>) -> io::Result<()> {
        if paths.len() > MAX_SINGLE_SYNCS {
            return Ok(fs::syncfs(self.root()?)?);
        }
        let names = paths.iter().flat_map(|path| [path.relative(), path.split().0]);
        for relative in BTreeSet::from_iter(names) {
            match self.open_at(relative, OFlags::empty()).map(|fd| fd.map(fs::fsync)) {
                Ok(None | Some(Ok(()))) => {}
                _ => return Ok(fs::syncfs(self.root()?)?),
            }
        }
        Ok(())
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub fn mode(stat: &Stat) -> u16 {
    (stat.st_mode & 0o7777) as u16
}

pub fn mtime(stat: &Stat) -> Time {
    Time::from_parts(stat.st_mtime as _, stat.st_mtime_nsec as _)
}

pub fn ctime(stat: &Stat) -> Time {
    Time::from_parts(stat.st_ctime as _, stat.st_ctime_nsec as _)
}

/// Fails for what the store cannot hold.
pub fn check_storable(stat: &Stat) -> io::Result<()> {
    match kind(stat) {
        FileType::RegularFile => check_size(stat.st_size as u64),
        FileType::Directory | FileType::Symlink => Ok(()),
        _ => Err(io::Error::other("not a file, folder or symlink")),
    }
}

fn check_size(size: u64) -> io::Result<()> {
    if size > MAX_FILE {
        return Err(io::Error::other(format!("larger than {} MiB", MAX_FILE >> 20)));
    }
    Ok(())
}

fn entry(body: Body, stat: &Stat, bytes: Vec<u8>) -> DiskEntry {
    DiskEntry { plain: Plain { body, mode: mode(stat), mtime: mtime(stat) }, bytes: bytes.into() }
}

/// Never blocks, should a FIFO have taken the name.
pub fn open_in(parent: &OwnedFd, name: &str) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(fs::openat(parent, name, flags, Mode::empty())?.into())
}

pub fn read_at(
    parent: &OwnedFd,
    name: &str,
    content_of: impl Fn(&[u8]) -> Content,
) -> io::Result<Option<DiskEntry>> {
    let read = || -> io::Result<DiskEntry> {
        let stat = fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?;
        check_storable(&stat)?;
        match kind(&stat) {
            FileType::Directory => Ok(entry(Body::Folder, &stat, Vec::new())),
            FileType::Symlink => {
                let target = fs::readlinkat(parent, name, Vec::new())?.into_bytes();
                Ok(entry(Body::Link(Content::of(&target)), &stat, target))
            }
            _ => read_file(&open_in(parent, name)?, &content_of),
        }
    };
    match read() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

pub fn read_file(mut file: &File, content_of: impl Fn(&[u8]) -> Content) -> io::Result<DiskEntry> {
    // Before the bytes, so that a write during the read leaves a time that we have not seen.
    let stat = fs::fstat(file)?;
    check_storable(&stat)?;
    let mut bytes = Vec::with_capacity(stat.st_size as usize);
    file.rewind()?;
    file.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64)?;
    Ok(entry(Body::File(content_of(&bytes)), &stat, bytes))
}
