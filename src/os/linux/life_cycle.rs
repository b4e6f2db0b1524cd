//! What a daemon needs to start, and to tell one boot from the next.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::PathBuf;

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

/// The folder that lists this process's descriptors.
pub const DESCRIPTORS: &str = "/proc/self/fd";
/// The most open files that a process can ask for, within its hard limit.
pub const MAX_OPEN_FILES: Option<u64> = None;

/// The very version that is running now, also if its file is gone.
pub fn running_program() -> PathBuf {
    "/proc/self/exe".into()
}

/// Call in a process that [`running_program`] has started, or `ps` would know it as `exe`.
pub fn name_this_process(name: &str) {
    _ = std::fs::write("/proc/self/comm", name);
}

/// Keeps the user's other processes from reading this one's memory.
pub fn forbid_tracing() {
    _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
}

/// Empty if it is not known.
pub fn boot_id() -> String {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

/// Fails in a sandbox that forbids local sockets, whatever the disk.
pub fn try_a_socket(name: &str) -> io::Result<()> {
    let fileless = SocketAddr::from_abstract_name(name)?;
    let _listener = UnixListener::bind_addr(&fileless)?;
    UnixStream::connect_addr(&fileless).map(drop)
}
