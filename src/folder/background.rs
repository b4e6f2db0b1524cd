//! The folder's thread. It sleeps in `poll`, so an idle daemon uses no CPU.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::Folder;
use crate::store::Via;

/// Lets the several steps of an editor's save arrive together.
const PAUSE: Duration = Duration::from_millis(50);
/// How long a burst of commits can put off writing to a covered folder.
const MAX_LAZINESS: Duration = Duration::from_secs(2);
/// How long a covered folder must rest before we note what was written to it.
const NOTE_DELAY: Duration = Duration::from_millis(200);
const CHECKPOINT_DELAY: Duration = Duration::from_secs(5);
const RETRY_DELAY: Duration = Duration::from_secs(30);

/// Wakes the thread for a commit, for an event in the folder, or to stop.
pub struct Bell {
    rung: OwnedFd,
    events: Option<Arc<OwnedFd>>,
    stopped: AtomicBool,
}

impl Bell {
    pub fn new(events: Option<Arc<OwnedFd>>) -> io::Result<Self> {
        let rung = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        Ok(Self { rung, events, stopped: AtomicBool::new(false) })
    }

    pub fn ring(&self) {
        _ = rustix::io::write(&self.rung, &1u64.to_ne_bytes());
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.ring();
    }

    fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Sleeps until something happens or `deadline` passes. Says whether it was rung, and
    /// nothing once stopped.
    fn wait(&self, deadline: Option<Instant>) -> Option<bool> {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = left.and_then(|left| Timespec::try_from(left).ok());
        let sources = [&self.rung].into_iter().chain(self.events.as_deref());
        let mut sources = Vec::from_iter(sources.map(|fd| PollFd::new(fd, PollFlags::IN)));
        // An interrupted wait only costs an empty round.
        _ = poll(&mut sources, timeout.as_ref());
        let rung = rustix::io::read(&self.rung, &mut [0; 8]).is_ok();
        (!self.is_stopped()).then_some(rung)
    }
}

impl Folder {
    pub(super) fn run(&self) {
        let mut due = self.worker.lock().has_failures().then(|| Instant::now() + RETRY_DELAY);
        loop {
            let run_ends = self.worker.lock().run.ends;
            let Some(rung) = self.bell.wait(due.into_iter().chain(run_ends).min()) else { return };
            self.pause();
            let now = Instant::now();
            if due.is_some_and(|due| due <= now) {
                let failed = self.checkpoint().is_err() || self.worker.lock().has_failures();
                due = failed.then_some(now + RETRY_DELAY);
            } else if self.round() || rung {
                let soon = now + CHECKPOINT_DELAY;
                due = Some(due.map_or(soon, |due| due.min(soon)));
            }
            // Only here: the other doors may be waiting for whoever else imported an edit.
            let imported = std::mem::take(&mut self.worker.lock().imported);
            if imported && !self.bell.is_stopped() {
                self.store.settle(Via::Folder);
            }
            self.note_at_rest();
        }
    }

    /// Returns false if there was nothing to do, as after an event beside the folder.
    fn round(&self) -> bool {
        self.work(self.worker.lock(), |worker| {
            let read = worker.read_edits();
            worker.write_out();
            read || !worker.unsynced.is_empty()
        })
    }

    /// Without the mount, each round notes what it wrote.
    fn note_at_rest(&self) {
        if self.covered && self.worker.lock().unnoted && !self.bell.is_stopped() {
            let head = self.store.tree().head();
            thread::park_timeout(NOTE_DELAY);
            if head == self.store.tree().head() {
                self.worker.lock().note_written();
            }
        }
    }

    /// Under the mount, waits out a burst, so that it need not share the machine with us.
    fn pause(&self) {
        let start = Instant::now();
        while !self.bell.is_stopped() {
            let head = self.store.tree().head();
            thread::park_timeout(PAUSE);
            if !self.covered || head == self.store.tree().head() || start.elapsed() > MAX_LAZINESS {
                return;
            }
        }
    }
}
