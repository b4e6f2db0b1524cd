//! Changing one name on disk in one step. The new thing is made under a temporary name and then
//! swapped in, which leaves the old one to be looked at before it goes.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{self, AtFlags, Mode, OFlags, RenameFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::plain::Plain;
use crate::store::Body;

const PREFIX: &str = ".memmount-";
const SUFFIX: &str = ".tmp";

pub fn is_temporary(name: &[u8]) -> bool {
    let middle = name.strip_prefix(PREFIX.as_bytes());
    let middle = middle.and_then(|rest| rest.strip_suffix(SUFFIX.as_bytes()));
    middle.is_some_and(|middle| middle.len() == 16 && middle.iter().all(u8::is_ascii_hexdigit))
}

/// A temporary name in a folder. Whatever has it on drop is removed.
pub struct Temporary<'a> {
    parent: &'a OwnedFd,
    pub name: String,
}

impl<'a> Temporary<'a> {
    pub fn new(parent: &'a OwnedFd) -> Self {
        Self { parent, name: format!("{PREFIX}{:016x}{SUFFIX}", fastrand::u64(..)) }
    }

    pub fn create(&self, plain: Plain, bytes: &[u8]) -> io::Result<()> {
        match plain.body {
            Body::Link(_) => Ok(fs::symlinkat(bytes, self.parent, &self.name)?),
            Body::Folder => {
                fs::mkdirat(self.parent, &self.name, Mode::RWXU)?;
                set_attributes(&super::disk::open_in(self.parent, &self.name)?, plain)
            }
            Body::File(_) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let fd = fs::openat(self.parent, &self.name, flags, Mode::RUSR | Mode::WUSR)?;
                let mut file = File::from(fd);
                file.write_all(bytes)?;
                set_attributes(&file, plain)
            }
        }
    }

    /// Moves this to `name`, which must be free.
    pub fn give(&self, name: &str) -> io::Result<()> {
        self.rename(&self.name, name, RenameFlags::NOREPLACE)
    }

    /// Moves what is at `name` here.
    pub fn take(&self, name: &str) -> io::Result<()> {
        self.rename(name, &self.name, RenameFlags::NOREPLACE)
    }

    pub fn swap(&self, name: &str) -> io::Result<()> {
        self.rename(&self.name, name, RenameFlags::EXCHANGE)
    }

    fn rename(&self, from: &str, to: &str, flags: RenameFlags) -> io::Result<()> {
        match fs::renameat_with(self.parent, from, self.parent, to, flags) {
            // NFS and some shared folders of virtual machines have only the plain rename.
            Err(Errno::INVAL) => Ok(fs::renameat(self.parent, from, self.parent, to)?),
            other => Ok(other?),
        }
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        discard(self.parent, &self.name);
    }
}

/// Removes a file, a symlink or an empty folder. What stays is met again by the next start.
pub fn discard(parent: &OwnedFd, name: &str) {
    if fs::unlinkat(parent, name, AtFlags::empty()) == Err(Errno::ISDIR) {
        _ = fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
    }
}

pub fn set_attributes(file: &File, plain: Plain) -> io::Result<()> {
    const SECOND: i64 = 1_000_000_000;
    fs::fchmod(file, Mode::from_raw_mode(plain.disk_mode().into()))?;
    if !plain.is_folder() {
        let (tv_sec, nanos) = (plain.mtime.0.div_euclid(SECOND), plain.mtime.0.rem_euclid(SECOND));
        let time = Timespec { tv_sec, tv_nsec: nanos as _ };
        fs::futimens(file, &Timestamps { last_access: time, last_modification: time })?;
    }
    Ok(())
}
