//! Linux's answers, for both sides.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, StatxFlags, statx};

/// From `<fcntl.h>`; the `libc` crate lacks it.
const F_SETSIG: libc::c_int = 10;
const LOWEST_PRIORITY: i32 = 19;

/// Whether shutting a socket down for reading drops what waits in it.
pub const SHUTDOWN_DISCARDS: bool = false;

const NFS_AND_SMB: [u32; 4] = [0x6969, 0x517b, 0xff53_4d42, 0xfe53_4d42];
/// The other types of file system whose files another machine, or a container's host, may change.
const OTHER_SHARES: [u32; 10] = [
    0x6573_5546, // FUSE: sshfs, virtiofs, gRPC FUSE
    0x0102_1997, // 9p: WSL's Windows drives
    0x6a65_6a63, // Docker Desktop's fakeowner
    0x786f_4256, // VirtualBox
    0x7c7c_6673, // Parallels
    0x00c3_6400, // Ceph
    0x5346_414f, // AFS
    0x0bd0_0bd0, // Lustre
    0x0116_1970, // GFS2
    0x7461_636f, // OCFS2
];

/// Whether only programs of this machine can change what is there.
pub fn is_local(file: impl AsFd) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|disk| {
        NFS_AND_SMB.iter().chain(&OTHER_SHARES).all(|it| *it != disk.f_type as u32)
    })
}

/// Has the kernel ask a share about `name`, instead of going by what it has cached.
pub fn refresh_attributes(folder: impl AsFd, name: &CStr) {
    let flags = AtFlags::STATX_FORCE_SYNC | AtFlags::SYMLINK_NOFOLLOW;
    _ = statx(folder, name, flags, StatxFlags::BASIC_STATS);
}

/// The programs of this machine that have files open for writing.
pub struct Writers;

impl Writers {
    pub fn now() -> Self {
        Self
    }

    /// Only a lease can tell, so it is false where those do not work, as on another user's file.
    pub fn has(&self, file: &File) -> bool {
        // SAFETY: these commands take an integer, touch no memory, and get a descriptor that is open.
        let fcntl = |command, argument: libc::c_int| unsafe {
            libc::fcntl(file.as_raw_fd(), command, argument)
        };
        // A writer who comes while we hold the lease raises a signal, and SIGIO would end the daemon.
        if fcntl(F_SETSIG, libc::SIGURG) != 0 {
            return false;
        } else if fcntl(libc::F_SETLEASE, libc::F_RDLCK) != 0 {
            return io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock
                && !is_nfs_or_smb(file);
        }
        fcntl(libc::F_SETLEASE, libc::F_UNLCK);
        false
    }
}

/// These refuse a lease in the same way when their server has not handed the file over.
fn is_nfs_or_smb(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|disk| NFS_AND_SMB.contains(&(disk.f_type as u32)))
}

/// The process at the other end of a local socket.
pub fn peer_id(socket: impl AsFd) -> Option<u32> {
    Some(rustix::net::sockopt::socket_peercred(socket).ok()?.pid.as_raw_pid().cast_unsigned())
}

pub fn lower_thread_priority() {
    // On Linux this sets the priority of the calling thread alone.
    _ = rustix::process::setpriority_process(None, LOWEST_PRIORITY);
}

/// Whether a dialog can appear.
pub fn has_desktop() -> bool {
    ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some())
}

/// Where an administrator keeps a program's settings, given its names on Linux and on macOS.
pub fn system_settings([name, _]: [&str; 2]) -> PathBuf {
    Path::new("/etc").join(name)
}

/// Where desktop programs keep a user's settings.
pub fn desktop_settings(_home: &Path, xdg_config: PathBuf) -> PathBuf {
    xdg_config
}
