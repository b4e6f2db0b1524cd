//! The door that keeps the disk backend's plain files in step with the store, both ways.
//!
//! The [`Ledger`] knows what the disk was last seen to hold. Where the disk differs from that, a
//! person has edited it, and the edit is imported. Where the tree differs from it, the tree is
//! written out. One [`Worker`] does both, so it never takes its own writes for edits.

mod away;
mod background;
mod checkpoint;
mod disk;
mod displaced;
mod edit;
mod export;
mod import;
mod lag;
mod ledger;
mod plain;
mod remove;
mod replace;
mod run;
mod start;
mod survey;
#[cfg(test)]
mod tests;
mod watch;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::Context;
use parking_lot::{Mutex, MutexGuard};

use crate::os::watch::Bell;
use crate::store::{Commit, Store, Subscriber, Tree, Via};
use checkpoint::Checkpoint;
use ledger::Ledger;
pub use remove::{forget, remove_copies};
pub use start::Missing;
use watch::Watch;
use worker::Worker;

/// The plain files lack changes after a stop. Its text names memories, so it is not for the log.
#[derive(Debug, thiserror::Error)]
#[error(
    "the daemon has stopped, but {0}\nKeep .memmount/. Once that is mended, the next start writes them."
)]
pub struct Incomplete(String);

pub struct Folder {
    store: Arc<Store>,
    /// The mount lies over the plain files, so nobody is waiting to see them change.
    covered: bool,
    /// Taken before any of the store's locks.
    worker: Mutex<Worker>,
    ledger: Arc<Ledger>,
    /// A copy of the worker's, so that `status` does not wait for a long round.
    problem: Mutex<Option<String>>,
    bell: Bell,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Folder {
    /// Adopts or reconciles the plain files in `dir`, and keeps them in step from then on.
    /// `covered` says that the mount is about to be put over `dir`.
    pub fn open(
        store: &Arc<Store>,
        dir: &Path,
        covered: bool,
        missing: Missing,
    ) -> anyhow::Result<Arc<Self>> {
        let last = Checkpoint::load(store)?;
        let disk = Arc::new(start::open_disk(dir, last.as_ref(), covered, missing)?);
        let ledger = Arc::new(Ledger::new(store));
        let watch = Watch::new();
        let folder = Arc::new(Self {
            store: store.clone(),
            covered,
            bell: Bell::new(watch.watcher()).context("cannot watch the plain files")?,
            worker: Mutex::new(Worker::new(store.clone(), disk, ledger.clone(), watch, covered)),
            ledger,
            problem: Mutex::default(),
            thread: Mutex::default(),
        });
        let mut worker = folder.worker.lock();
        store.subscribe(&folder);
        worker.start(last)?;
        drop(worker);
        if folder.checkpoint().is_err() {
            // A full disk must not keep the memories from being read. The thread tries again.
            folder.bell.ring();
        }
        let background = folder.clone();
        let thread = thread::Builder::new().name("folder".into()).spawn(move || background.run());
        *folder.thread.lock() = Some(thread.context("cannot start a thread")?);
        Ok(folder)
    }

    /// Reads the last edits, writes everything out and syncs it. Call before the store closes.
    /// What cannot be written now is written at the next start.
    pub fn stop(&self) -> anyhow::Result<()> {
        self.bell.stop();
        if let Some(thread) = self.thread.lock().take() {
            thread.thread().unpark();
            _ = thread.join();
        }
        self.work(self.worker.lock(), |worker| {
            // Git may have let go of the folder since it was asked.
            worker.away.iter_mut().for_each(|away| away.with_git = None);
            worker.follow_folder() || worker.remake()
        });
        let mut synced = self.checkpoint();
        if self.ledger.has_due() {
            // An edit that it read last was merged.
            synced = self.checkpoint();
        }
        self.worker.lock().disk.unlock();
        synced.context("the plain files were not synced; the next start mends them")
    }

    /// After [`Folder::stop`], fails if there are changes that it could not write out.
    pub fn check_complete(&self) -> Result<(), Incomplete> {
        self.worker.lock().lack().map_or(Ok(()), |lack| Err(Incomplete(lack)))
    }

    /// Why the plain files and the store differ, if they do for more than a moment.
    pub fn problem(&self) -> Option<String> {
        self.problem.lock().clone()
    }

    fn work<T>(&self, mut worker: MutexGuard<'_, Worker>, job: impl FnOnce(&mut Worker) -> T) -> T {
        let value = job(&mut worker);
        if !self.covered {
            worker.note_written();
        }
        *self.problem.lock() = worker.problem();
        value
    }
}

impl Subscriber for Folder {
    fn door(&self) -> Via {
        Via::Folder
    }

    fn committed(&self, commit: &Arc<Commit>, _: bool, _: &Tree) {
        if self.ledger.committed(commit) {
            self.bell.ring();
        }
    }

    fn refresh(&self) {
        // A command does not wait for a lazy round, which reads any edits as it goes.
        let worker = if self.covered { self.worker.try_lock() } else { Some(self.worker.lock()) };
        if let Some(worker) = worker
            && self.work(worker, Worker::read_edits)
        {
            self.bell.ring();
        }
    }

    fn settle(&self) {
        if !self.covered {
            self.work(self.worker.lock(), Worker::write_out);
        }
    }
}
