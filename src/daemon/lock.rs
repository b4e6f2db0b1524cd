//! One daemon per store.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use super::workspace::{CONTROL_SOCKET, LOCK};
use crate::control::Control;

const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
#[error(
    "the daemon is already running here\n`memmount status` describes it. To change its set-up, run `memmount unmount` first."
)]
pub struct AlreadyRunning;

/// Takes the lock at `path`, waiting while `may_wait` allows.
pub fn take(path: &str, may_wait: impl Fn() -> anyhow::Result<()>) -> anyhow::Result<File> {
    let failed = || format!("cannot lock {path}");
    let file =
        File::options().read(true).append(true).create(true).open(path).with_context(failed)?;
    let start = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
            Err(TryLockError::WouldBlock) if start.elapsed() > PATIENCE => {
                bail!("another process holds {path}; `fuser {path}` names it")
            }
            Err(TryLockError::WouldBlock) => may_wait()?,
        }
        thread::sleep(POLL);
    }
}

/// Takes the store's lock. It waits for a daemon that is starting or stopping.
pub fn take_store() -> anyhow::Result<File> {
    take(LOCK, || match Control::connect(Path::new(CONTROL_SOCKET)).map(|mut it| it.status()) {
        Ok(Ok(_)) => Err(AlreadyRunning.into()),
        _ => Ok(()),
    })
}
