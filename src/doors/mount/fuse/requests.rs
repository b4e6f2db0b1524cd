//! The kernel's requests. Each is one call, into [`Fs`] or a [`Mutator`], and one reply.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::SystemTime;

use fuser::{
    BsdFileFlags, Errno, FileHandle, Filesystem, INodeNo, InitFlags, KernelConfig, LockOwner,
    OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate, ReplyData, ReplyDirectoryPlus,
    ReplyEmpty, ReplyEntry, ReplyOpen, ReplyStatfs, ReplyWrite, Request, TimeOrNow, WriteFlags,
};

use super::replies::{BLOCK, GENERATION, TTL, open_flags, reply_empty};
use super::{Fuse, permissions};
use crate::doors::mount::dispatcher::Dispatcher;
use crate::doors::mount::fs::{
    Attr, Effort, Error, Fs, Mutator, New, READ_ONLY, Result, SetAttr, Writing, is_virtual_name,
};
use crate::doors::mount::lanes::Lane;
use crate::store::{Author, Body, Entry, Ino, PERSONAL, Time};

/// Requests that wait for the store must not use up the places that reads need.
const MAX_BACKGROUND: u16 = 1024;

fn writing(pid: u32, flags: i32) -> Writing {
    Writing { author: Author::on_mount(pid), truncate: flags & libc::O_TRUNC != 0 }
}

fn sync(dispatcher: &Dispatcher) -> Result<()> {
    Ok(dispatcher.store.sync()?)
}

#[rustfmt::skip]
impl Filesystem for Fuse {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let wanted = InitFlags::FUSE_DO_READDIRPLUS
            | InitFlags::FUSE_ATOMIC_O_TRUNC
            | InitFlags::FUSE_CACHE_SYMLINKS
            | InitFlags::FUSE_PARALLEL_DIROPS
            | InitFlags::FUSE_NO_OPENDIR_SUPPORT;
        _ = config.set_max_background(MAX_BACKGROUND);
        config.add_capabilities(wanted).map_err(|_| io::Error::other("it needs Linux 5.6 or later"))
    }

    fn lookup(&self, request: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEntry) {
        if request.pid() == self.guardian {
            return self.reply_uncached(reply, |fs| fs.lookup_for_guardian(Ino(folder.0), name));
        } else if is_virtual_name(Ino(folder.0), name) {
            return self.reply_uncached(reply, |fs| fs.lookup_virtual(name, request.pid()));
        } else if Ino(folder.0) == Ino::ROOT && name == PERSONAL {
            return self.lookup_personal(reply);
        }
        // Inode 0 lets the kernel cache that the name does not exist.
        let absent = || {
            let entry = Entry { ino: Ino(0), ..Entry::new(Body::Folder, Time(0)) };
            Attr { entry, size: 0, linked: false }
        };
        let lookup = |fs: &mut Fs| Ok(fs.lookup(Ino(folder.0), name)?.unwrap_or_else(absent));
        self.dispatcher.read(lookup, |result| self.owner.reply_entry(reply, TTL, result));
    }

    fn forget(&self, _: &Request, ino: INodeNo, lookups: u64) {
        self.dispatcher.fs.lock().forget(Ino(ino.0), lookups);
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        self.dispatcher.read(|fs| fs.getattr(Ino(ino.0)), |result| self.owner.reply_attr(reply, result));
    }

    fn setattr(
        &self, request: &Request, ino: INodeNo, mode: Option<u32>, uid: Option<u32>,
        gid: Option<u32>, size: Option<u64>, atime: Option<TimeOrNow>, mtime: Option<TimeOrNow>,
        _: Option<SystemTime>, handle: Option<FileHandle>, _: Option<SystemTime>,
        _: Option<SystemTime>, _: Option<SystemTime>, _: Option<BsdFileFlags>, _: bool,
        reply: ReplyAttr,
    ) {
        let (pid, owner) = (request.pid(), self.owner);
        if pid == self.guardian {
            return self.getattr(request, ino, handle, reply);
        } else if uid.is_some_and(|it| it != owner.uid) || gid.is_some_and(|it| it != owner.gid) {
            return reply.error(Error::NotPermitted.into());
        }
        let time = |time| match time {
            TimeOrNow::SpecificTime(time) => Time::from(time),
            TimeOrNow::Now => Time::now(),
        };
        let (mode, handle) = (mode.map(permissions), handle.map(|handle| handle.0));
        let set = SetAttr { mode, size, atime: atime.map(time), mtime: mtime.map(time), handle };
        let ino = Ino(ino.0);
        let sets_folder_time = mtime.is_some() && self.dispatcher.fs.lock().is_folder(ino);
        self.dispatcher.write(
            if sets_folder_time { Lane::Alone } else { Lane::Inode(ino) },
            |fs| fs.effort_to_setattr(ino, &set),
            move |fs| fs.setattr(ino, set, &Author::on_mount(pid)),
            move |result| owner.reply_attr(reply, result),
        );
    }

    fn readlink(&self, _: &Request, ino: INodeNo, reply: ReplyData) {
        self.dispatcher.read(|fs| fs.readlink(Ino(ino.0)), |result| match result {
            Ok(target) => reply.data(&target),
            Err(error) => reply.error(error.into()),
        });
    }

    fn mknod(
        &self, request: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, _: u32,
        _: Owner, reply: ReplyEntry,
    ) {
        match mode & libc::S_IFMT {
            libc::S_IFREG => self.make(request, (folder, name), New::File, mode, reply),
            _ => reply.error(Error::NotPermitted.into()),
        }
    }

    fn mkdir(
        &self, request: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, _: Owner,
        reply: ReplyEntry,
    ) {
        self.make(request, (folder, name), New::Folder, mode, reply);
    }

    fn symlink(
        &self, request: &Request, folder: INodeNo, name: &OsStr, target: &Path, _: Owner,
        reply: ReplyEntry,
    ) {
        let link = New::Link(target.as_os_str().as_bytes().to_vec());
        self.make(request, (folder, name), link, 0o777, reply);
    }

    fn unlink(&self, request: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.remove(request, (folder, name), |fs, at, caller| fs.unlink(at, caller), reply);
    }

    fn rmdir(&self, request: &Request, folder: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        self.remove(request, (folder, name), |fs, at, caller| fs.rmdir(at, caller), reply);
    }

    fn rename(
        &self, request: &Request, folder: INodeNo, name: &OsStr, new_folder: INodeNo,
        new_name: &OsStr, flags: RenameFlags, _: Option<Owner>, reply: ReplyEmpty,
    ) {
        if !RenameFlags::RENAME_NOREPLACE.contains(flags) {
            return reply.error(Error::Invalid.into());
        }
        let (from, to) = ((Ino(folder.0), name.to_owned()), (Ino(new_folder.0), new_name.to_owned()));
        let author = Author::on_mount(request.pid());
        self.dispatcher.write(
            Lane::Alone,
            |fs| fs.effort_to_rename(Ino(folder.0), name),
            move |fs| fs.rename((from.0, &from.1), (to.0, &to.1), flags.is_empty(), &author),
            |result| reply_empty(reply, result),
        );
    }

    fn create(
        &self, request: &Request, folder: INodeNo, name: &OsStr, mode: u32, _: u32, flags: i32,
        _: bool, _: Owner, reply: ReplyCreate,
    ) {
        // Even a read-only descriptor makes a new file, which its release commits.
        let (writing, exclusive) = (writing(request.pid(), flags), flags & libc::O_EXCL != 0);
        let (folder, name, owner) = (Ino(folder.0), name.to_owned(), self.owner);
        self.dispatcher.write(
            Lane::Inode(folder),
            |_| Effort::NoCommit,
            move |fs| fs.create((folder, &name), permissions(mode), exclusive, writing),
            move |result| match result {
                Ok((attr, handle)) => {
                    let attr = owner.attr(&attr);
                    reply.created(&TTL, &attr, GENERATION, FileHandle(handle), open_flags(handle));
                }
                Err(error) => reply.error(error.into()),
            },
        );
    }

    fn open(&self, request: &Request, ino: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        let ino = Ino(ino.0);
        let reply = |result: Result<u64>| match result {
            Ok(handle) => reply.opened(FileHandle(handle), open_flags(handle)),
            Err(error) => reply.error(error.into()),
        };
        if flags.0 & (libc::O_ACCMODE | libc::O_TRUNC) == libc::O_RDONLY {
            return self.dispatcher.read(|fs| fs.open_for_reading(ino, request.pid()).map(|()| READ_ONLY), reply);
        }
        let writing = writing(request.pid(), flags.0);
        let open = move |fs: &mut Mutator<'_>| fs.open_for_writing(ino, writing);
        self.dispatcher.write(Lane::Inode(ino), |_| Effort::NoCommit, open, reply);
    }

    fn read(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, size: u32, _: OpenFlags,
        _: Option<LockOwner>, reply: ReplyData,
    ) {
        let send = |bytes: Result<&[u8]>| match bytes {
            Ok(bytes) => reply.data(bytes),
            Err(error) => reply.error(error.into()),
        };
        self.dispatcher.read(|fs| fs.read(Ino(ino.0), offset, size, send), drop);
    }

    fn write(
        &self, _: &Request, ino: INodeNo, handle: FileHandle, offset: u64, data: &[u8],
        kind: WriteFlags, flags: OpenFlags, _: Option<LockOwner>, reply: ReplyWrite,
    ) {
        let appends = flags.0 & libc::O_APPEND != 0 && !kind.contains(WriteFlags::FUSE_WRITE_CACHE);
        let (ino, offset, size) = (Ino(ino.0), (!appends).then_some(offset), data.len() as u32);
        let data = data.to_vec();
        self.dispatcher.write(
            Lane::Inode(ino),
            |fs| fs.effort_to_write(ino),
            move |fs| fs.write(ino, handle.0, offset, &data),
            move |result| match result {
                Ok(()) => reply.written(size),
                Err(error) => reply.error(error.into()),
            },
        );
    }

    fn flush(&self, _: &Request, ino: INodeNo, handle: FileHandle, _: LockOwner, reply: ReplyEmpty) {
        // Kernels before 5.16 send this for a reader too, which must not wait for a writer.
        if handle.0 == READ_ONLY {
            return reply.ok();
        }
        let (ino, handle) = (Ino(ino.0), handle.0);
        let effort = |fs: &Fs| fs.effort_to_flush(ino, handle);
        self.save(ino, effort, move |fs| fs.flush(ino, handle), |_| Ok(()), reply);
    }

    fn fsync(&self, _: &Request, ino: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        let ino = Ino(ino.0);
        self.save(ino, |_| Effort::Long, move |fs| fs.fsync(ino, handle.0), sync, reply);
    }

    fn release(
        &self, _: &Request, ino: INodeNo, handle: FileHandle, _: OpenFlags, _: Option<LockOwner>,
        _: bool, reply: ReplyEmpty,
    ) {
        let (ino, reply) = (Ino(ino.0), |result| reply_empty(reply, result));
        if handle.0 == READ_ONLY {
            return self.dispatcher.read(|fs| fs.close(ino), reply);
        }
        self.dispatcher.fs.closings.release_has_arrived(ino);
        let release = move |fs: &mut Mutator<'_>| fs.release(ino, handle.0);
        self.dispatcher.write(Lane::Inode(ino), |fs| fs.effort_to_save(ino), release, reply);
    }

    fn opendir(&self, _: &Request, _: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        // The kernel then stops asking, and caches listings.
        reply.error(Errno::ENOSYS);
    }

    fn readdirplus(
        &self, _: &Request, ino: INodeNo, _: FileHandle, offset: u64, mut reply: ReplyDirectoryPlus,
    ) {
        let listed = self.dispatcher.fs.lock().list(Ino(ino.0), offset, |position, name, attr| {
            let attr = self.owner.attr(attr);
            reply.add(attr.ino, position, name, &TTL, &attr, GENERATION)
        });
        match listed {
            Ok(()) => reply.ok(),
            Err(error) => reply.error(error.into()),
        }
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        let dispatcher = self.dispatcher.clone();
        self.dispatcher.pool.run(move || reply_empty(reply, sync(&dispatcher)));
    }

    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        // The room that counts is on the workspace's disk, which may be slow to answer.
        self.dispatcher.pool.run(move || match rustix::fs::statvfs(".") {
            Ok(disk) => reply.statfs(
                disk.f_blocks, disk.f_bfree, disk.f_bavail, disk.f_files, disk.f_ffree,
                BLOCK, 255, disk.f_frsize as u32,
            ),
            Err(_) => reply.error(Errno::EIO),
        });
    }
}
