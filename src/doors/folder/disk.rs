//! Reading the folder, only ever through its descriptor: its path may lead into the mount, or
//! nowhere. No symlink is followed, and no other file system entered.

use std::collections::BTreeSet;
use std::fs::{DirBuilder, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::abilities::Abilities;
use super::listed_names::{ListedNames, paths_in};
use super::plain::{DiskEntry, Plain};
use super::replace::{discard, is_temporary};
use crate::os::files::{self, birth};
use crate::os::places::Inode;
use crate::os::watch::OpenRoot;
use crate::store::{Body, Content, MAX_FILE, MemPath, Time};
use crate::text;

pub struct Disk {
    /// `None` if the folder was away at the start.
    root: Option<Arc<File>>,
    /// As the user gave it: for messages, and to tell when they choose another.
    pub dir: PathBuf,
    pub identity: Identity,
    pub abilities: Abilities,
    /// The folder's own time of change as it was opened. The trial file has moved that since.
    root_ctime: Time,
    pub listed_names: ListedNames,
}

/// Tells a folder from one made in its place, which may well get the same inode number.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    inode: u64,
    pub born: Option<Time>,
}

impl Disk {
    pub fn open(dir: &Path) -> io::Result<Self> {
        Self::open_with(dir, None)
    }

    /// For a folder that has come back. A trial file could get in the way of whoever brings it.
    pub fn open_again(old: &Self) -> io::Result<Self> {
        Self::open_with(&old.dir, old.root.as_ref().map(|_| old.abilities))
    }

    fn open_with(dir: &Path, abilities: Option<Abilities>) -> io::Result<Self> {
        let root =
            fs::open(dir, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let root_ctime = ctime(&fs::fstat(&root)?);
        let abilities = abilities.unwrap_or_else(|| Abilities::of(&root));
        let root = File::from(root);
        let identity =
            Identity { inode: root.metadata()?.ino(), born: birth(&root).map(Time::from) };
        Ok(Self { root: Some(root.into()), abilities, root_ctime, ..Self::absent(dir, identity) })
    }

    pub fn absent(dir: &Path, identity: Identity) -> Self {
        let (abilities, listed_names) = (Abilities::UNKNOWN, ListedNames::default());
        let (dir, root_ctime) = (dir.components().collect(), Time::now());
        Self { root: None, dir, identity, abilities, root_ctime, listed_names }
    }

    pub fn to_watch(&self) -> Option<OpenRoot<'_>> {
        let ignores_spelling = self.abilities.ignores_spelling;
        Some(OpenRoot { root: self.root.as_ref()?, path: &self.dir, ignores_spelling })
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
        Ok(self.root.as_deref().ok_or(ErrorKind::NotFound)?)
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
        self.root().is_ok_and(|root| files::is_removed(root, &self.dir))
    }

    pub fn is_empty(&self) -> bool {
        // Every listing has `.` and `..`.
        let items = self.root().and_then(|root| Ok(fs::Dir::read_from(root)?));
        items.is_ok_and(|mut items| items.nth(2).is_none())
    }

    /// Removes the trial files that a crash has left, for when no scan will come.
    pub fn discard_temporaries(&self) -> io::Result<()> {
        let root = self.root()?.try_clone()?.into();
        for item in fs::Dir::read_from(&root)? {
            let item = item?;
            if is_temporary(item.file_name().to_bytes()) {
                discard(&root, &item.file_name().to_string_lossy());
            }
        }
        Ok(())
    }

    /// `None` if nothing is there, or a file or symlink stands where a folder is needed.
    fn open_at(&self, relative: &str, flags: OFlags) -> io::Result<Option<OwnedFd>> {
        files::open_below(self.root()?, relative, flags)
    }

    /// What the disk has found at `path`, if that is there under this very name. A share may also
    /// fail for a name that it has only in its cache.
    fn if_listed<T>(&self, path: &MemPath, found: io::Result<Option<T>>) -> io::Result<Option<T>> {
        let is_sure = self.abilities.is_local && !self.abilities.ignores_spelling;
        let open = |folder: &MemPath| self.open_at(folder.relative(), OFlags::DIRECTORY);
        if is_sure || matches!(found, Ok(None)) || self.listed_names.has(path, open)? {
            found
        } else {
            Ok(None)
        }
    }

    /// What is in the way of `path` under a name that the disk takes for the same.
    pub fn other_spelling(&self, parent: &OwnedFd, path: &MemPath) -> Option<MemPath> {
        let paths =
            paths_in(&path.parent().filter(|_| self.abilities.ignores_spelling)?, parent).ok()?;
        let folded = Some(path.folded()).filter(|_| !paths.contains(path))?;
        paths.into_iter().find(|other| other.folded() == folded)
    }

    pub fn folder(&self, path: &MemPath) -> io::Result<Option<OwnedFd>> {
        self.if_listed(path, self.open_at(path.relative(), OFlags::DIRECTORY))
    }

    pub fn parent(&self, path: &MemPath) -> io::Result<Option<OwnedFd>> {
        self.open_at(path.split().0, OFlags::DIRECTORY)
    }

    pub fn file(&self, path: &MemPath) -> Option<File> {
        Some(self.open_at(path.relative(), OFlags::empty()).ok()??.into())
    }

    pub fn stat(&self, path: &MemPath) -> Option<Stat> {
        let name = if path.is_root() { "." } else { path.name() };
        let found = fs::statat(self.parent(path).ok()??, name, AtFlags::SYMLINK_NOFOLLOW);
        self.if_listed(path, Ok(found.ok())).ok()?
    }

    /// At a start: when `path` was last changed, or else the nearest folder that could have lost it.
    pub fn last_touched(&self, path: &MemPath) -> Option<Time> {
        path.ancestors().find_map(|path| match path.parent() {
            Some(_) => self.stat(&path).as_ref().map(ctime),
            None => Some(self.root_ctime),
        })
    }

    pub fn read(&self, path: &MemPath) -> io::Result<Option<DiskEntry>> {
        let read = |parent: Option<OwnedFd>| {
            parent.map_or(Ok(None), |it| read_at(&it, path.name(), Content::of))
        };
        self.if_listed(path, self.parent(path).and_then(read))
    }

    /// Makes what is at `paths`, or its absence, survive a power loss.
    pub fn sync(&self, paths: &BTreeSet<MemPath>) -> io::Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let names = paths.iter().flat_map(|path| [path.relative(), path.split().0]);
        let is_synced = |relative| {
            matches!(
                self.open_at(relative, OFlags::empty()).map(|fd| fd.map(fs::fsync)),
                Ok(None | Some(Ok(())))
            )
        };
        if !files::prefers_sync_disk(paths.len())
            && BTreeSet::from_iter(names).into_iter().all(is_synced)
        {
            files::flush_drive(self.root()?)
        } else {
            files::sync_disk(self.root()?)
        }
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

#[allow(clippy::unnecessary_cast, reason = "its type differs by platform")]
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
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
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
