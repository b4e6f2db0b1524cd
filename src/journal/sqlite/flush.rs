//! Lets the commits that wait at the same time share one flush to the disk.

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::journal::Result;

#[derive(Default)]
pub struct SharedFlush {
    state: Mutex<State>,
    ended: Condvar,
}

/// Counts commits.
#[derive(Default)]
struct State {
    written: u64,
    durable: u64,
    running: bool,
    failed: bool,
}

impl SharedFlush {
    pub fn count_commit(&self) {
        self.state.lock().written += 1;
    }

    /// Returns once the commits so far are durable. `flush` is told whether the last one failed.
    pub fn wait(&self, flush: impl Fn(bool) -> Result<()>) -> Result<()> {
        let mut state = self.state.lock();
        let wanted = state.written;
        while state.durable < wanted {
            if state.running {
                self.ended.wait(&mut state);
                continue;
            }
            let (covered, failed) = (state.written, state.failed);
            state.running = true;
            let result = MutexGuard::unlocked(&mut state, || flush(failed));
            (state.running, state.failed) = (false, result.is_err());
            self.ended.notify_all();
            result?;
            state.durable = covered;
        }
        Ok(())
    }
}
