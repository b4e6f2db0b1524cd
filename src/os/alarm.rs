//! What a background thread sleeps on, so that an idle daemon uses no CPU.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Alarm {
    state: Mutex<Schedule>,
    changed: Condvar,
}

#[derive(Default)]
struct Schedule {
    due: Option<Instant>,
    stopped: bool,
}

impl Alarm {
    /// Rings after `delay`, unless already set to ring sooner: a burst costs one round.
    pub fn set(&self, delay: Duration) {
        let due = Instant::now() + delay;
        let mut state = self.state.lock();
        if state.due.is_none_or(|earlier| due < earlier) {
            state.due = Some(due);
            self.changed.notify_all();
        }
    }

    /// Sleeps until the alarm rings (true) or is stopped (false).
    pub fn wait(&self) -> bool {
        let mut state = self.state.lock();
        while !state.stopped {
            match state.due {
                Some(due) if due <= Instant::now() => {
                    state.due = None;
                    return true;
                }
                Some(due) => _ = self.changed.wait_until(&mut state, due),
                None => self.changed.wait(&mut state),
            }
        }
        false
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().stopped
    }

    pub fn stop(&self) {
        self.state.lock().stopped = true;
        self.changed.notify_all();
    }
}
