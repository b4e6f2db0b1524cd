//! This program's own file, which an upgrade may replace while it runs.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

/// Runs the very version that is running now, also if its file is gone.
pub fn command() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("memmount");
    command
}

/// Where it was installed, for settings that outlive this process.
pub fn path() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replaced = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    Ok(replaced.map_or_else(|| path.clone(), |name| OsStr::from_bytes(name).into()))
}
