//! One daemon per store.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use crate::protocol::Control;
use crate::workspace::{CONTROL_SOCKET, LOCK, MOUNT_LOCK, Workspace};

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
fn take(path: &Path, may_wait: impl Fn() -> anyhow::Result<()>) -> anyhow::Result<File> {
    let failed = || format!("cannot lock {}", path.display());
    let file =
        File::options().read(true).append(true).create(true).open(path).with_context(failed)?;
    wait_for(&file, path, may_wait)?.with_context(failed).map(|()| file)
}

/// The inner error is the file system's.
fn wait_for(
    file: &File,
    path: &Path,
    may_wait: impl Fn() -> anyhow::Result<()>,
) -> anyhow::Result<io::Result<()>> {
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(Ok(())),
            Err(TryLockError::Error(error)) => return Ok(Err(error)),
            Err(TryLockError::WouldBlock) if start.elapsed() > TIMEOUT => {
                bail!("another process holds {0}; `fuser {0}` names it", path.display())
            }
            Err(TryLockError::WouldBlock) => may_wait()?,
        }
        thread::sleep(POLL);
    }
}

/// Gives up once a daemon answers. One that is starting or stopping is waited for.
fn may_wait(workspace: &Workspace) -> anyhow::Result<()> {
    match Control::connect(&workspace.path(CONTROL_SOCKET)).map(|mut it| it.status()) {
        Ok(Ok(_)) => Err(AlreadyRunning.into()),
        _ => Ok(()),
    }
}

/// Keeps a daemon from starting, and creates nothing.
pub fn take_folder(workspace: &Workspace) -> anyhow::Result<File> {
    let folder = File::open(workspace.dir()).context("cannot open the workspace")?;
    // NFS locks no folders.
    _ = wait_for(&folder, workspace.dir(), || may_wait(workspace))?;
    Ok(folder)
}

pub fn take_store(workspace: &Workspace) -> anyhow::Result<StoreLock> {
    let folder = take_folder(workspace)?;
    Ok(StoreLock { _files: [take(&workspace.path(LOCK), || may_wait(workspace))?, folder] })
}

/// The last daemon's guardian holds this until it has removed that daemon's mount.
pub fn take_mount(workspace: &Workspace) -> anyhow::Result<File> {
    take(&workspace.path(MOUNT_LOCK), || Ok(()))
}
