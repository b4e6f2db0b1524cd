//! What background work waits for, so that an idle daemon uses no CPU, and hardly a thread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// How long a job's thread waits for more, since a new thread for each write would slow that down.
const LINGER: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Alarm(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<Schedule>,
    changed: Condvar,
}

#[derive(Default)]
struct Schedule {
    due: Option<Instant>,
    stopped: bool,
    job: Option<Arc<dyn Fn() + Send + Sync>>,
    has_thread: bool,
}

impl Alarm {
    /// Runs `job` each time that it rings, one run after the other, on a thread that exists only
    /// while there is something to wait for. The job is kept until [`Alarm::stop`].
    pub fn on_ring(&self, job: impl Fn() + Send + Sync + 'static) {
        let mut state = self.0.state.lock();
        state.job = Some(Arc::new(job));
        self.start_thread(&mut state);
    }

    /// Rings after `delay`, unless already set to ring sooner: a burst costs one round.
    pub fn set(&self, delay: Duration) {
        let Some(due) = Instant::now().checked_add(delay) else { return };
        let mut state = self.0.state.lock();
        if state.due.is_none_or(|earlier| due < earlier) {
            state.due = Some(due);
            self.0.changed.notify_all();
        }
        self.start_thread(&mut state);
    }

    /// If no thread can be had, the next `set` tries again.
    fn start_thread(&self, state: &mut Schedule) {
        if state.has_thread || state.due.is_none() {
            return;
        }
        let Some(job) = state.job.clone() else { return };
        let shared = self.0.clone();
        state.has_thread = thread::Builder::new().spawn(move || shared.run(&*job)).is_ok();
    }

    /// For a thread of its own. Sleeps until the alarm rings (true) or is stopped (false).
    pub fn wait(&self) -> bool {
        self.0.wait(&mut self.0.state.lock(), None)
    }

    pub fn is_stopped(&self) -> bool {
        self.0.state.lock().stopped
    }

    pub fn stop(&self) {
        let mut state = self.0.state.lock();
        let job = state.job.take();
        state.stopped = true;
        self.0.changed.notify_all();
        // It may hold the last reference to something that stops another alarm.
        drop((state, job));
    }

    /// After [`Alarm::stop`], waits for the run that is under way.
    pub fn join(&self) {
        self.0.changed.wait_while(&mut self.0.state.lock(), |state| state.has_thread);
    }
}

impl Shared {
    /// Also gives up if it has not been set by `patience`.
    fn wait(&self, state: &mut MutexGuard<'_, Schedule>, patience: Option<Instant>) -> bool {
        while !state.stopped {
            match state.due.or(patience) {
                Some(due) if due <= Instant::now() => return state.due.take().is_some(),
                Some(due) => _ = self.changed.wait_until(state, due),
                None => self.changed.wait(state),
            }
        }
        false
    }

    fn run(&self, job: &dyn Fn()) {
        let mut state = self.state.lock();
        while self.wait(&mut state, Some(Instant::now() + LINGER)) {
            // Or `join` would wait for ever after a panic.
            let outcome = MutexGuard::unlocked(&mut state, || catch_unwind(AssertUnwindSafe(job)));
            if outcome.is_err() {
                state.job = None;
                break;
            }
        }
        state.has_thread = false;
        self.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_job_has_a_thread_only_while_it_is_needed() {
        let (alarm, (ran, runs)) = (Alarm::default(), mpsc::channel());
        alarm.on_ring(move || ran.send(()).unwrap());
        for _ in 0..2 {
            assert!(!alarm.0.state.lock().has_thread);
            alarm.set(Duration::ZERO);
            runs.recv().unwrap();
            alarm.join();
        }
        assert!(runs.try_recv().is_err());
    }
}
