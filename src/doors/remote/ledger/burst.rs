//! The deletes that file operations make in a row, which are judged as a whole.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::store::{BURST_PAUSE, Entry, Record};

/// A round waits until no delete has come for this long.
const QUIET: Duration = Duration::from_millis(250);
const MAX_WAIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default)]
struct Tally {
    last: Option<Instant>,
    /// How many of its deletes the ledger has let through.
    passed: usize,
}

#[derive(Default)]
pub struct Burst(Mutex<Tally>);

impl Burst {
    /// For a record that has just been made.
    pub fn add(&self, record: &Record) {
        let is_memory = |entry: Option<Entry>| entry.is_some_and(|it| it.is_memory());
        let only_deletes = record.steps.iter().any(|step| is_memory(step.before))
            && !record.steps.iter().any(|step| is_memory(step.after));
        if only_deletes && record.author.via.is_by_file() {
            let mut state = self.0.lock();
            let goes_on = state.last.is_some_and(|last| last.elapsed() <= BURST_PAUSE);
            *state = Tally {
                last: Some(Instant::now()),
                passed: if goes_on { state.passed } else { 0 },
            };
        }
    }

    /// Waits for the end of an `rm -r`. Returns how many deletes of the burst have gone through.
    pub fn await_quiet(&self) -> usize {
        let start = Instant::now();
        loop {
            let Tally { last, passed } = *self.0.lock();
            match last.and_then(|last| QUIET.checked_sub(last.elapsed())) {
                Some(rest) if start.elapsed() < MAX_WAIT => std::thread::sleep(rest),
                _ => return passed,
            }
        }
    }

    pub fn count(&self, passed: usize) {
        self.0.lock().passed += passed;
    }

    /// Whoever asks for a sync has finished what they were doing.
    pub fn end(&self) {
        self.0.lock().passed = 0;
    }
}
