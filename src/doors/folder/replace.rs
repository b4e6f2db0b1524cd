//! Changing one name on disk in one step. The new thing is made under a temporary name and then
//! swapped in, which leaves the old one to be looked at before it goes.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;

use rustix::fs::{self, AtFlags, Mode, OFlags, RenameFlags, Timespec, Timestamps};
use rustix::io::Errno;

use super::abilities::Abilities;
use super::disk::open_in;
use super::plain::Plain;
use crate::store::Body;

const PREFIX: &str = ".memmount-";
const SUFFIX: &str = ".tmp";
const ACCENT: &str = "\u{e9}";

pub fn is_temporary(name: &[u8]) -> bool {
    let middle = name.strip_prefix(PREFIX.as_bytes());
    let middle = middle.and_then(|rest| rest.strip_suffix(SUFFIX.as_bytes()));
    let is_ours = |(digits, accent): (&[u8], &[u8])| {
        digits.iter().all(u8::is_ascii_hexdigit)
            && ["", ACCENT, "e\u{301}"].map(str::as_bytes).contains(&accent)
    };
    middle.and_then(|middle| middle.split_at_checked(16)).is_some_and(is_ours)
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

    /// Its name has a letter with two Unicode forms.
    pub fn with_accent(parent: &'a OwnedFd) -> Self {
        Self { parent, name: format!("{PREFIX}{:016x}{ACCENT}{SUFFIX}", fastrand::u64(..)) }
    }

    pub fn create(&self, plain: Plain, bytes: &[u8], abilities: Abilities) -> io::Result<()> {
        match plain.body {
            Body::Link(_) => Ok(fs::symlinkat(bytes, self.parent, &self.name)?),
            Body::Folder => {
                fs::mkdirat(self.parent, &self.name, Mode::RWXU)?;
                set_attributes(&open_in(self.parent, &self.name)?, plain, abilities)
            }
            Body::File(_) => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let fd = fs::openat(self.parent, &self.name, flags, Mode::RUSR | Mode::WUSR)?;
                let mut file = File::from(fd);
                file.write_all(bytes)?;
                set_attributes(&file, plain, abilities)
            }
        }
    }

    /// Moves this to `name`, which must be free.
    pub fn give(&self, name: &str) -> io::Result<()> {
        self.rename(&self.name, name)
    }

    /// Moves what is at `name` here, and returns it, unless it does not open.
    pub fn take(&self, name: &str) -> io::Result<Option<File>> {
        self.rename(name, &self.name)?;
        Ok(open_in(self.parent, &self.name).ok())
    }

    /// Puts this in the place of what is at `name`, and returns that, unless it does not open.
    pub fn swap(&self, name: &str) -> io::Result<Option<File>> {
        let Self { parent, name: own } = self;
        match fs::renameat_with(parent, own, parent, name, RenameFlags::EXCHANGE) {
            // The plain rename leaves the old file without a name, so it is opened first.
            Err(Errno::INVAL | Errno::NOTSUP) => {
                let old = open_in(parent, name).ok();
                fs::renameat(parent, own, parent, name)?;
                Ok(old)
            }
            swapped => Ok(swapped.map(|()| open_in(parent, own).ok())?),
        }
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        match fs::renameat_with(self.parent, from, self.parent, to, RenameFlags::NOREPLACE) {
            // NFS and some shared folders of virtual machines have only the plain rename.
            Err(Errno::INVAL | Errno::NOTSUP) => {
                Ok(fs::renameat(self.parent, from, self.parent, to)?)
            }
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
    // The first error is Linux's, and the second POSIX's.
    if let Err(Errno::ISDIR | Errno::PERM) = fs::unlinkat(parent, name, AtFlags::empty()) {
        _ = fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
    }
}

pub fn set_attributes(file: &File, plain: Plain, abilities: Abilities) -> io::Result<()> {
    const SECOND: i64 = 1_000_000_000;
    let permissions = Permissions::from_mode(plain.disk_mode().into());
    file.set_permissions(permissions)
        .or_else(|error| if abilities.keeps_modes { Err(error) } else { Ok(()) })?;
    if !plain.is_folder() {
        let (tv_sec, nanos) = (plain.mtime.0.div_euclid(SECOND), plain.mtime.0.rem_euclid(SECOND));
        let time = Timespec { tv_sec, tv_nsec: nanos as _ };
        fs::futimens(file, &Timestamps { last_access: time, last_modification: time })?;
    }
    Ok(())
}
