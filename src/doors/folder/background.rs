//! The folder's thread. It sleeps until something happens, so an idle daemon uses no CPU.

use std::thread;
use std::time::{Duration, Instant};

use super::Folder;
use super::worker::Worker;

/// Lets the several steps of an editor's save arrive together.
const PAUSE: Duration = Duration::from_millis(50);
/// How long a burst of commits can put off writing to a folder under the mount. On two cores
/// that work slows the burst by a third, and nobody can see those files meanwhile.
const MAX_WRITE_DELAY: Duration = Duration::from_secs(5);
/// How long a folder under the mount must rest before we note what was written to it.
const NOTE_DELAY: Duration = Duration::from_millis(200);
const CHECKPOINT_DELAY: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_secs(30);

impl Folder {
    pub(super) fn run(&self) {
        let mut due = self.worker.lock().has_failures().then(|| Instant::now() + RETRY_DELAY);
        loop {
            let next_look = self.worker.lock().importer.next_look();
            let Some(woken) = self.waker.wait(due.into_iter().chain(next_look).min()) else {
                return;
            };
            self.pause();
            let now = Instant::now();
            if due.is_some_and(|due| due <= now) {
                let failed = self.checkpoint().is_err() || self.worker.lock().has_failures();
                due = failed.then_some(now + RETRY_DELAY);
            } else if self.round() || woken {
                let soon = now + CHECKPOINT_DELAY;
                due = Some(due.map_or(soon, |due| due.min(soon)));
            }
            // Only here: the other doors may be waiting for whoever else imported an edit.
            let imported = std::mem::take(&mut self.worker.lock().importer.committer.unsettled);
            if imported && !self.waker.is_stopped() {
                self.store.subscribers.settle_all_but(self);
            }
            self.note_at_rest();
        }
    }

    /// Returns false if there was nothing to do, as after an event beside the folder.
    fn round(&self) -> bool {
        self.write(|worker| {
            // An old survey may have only one half of a rename, or of a run of deletes.
            worker.importer.scanner.watch.survey_now();
            let read = worker.read_edits();
            Worker::write_out(worker);
            read || !worker.importer.baseline_writer.unsynced.is_empty()
        })
    }

    /// Without the mount, each round notes what it wrote.
    fn note_at_rest(&self) {
        if self.under_mount
            && self.worker.lock().importer.baseline_writer.unnoted
            && !self.waker.is_stopped()
        {
            let head = self.store.tree().head();
            thread::park_timeout(NOTE_DELAY);
            if head == self.store.tree().head() {
                self.note_written(self.worker.lock());
            }
        }
    }

    /// Under the mount, waits until commits pause, so that writing out does not slow them.
    fn pause(&self) {
        let start = Instant::now();
        while !self.waker.is_stopped() {
            let head = self.store.tree().head();
            thread::park_timeout(PAUSE);
            if !self.under_mount
                || head == self.store.tree().head()
                || start.elapsed() > MAX_WRITE_DELAY
            {
                return;
            }
        }
    }
}
