//! The answers of macOS. No test on Linux runs these, so this file stays small.

use std::collections::HashSet;
use std::ffi::CStr;
use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{mem, ptr};

use libc::{c_int, c_void};

/// From `<sys/proc_info.h>` and `<sys/fcntl.h>`; the `libc` crate lacks them.
const PROC_UID_ONLY: u32 = 4;
const PROC_PIDFDVNODEINFO: c_int = 1;
const FWRITE: u32 = 2;

/// Whether shutting a socket down for reading drops what waits in it.
pub const SHUTDOWN_DISCARDS: bool = true;

/// `struct vnode_fdinfo`, which starts with a `struct proc_fileinfo`.
#[repr(C)]
struct OpenVnode {
    open_flags: u32,
    status: u32,
    offset: libc::off_t,
    kind: i32,
    guard_flags: u32,
    vnode: libc::vnode_info,
}

/// Whether only programs of this machine can change what is there.
pub fn is_local(file: impl AsFd) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|disk| disk.f_flags & libc::MNT_LOCAL.cast_unsigned() != 0)
}

/// macOS has no call for it, so a share's attributes may be as old as its cache allows.
pub fn refresh_attributes(_folder: impl AsFd, _name: &CStr) {}

/// The device and inode of each file that a program of this user has open for writing.
pub struct Writers(HashSet<(u32, u64)>);

/// What a call of libproc lists. `fill` gets a buffer and its size, and returns how many bytes it
/// has written. With no buffer it returns how many it needs.
///
/// # Safety
///
/// `fill` must write whole values of `T`, and no more than the size.
unsafe fn list<T>(fill: impl Fn(*mut c_void, c_int) -> c_int) -> Vec<T> {
    /// For what is opened or started between the two calls.
    const SPARE: usize = 32;
    let count = |bytes: c_int| usize::try_from(bytes).unwrap_or(0) / size_of::<T>();
    let room = count(fill(ptr::null_mut(), 0)) + SPARE;
    let mut items = Vec::<T>::with_capacity(room);
    let filled = count(fill(items.as_mut_ptr().cast(), (room * size_of::<T>()) as c_int));
    // SAFETY: the call has written that many.
    unsafe { items.set_len(filled.min(room)) };
    items
}

fn written_file(process: c_int, descriptor: c_int) -> Option<(u32, u64)> {
    let size = size_of::<OpenVnode>() as c_int;
    // SAFETY: it has only numbers, so zeros are valid, and the call writes at most `size` bytes.
    let (open, filled) = unsafe {
        let mut open: OpenVnode = mem::zeroed();
        let buffer = (&raw mut open).cast();
        let filled = libc::proc_pidfdinfo(process, descriptor, PROC_PIDFDVNODEINFO, buffer, size);
        (open, filled)
    };
    let stat = &open.vnode.vi_stat;
    (filled == size && open.open_flags & FWRITE != 0).then_some((stat.vst_dev, stat.vst_ino))
}

impl Writers {
    /// It looks at every descriptor of every process, so take one for many files.
    pub fn now() -> Self {
        let (user, mut files) = (rustix::process::geteuid().as_raw(), HashSet::new());
        // SAFETY: this call fills the buffer with process ids.
        let processes: Vec<c_int> =
            unsafe { list(|buffer, size| libc::proc_listpids(PROC_UID_ONLY, user, buffer, size)) };
        for process in processes.into_iter().filter(|id| *id > 0) {
            // SAFETY: this call fills the buffer with `proc_fdinfo`.
            let descriptors: Vec<libc::proc_fdinfo> = unsafe {
                list(|buffer, size| {
                    libc::proc_pidinfo(process, libc::PROC_PIDLISTFDS, 0, buffer, size)
                })
            };
            let is_file =
                |it: &&libc::proc_fdinfo| it.proc_fdtype == libc::PROX_FDTYPE_VNODE.cast_unsigned();
            files.extend(
                descriptors
                    .iter()
                    .filter(is_file)
                    .filter_map(|it| written_file(process, it.proc_fd)),
            );
        }
        Self(files)
    }

    pub fn has(&self, file: &File) -> bool {
        file.metadata().is_ok_and(|found| self.0.contains(&(found.dev() as u32, found.ino())))
    }
}

/// The process at the other end of a local socket.
pub fn peer_id(socket: impl AsFd) -> Option<u32> {
    let (mut id, mut size): (libc::pid_t, _) = (0, size_of::<libc::pid_t>() as libc::socklen_t);
    let (socket, value) = (socket.as_fd().as_raw_fd(), (&raw mut id).cast());
    // SAFETY: `value` points to `size` bytes, and the socket is open.
    let result = unsafe {
        libc::getsockopt(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, value, &raw mut size)
    };
    (result == 0 && id > 0).then(|| id.cast_unsigned())
}

pub fn lower_thread_priority() {
    // SAFETY: it takes two numbers, and acts on the calling thread.
    unsafe { libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_BACKGROUND, 0) };
}

/// Whether a dialog can appear.
pub fn has_desktop() -> bool {
    std::env::var_os("SSH_CONNECTION").is_none()
}

/// Where an administrator keeps a program's settings, given its names on Linux and on macOS.
pub fn system_settings([_, name]: [&str; 2]) -> PathBuf {
    Path::new("/Library/Application Support").join(name)
}

/// Where desktop programs keep a user's settings.
pub fn desktop_settings(home: &Path, _xdg_config: PathBuf) -> PathBuf {
    home.join("Library/Application Support")
}
