//! Unix socket addresses for paths of any length. The library and the binary both compile this.

use std::io;
use std::path::Path;

/// The length of an address on a Mac, with its last zero. Linux has four bytes more.
const MAX_ADDRESS: usize = 104;

/// Calls `open` (a connect or a bind) with an address of `path` that fits.
pub fn with_address<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if path.as_os_str().len() >= MAX_ADDRESS => {
            with_short_path(parent, |parent| open(&parent.join(name)))
        }
        _ => open(path),
    }
}

#[cfg(all(target_os = "linux", not(feature = "portable")))]
fn with_short_path<T>(folder: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{Mode, OFlags};

    let folder = rustix::fs::open(folder, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
    work(format!("/proc/self/fd/{}", folder.as_raw_fd()).as_ref())
}

/// Through a symlink in a private folder. `TMPDIR` may be too long itself.
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
fn with_short_path<T>(folder: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let private = std::fs::Permissions::from_mode(0o700);
    let temporary = tempfile::Builder::new().permissions(private).tempdir_in("/tmp")?;
    let link = temporary.path().join("to");
    symlink(std::path::absolute(folder)?, &link)?;
    work(&link)
}
