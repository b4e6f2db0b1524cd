//! What a daemon needs to start, and to tell one boot from the next.

use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

use sysinfo::System;

pub const DESCRIPTORS: &str = "/dev/fd";
/// macOS refuses more, though its hard limit says "unlimited".
pub const MAX_OPEN_FILES: Option<u64> = Some(10_240);

/// After an upgrade this is the new version, which then replaces the old one's daemons.
pub fn running_program() -> PathBuf {
    crate::os::program::installed_path().unwrap_or_default()
}

/// It has the name of its file.
pub fn name_this_process(_: &str) {}

/// POSIX has no such call. A Mac asks an administrator before any program may trace another.
pub fn forbid_tracing() {}

/// Setting the clock can change it, which only makes a start as careful as after a power cut.
pub fn boot_id() -> String {
    System::boot_time().map(|time| time.to_string()).unwrap_or_default()
}

pub fn try_a_socket(_: &str) -> io::Result<()> {
    let folder = tempfile::tempdir_in("/tmp")?;
    let path = folder.path().join("trial.sock");
    let _listener = UnixListener::bind(&path)?;
    UnixStream::connect(&path).map(drop)
}
