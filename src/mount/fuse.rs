//! The kernel's requests. Each is one call into [`Fs`] and one reply.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fuser::{
    BsdFileFlags, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation,
    INodeNo, InitFlags, KernelConfig, LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr,
    ReplyCreate, ReplyData, ReplyDirectoryPlus, ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatfs,
    ReplyWrite, Request, TimeOrNow, WriteFlags,
};
use rustix::process::{getegid, geteuid};

use super::PersonalFolder;
use super::fs::{Access, Attr, Caller, Error, Fs, New, READ_ONLY, Result, SetAttr, is_decoy_name};
use super::shared::Shared;
use crate::personal;
use crate::process::Process;
use crate::store::{Author, Body, Entry, Ino, Time};

/// The kernel may cache for ever, since we tell it exactly what changes.
const TTL: Duration = Duration::from_secs(365 * 24 * 3600);
const GENERATION: Generation = Generation(0);
const BLOCK: u32 = 4096;

pub struct Fuse {
    shared: Arc<Shared>,
    uid: u32,
    gid: u32,
    /// The process whose calls only echo a change for watchers.
    guardian: u32,
    personal: PersonalFolder,
}

fn author(request: &Request) -> Author {
    Author::on_mount(request.pid())
}

fn permissions(mode: u32) -> u16 {
    (mode & 0o7777) as u16
}

fn access(request: &Request, flags: i32) -> Access {
    let truncate = flags & libc::O_TRUNC != 0;
    if flags & libc::O_ACCMODE == libc::O_RDONLY && !truncate {
        return Access::Read;
    }
    Access::Write { author: author(request), truncate }
}

fn open_flags(handle: u64) -> FopenFlags {
    let mut flags = FopenFlags::FOPEN_KEEP_CACHE;
    flags.set(FopenFlags::FOPEN_NOFLUSH, handle == READ_ONLY);
    flags
}

fn reply_empty(reply: ReplyEmpty, result: Result<()>) {
    match result {
        Ok(()) => reply.ok(),
        Err(error) => reply.error(error.into()),
    }
}

impl Fuse {
    pub fn new(shared: Arc<Shared>, guardian: u32, personal: PersonalFolder) -> Self {
        Self { shared, guardian, personal, uid: geteuid().as_raw(), gid: getegid().as_raw() }
    }

    fn attr(&self, Attr { entry, size, linked }: &Attr) -> FileAttr {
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

    fn reply_entry(&self, reply: ReplyEntry, operation: impl FnOnce(&mut Fs) -> Result<Attr>) {
        self.shared.serve(operation, |result| match result {
            Ok(attr) => reply.entry(&TTL, &self.attr(&attr), GENERATION),
            Err(error) => reply.error(error.into()),
        });
    }

    fn reply_uncached(&self, reply: ReplyEntry, operation: impl FnOnce(&mut Fs) -> Result<Attr>) {
        self.shared.serve(operation, |result| match result {
            Ok(attr) => reply.entry(&Duration::ZERO, &self.attr(&attr), GENERATION),
            Err(error) => reply.error(error.into()),
        });
    }

    fn make(
        &self,
        request: &Request,
        at: (INodeNo, &OsStr),
        new: &New<'_>,
        mode: u32,
        reply: ReplyEntry,
    ) {
        let at = (Ino(at.0.0), at.1);
        if request.pid() == self.guardian {
            return self.reply_uncached(reply, |fs| fs.echo_create(at.0, at.1));
        }
        self.reply_entry(reply, |fs| fs.make(at, new, permissions(mode), &author(request)));
    }

    fn remove(
        &self,
        request: &Request,
        at: (INodeNo, &OsStr),
        remove: fn(&mut Fs, (Ino, &OsStr), &Caller) -> Result<()>,
        reply: ReplyEmpty,
    ) {
        let at = (Ino(at.0.0), at.1);
        self.reply_done(reply, |fs| match request.pid() == self.guardian {
            true => fs.echo_remove(at.0, at.1),
            false => remove(
                fs,
                at,
                &Caller { author: author(request), process: Process::of(request.pid()) },
            ),
        });
    }

    fn reply_done(&self, reply: ReplyEmpty, operation: impl FnOnce(&mut Fs) -> Result<()>) {
        self.shared.serve(operation, |result| reply_empty(reply, result));
    }

    fn reply_attr(&self, reply: ReplyAttr, operation: impl FnOnce(&mut Fs) -> Result<Attr>) {
        self.shared.serve(operation, |result| match result {
            Ok(attr) => reply.attr(&TTL, &self.attr(&attr)),
            Err(error) => reply.error(error.into()),
        });
    }

    /// After a merge or a failure, the caller must not find its own bytes under the path.
    fn reply_commit(&self, reply: ReplyEmpty, commit: impl FnOnce(&mut Fs) -> Result<()>) {
        self.shared.serve(
            |fs| (commit(fs), fs.stale.is_empty()),
            |result| match result {
                (result, true) => reply_empty(reply, result),
                (result, false) => self.shared.reply_when_settled(|| reply_empty(reply, result)),
            },
        );
    }
}

#[rustfmt::skip]
impl Filesystem for Fuse {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let wanted = InitFlags::FUSE_DO_READDIRPLUS
            | InitFlags::FUSE_ATOMIC_O_TRUNC
            | InitFlags::FUSE_CACHE_SYMLINKS
            | InitFlags::FUSE_PARALLEL_DIROPS
            | InitFlags::FUSE_NO_OPENDIR_SUPPORT;
        config.add_capabilities(wanted).map_err(|_| io::Error::other("it needs Linux 5.6 or later"))
    }

    fn lookup(&self, request: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEntry) {
        if request.pid() == self.guardian {
            return self.reply_uncached(reply, |fs| fs.echo_lookup(Ino(folder.0), name));
        } else if is_decoy_name(Ino(folder.0), name) {
            return self.reply_uncached(reply, |fs| fs.lookup_decoy(name, request.pid()));
        } else if Ino(folder.0) == Ino::ROOT && name == personal::NAME {
            let target = (self.personal)();
            return self.reply_uncached(reply, |fs| match target {
                Some(target) => Ok(fs.lookup_personal(&target)),
                None => fs.lookup(Ino::ROOT, name)?.ok_or(Error::NotFound),
            });
        }
        // Inode 0 lets the kernel cache that the name does not exist.
        let absent = || {
            let entry = Entry { ino: Ino(0), ..Entry::new(Body::Folder, Time(0)) };
            Attr { entry, size: 0, linked: false }
        };
        self.reply_entry(reply, |fs| Ok(fs.lookup(Ino(folder.0), name)?.unwrap_or_else(absent)));
    }

    fn forget(&self, _: &Request, ino: INodeNo, lookups: u64) {
        self.shared.with(|fs| fs.forget(Ino(ino.0), lookups));
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        self.reply_attr(reply, |fs| fs.getattr(Ino(ino.0)));
    }

    fn setattr(
        &self, request: &Request, ino: INodeNo, mode: Option<u32>, uid: Option<u32>,
        gid: Option<u32>, size: Option<u64>, atime: Option<TimeOrNow>, mtime: Option<TimeOrNow>,
        _: Option<SystemTime>, handle: Option<FileHandle>, _: Option<SystemTime>,
        _: Option<SystemTime>, _: Option<SystemTime>, _: Option<BsdFileFlags>, _: bool,
        reply: ReplyAttr,
    ) {
        if request.pid() == self.guardian {
            return self.reply_attr(reply, |fs| fs.getattr(Ino(ino.0)));
        } else if uid.is_some_and(|uid| uid != self.uid) || gid.is_some_and(|gid| gid != self.gid) {
            return reply.error(Error::NotPermitted.into());
        }
        let time = |time| match time {
            TimeOrNow::SpecificTime(time) => Time::from(time),
            TimeOrNow::Now => Time::now(),
        };
        let (mode, handle) = (mode.map(permissions), handle.map(|handle| handle.0));
        let set = SetAttr { mode, size, atime: atime.map(time), mtime: mtime.map(time), handle };
        self.reply_attr(reply, |fs| fs.setattr(Ino(ino.0), set, &author(request)));
    }

    fn readlink(&self, _: &Request, ino: INodeNo, reply: ReplyData) {
        self.shared.serve(|fs| fs.stored(Ino(ino.0)), |result| match result {
            Ok(target) => reply.data(&target),
            Err(error) => reply.error(error.into()),
        });
    }

    fn mknod(
        &self, request: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, _: u32,
        _: Owner, reply: ReplyEntry,
    ) {
        match mode & libc::S_IFMT {
            libc::S_IFREG => self.make(request, (folder, name), &New::File, mode, reply),
            _ => reply.error(Error::NotPermitted.into()),
        }
    }

    fn mkdir(
        &self, request: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, _: Owner,
        reply: ReplyEntry,
    ) {
        self.make(request, (folder, name), &New::Folder, mode, reply);
    }

    fn symlink(
        &self, request: &Request, folder: INodeNo, name: &OsStr, target: &Path, _: Owner,
        reply: ReplyEntry,
    ) {
        let link = New::Link(target.as_os_str().as_bytes());
        self.make(request, (folder, name), &link, 0o777, reply);
    }

    fn unlink(&self, request: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.remove(request, (folder, name), Fs::unlink, reply);
    }

    fn rmdir(&self, request: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.remove(request, (folder, name), Fs::rmdir, reply);
    }

    fn rename(
        &self, request: &Request, folder: INodeNo, name: &OsStr, new_folder: INodeNo,
        new_name: &OsStr, flags: RenameFlags, _: Option<Owner>, reply: ReplyEmpty,
    ) {
        if !RenameFlags::RENAME_NOREPLACE.contains(flags) {
            return reply.error(Error::Invalid.into());
        } else if Ino(new_folder.0) == Ino::ROOT && new_name == personal::NAME && (self.personal)().is_some() {
            return reply.error(Error::NotPermitted.into());
        }
        let (from, to) = ((Ino(folder.0), name), (Ino(new_folder.0), new_name));
        self.reply_done(reply, |fs| fs.rename(from, to, flags.is_empty(), &author(request)));
    }

    fn create(
        &self, request: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, flags: i32,
        _: bool, _: Owner, reply: ReplyCreate,
    ) {
        // Even a read-only descriptor makes a new file, which its release commits.
        let access = Access::Write { author: author(request), truncate: flags & libc::O_TRUNC != 0 };
        let (at, exclusive) = ((Ino(folder.0), name), flags & libc::O_EXCL != 0);
        let create = |fs: &mut Fs| fs.create(at, permissions(mode), exclusive, access);
        self.shared.serve(create, |result| match result {
            Ok((attr, handle)) => {
                let attr = self.attr(&attr);
                reply.created(&TTL, &attr, GENERATION, FileHandle(handle), open_flags(handle));
            }
            Err(error) => reply.error(error.into()),
        });
    }

    fn open(&self, request: &Request, ino: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        let access = access(request, flags.0);
        self.shared.serve(|fs| fs.open(Ino(ino.0), access), |result| match result {
            Ok(handle) => reply.opened(FileHandle(handle), open_flags(handle)),
            Err(error) => reply.error(error.into()),
        });
    }

    fn read(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, size: u32, _: OpenFlags,
        _: Option<LockOwner>, reply: ReplyData,
    ) {
        let send = |bytes: Result<&[u8]>| match bytes {
            Ok(bytes) => reply.data(bytes),
            Err(error) => reply.error(error.into()),
        };
        self.shared.serve(|fs| fs.read(Ino(ino.0), offset, size, send), drop);
    }

    fn write(
        &self, _: &Request, ino: INodeNo, handle: FileHandle, offset: u64, data: &[u8],
        kind: WriteFlags, flags: OpenFlags, _: Option<LockOwner>, reply: ReplyWrite,
    ) {
        let appends = flags.0 & libc::O_APPEND != 0 && !kind.contains(WriteFlags::FUSE_WRITE_CACHE);
        let offset = (!appends).then_some(offset);
        let write = |fs: &mut Fs| fs.write(Ino(ino.0), handle.0, offset, data);
        self.shared.serve(write, |result| match result {
            Ok(()) => reply.written(data.len() as u32),
            Err(error) => reply.error(error.into()),
        });
    }

    fn flush(&self, _: &Request, ino: INodeNo, handle: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        self.reply_commit(reply, |fs| fs.flush(Ino(ino.0), handle.0));
    }

    fn fsync(&self, _: &Request, ino: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        self.reply_commit(reply, |fs| {
            fs.fsync(Ino(ino.0), handle.0)?;
            Ok(self.shared.store.sync()?)
        });
    }

    fn release(
        &self, _: &Request, ino: INodeNo, handle: FileHandle, _: OpenFlags, _: Option<LockOwner>,
        _: bool, reply: ReplyEmpty,
    ) {
        self.reply_done(reply, |fs| fs.release(Ino(ino.0), handle.0));
    }

    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        // The kernel then stops asking, and caches listings.
        reply.error(Errno::ENOSYS);
    }

    fn readdirplus(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, mut reply: ReplyDirectoryPlus,
    ) {
        let listed = self.shared.with(|fs| fs.list(Ino(ino.0), offset, |position, name, attr| {
            let attr = self.attr(attr);
            reply.add(attr.ino, position, name, &TTL, &attr, GENERATION)
        }));
        match listed {
            Ok(()) => reply.ok(),
            Err(error) => reply.error(error.into()),
        }
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        reply_empty(reply, self.shared.store.sync().map_err(Error::from));
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        // The room that counts is on the workspace's disk.
        match rustix::fs::statvfs(".") {
            Ok(disk) => reply.statfs(
                disk.f_blocks, disk.f_bfree, disk.f_bavail, disk.f_files, disk.f_ffree,
                BLOCK, 255, disk.f_frsize as u32,
            ),
            Err(_) => reply.error(Errno::EIO),
        }
    }
}
