//! One daemon per store.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use crate::protocol::Control;
use crate::workspace::{CONTROL_SOCKET, LOCK};

const TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
#[error(
    "the daemon is already running here\n`memmount status` describes it. To change its set-up, run `memmount unmount` first."
)]
pub struct AlreadyRunning;

/// The lock file, and the workspace's folder, whose lock lasts when `.memmount/` is removed.
pub struct StoreLock {
    _files: [File; 2],
}

/// Takes the lock at `path`, waiting while `may_wait` allows.
pub fn take(path: &str, may_wait: impl Fn() -> anyhow::Result<()>) -> anyhow::Result<File> {
    let failed = || format!("cannot lock {path}");
    let file =
        File::options().read(true).append(true).create(true).open(path).with_context(failed)?;
    wait_for(&file, path, may_wait)?.with_context(failed).map(|()| file)
}

/// The inner error is the file system's.
fn wait_for(
    file: &File,
    path: &str,
    may_wait: impl Fn() -> anyhow::Result<()>,
) -> anyhow::Result<io::Result<()>> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Ok(())),
            Err(TryLockError::Error(error)) => return Ok(Err(error)),
            Err(TryLockError::WouldBlock) if start.elapsed() > TIMEOUT => {
                bail!("another process holds {path}; `fuser {path}` names it")
            }
            Err(TryLockError::WouldBlock) => may_wait()?,
        }
        thread::sleep(POLL);
    }
}

/// Gives up once a daemon answers. One that is starting or stopping is waited for.
fn may_wait() -> anyhow::Result<()> {
    match Control::connect(Path::new(CONTROL_SOCKET)).map(|mut it| it.status()) {
        Ok(Ok(_)) => Err(AlreadyRunning.into()),
        _ => Ok(()),
    }
}

/// Keeps a daemon from starting, and creates nothing.
pub fn take_folder() -> anyhow::Result<File> {
    let folder = File::open(".").context("cannot open the workspace")?;
    // NFS locks no folders.
    _ = wait_for(&folder, "./", may_wait)?;
    Ok(folder)
}

pub fn take_store() -> anyhow::Result<StoreLock> {
    let folder = take_folder()?;
    Ok(StoreLock { _files: [take(LOCK, may_wait)?, folder] })
}
