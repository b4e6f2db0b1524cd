//! Lets the commits that wait at the same time share one flush to the disk.

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::journal::Result;

#[derive(Default)]
pub struct SharedFlush {
    progress: Mutex<Progress>,
    ended: Condvar,
}

/// `written` and `durable` count commits.
#[derive(Default)]
struct Progress {
    written: u64,
    durable: u64,
    running: bool,
    failed: bool,
}

impl SharedFlush {
    pub fn count_commit(&self) {
        self.progress.lock().written += 1;
    }

    /// Returns once the commits so far are durable. `flush` is told whether the last one failed.
    pub fn wait(&self, flush: impl Fn(bool) -> Result<()>) -> Result<()> {
        let mut progress = self.progress.lock();
        let wanted = progress.written;
        while progress.durable < wanted {
            if progress.running {
                self.ended.wait(&mut progress);
                continue;
            }
            let (covered, failed) = (progress.written, progress.failed);
            progress.running = true;
            let result = MutexGuard::unlocked(&mut progress, || flush(failed));
            (progress.running, progress.failed) = (false, result.is_err());
            self.ended.notify_all();
            result?;
            progress.durable = covered;
        }
        Ok(())
    }
}
