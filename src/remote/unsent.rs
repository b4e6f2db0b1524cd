//! What has changed here since the last push, as far as the timing of a round and `status` need it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::store::{ChangeNo, MemPath, Record, Via};

/// A delete of many files is over once none has come for this long.
const QUIET: Duration = Duration::from_millis(250);
const MAX_WAIT: Duration = Duration::from_secs(60);
/// Deletes by file operations count together while no pause between them is longer.
const ONE_GO: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Unsent {
    /// With the last change at each.
    paths: HashMap<MemPath, ChangeNo>,
    last_delete: Option<Instant>,
    /// How many of the deletes that have led up to that one are in the ledger.
    deletes: usize,
}

impl Unsent {
    /// Says whether the record has anything to push.
    pub fn add(&mut self, record: &Record) -> bool {
        if record.author.via == Via::Remote {
            return false;
        }
        let steps = record
            .steps
            .iter()
            .filter(|step| step.is_version() && step.entries().any(|it| it.is_memory()));
        let paths = Vec::from_iter(
            steps.map(|step| &step.path).chain(record.reviews.iter().map(|it| &it.path)),
        );
        self.paths.extend(paths.iter().map(|path| ((*path).clone(), record.change)));
        !paths.is_empty() || record.erases.is_some()
    }

    /// For a record that has just been made.
    pub fn time_deletes(&mut self, record: &Record) {
        let is_arriving =
            |step: &crate::store::Step| step.after.is_some_and(|entry| entry.is_memory());
        let deletes =
            record.steps.iter().any(|step| step.before.is_some_and(|entry| entry.is_memory()))
                && !record.steps.iter().any(is_arriving);
        if deletes && record.author.via.is_by_file() {
            self.last_delete
                .replace(Instant::now())
                .filter(|it| it.elapsed() > ONE_GO)
                .inspect(|_| self.deletes = 0);
        }
    }

    /// Waits for the end of an `rm -r`, so that it is judged as a whole. Returns how many deletes of
    /// the same go have been let through.
    pub fn await_quiet(unsent: &Mutex<Self>) -> usize {
        let start = Instant::now();
        loop {
            let Self { last_delete, deletes, .. } = *unsent.lock();
            match last_delete.and_then(|last| QUIET.checked_sub(last.elapsed())) {
                Some(rest) if start.elapsed() < MAX_WAIT => std::thread::sleep(rest),
                _ => return deletes,
            }
        }
    }

    pub fn count_deletes(&mut self, passed: usize) {
        self.deletes += passed;
    }

    /// Whoever asks for a sync has finished what they were doing.
    pub fn end_go(&mut self) {
        self.deletes = 0;
    }

    pub fn forget_up_to(&mut self, change: ChangeNo) {
        self.paths.retain(|_, last| *last > change);
    }

    pub fn count(&self) -> usize {
        self.paths.len()
    }
}
