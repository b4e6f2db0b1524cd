//! The file system's answers, in the kernel's terms.

use std::time::Duration;

use fuser::{
    FileAttr, FileType, FopenFlags, Generation, INodeNo, ReplyAttr, ReplyEmpty, ReplyEntry,
};
use rustix::process::{getegid, geteuid};

use crate::doors::mount::fs::{Attr, READ_ONLY, Result};
use crate::store::Body;

/// The kernel may cache for ever, since we tell it exactly what changes.
pub const TTL: Duration = Duration::from_secs(365 * 24 * 3600);
pub const GENERATION: Generation = Generation(0);
pub const BLOCK: u32 = 4096;

/// Whom every file belongs to.
#[derive(Clone, Copy)]
pub struct User {
    pub uid: u32,
    pub gid: u32,
}

impl User {
    pub fn current() -> Self {
        Self { uid: geteuid().as_raw(), gid: getegid().as_raw() }
    }

    pub fn attr(self, Attr { entry, size, linked }: &Attr) -> FileAttr {
        let (kind, size) = match entry.body {
            Body::Folder => (FileType::Directory, BLOCK.into()),
            Body::File(_) => (FileType::RegularFile, *size),
            Body::Link(_) => (FileType::Symlink, *size),
        };
        FileAttr {
            ino: INodeNo(entry.ino.0),
            size,
            blocks: size.div_ceil(512),
            atime: entry.atime.into(),
            mtime: entry.mtime.into(),
            ctime: entry.ctime.into(),
            crtime: entry.ctime.into(),
            kind,
            perm: entry.mode,
            // For a folder, 1 tells `find` that subfolders are not counted.
            nlink: u32::from(*linked),
            uid: self.uid,
            gid: self.gid,
            rdev: 0,
            blksize: BLOCK,
            flags: 0,
        }
    }

    pub fn reply_entry(self, reply: ReplyEntry, ttl: Duration, result: Result<Attr>) {
        match result {
            Ok(attr) => reply.entry(&ttl, &self.attr(&attr), GENERATION),
            Err(error) => reply.error(error.into()),
        }
    }

    pub fn reply_attr(self, reply: ReplyAttr, result: Result<Attr>) {
        match result {
            Ok(attr) => reply.attr(&TTL, &self.attr(&attr)),
            Err(error) => reply.error(error.into()),
        }
    }
}

pub fn open_flags(handle: u64) -> FopenFlags {
    let mut flags = FopenFlags::FOPEN_KEEP_CACHE;
    flags.set(FopenFlags::FOPEN_NOFLUSH, handle == READ_ONLY);
    flags
}

pub fn reply_empty(reply: ReplyEmpty, result: Result<()>) {
    match result {
        Ok(()) => reply.ok(),
        Err(error) => reply.error(error.into()),
    }
}
