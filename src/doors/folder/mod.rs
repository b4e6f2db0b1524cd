//! The door that keeps the disk backend's plain files in step with the store, both ways.
//!
//! The [`Baseline`] knows what the disk was last seen to hold. Where the disk differs from that, a
//! person has edited it, and the edit is imported. Where the tree differs from it, the tree is
//! written out. One [`Worker`] does both, so it never takes its own writes for edits.
//!
//! The worker has three parts. `Presence` (in `away`) follows the folder as it goes and comes.
//! `Exporter` writes. `Importer` reads: its `Scanner` finds the paths, its `Committer` makes the
//! changes, its `BaselineWriter` keeps the baseline, and `Unfinished` has the files that it waits
//! for. `Recovery` runs once, at the start.

mod abilities;
mod away;
mod background;
mod baseline;
mod baseline_writer;
mod checkpoint;
mod commit;
mod disk;
mod displaced;
mod edit;
mod export;
mod import;
mod lag;
mod listed_names;
mod plain;
mod problem;
mod recovery;
mod remove;
mod replace;
mod run;
mod scan;
mod start;
#[cfg(test)]
mod tests;
mod unfinished;
mod watch;
mod worker;

use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::Context;
use parking_lot::{Mutex, MutexGuard};

use crate::os::watch::Waker;
use crate::store::{Awaited, Committed, Store, Subscriber};
use baseline::Baseline;
use checkpoint::Checkpoint;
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
    under_mount: bool,
    /// Held for a whole write-out, so that a second caller returns only once the first is done.
    writing: Mutex<()>,
    /// Taken after `writing`, and before any of the store's locks.
    worker: Mutex<Worker>,
    baseline: Arc<Baseline>,
    /// A copy of the worker's, so that `status` does not wait for a long round.
    problem: Mutex<Option<String>>,
    waker: Waker,
    thread: Mutex<Option<JoinHandle<()>>>,
}

impl Folder {
    /// Adopts or reconciles the plain files in `dir`, and keeps them in step from then on.
    /// `under_mount` says that the mount is about to be put over `dir`.
    pub fn open(
        store: &Arc<Store>,
        dir: &Path,
        under_mount: bool,
        missing: Missing,
    ) -> anyhow::Result<Arc<Self>> {
        let last = Checkpoint::load(store)?;
        let disk = start::open_disk(dir, last.as_ref(), under_mount, missing)?;
        let no_commit_meanwhile = store.writer();
        let baseline = Arc::new(Baseline::new(store.tree()));
        let watch = Watch::new();
        let folder = Arc::new(Self {
            store: store.clone(),
            under_mount,
            waker: Waker::new(watch.watcher()),
            writing: Mutex::default(),
            worker: Mutex::new(Worker::new(store, &baseline, disk, watch, under_mount)),
            baseline,
            problem: Mutex::default(),
            thread: Mutex::default(),
        });
        let mut worker = folder.worker.lock();
        store.subscribers.add(&folder);
        drop(no_commit_meanwhile);
        worker.recover(store, last)?;
        drop(worker);
        if folder.checkpoint().is_err() {
            // A full disk must not keep the memories from being read. The thread tries again.
            folder.waker.wake();
        }
        let background = folder.clone();
        let thread = thread::Builder::new().name("folder".into()).spawn(move || background.run());
        *folder.thread.lock() = Some(thread.context("cannot start a thread")?);
        Ok(folder)
    }

    /// Reads the last edits, writes everything out and syncs it. Call before the store closes.
    /// What cannot be written now is written at the next start.
    pub fn stop(&self) -> anyhow::Result<()> {
        self.waker.stop();
        if let Some(thread) = self.thread.lock().take() {
            thread.thread().unpark();
            _ = thread.join();
        }
        self.write(|worker| {
            worker.reclaim_folder();
            worker.read_last_edits();
        });
        let mut synced = self.checkpoint();
        if self.baseline.has_due() {
            // An edit that it read last was merged.
            synced = self.checkpoint();
        }
        self.worker.lock().importer.disk().unlock();
        synced.context("the plain files were not synced; the next start mends them")
    }

    /// After [`Folder::stop`], fails if there are changes that it could not write out.
    pub fn check_complete(&self) -> Result<(), Incomplete> {
        self.worker.lock().missing_changes().map_or(Ok(()), |what| Err(Incomplete(what)))
    }

    /// Why the plain files and the store differ, if they do for more than a moment.
    pub fn problem(&self) -> Option<String> {
        self.problem.lock().clone()
    }

    /// Runs a job that may write the plain files.
    fn write<T>(&self, job: impl FnOnce(&mut MutexGuard<'_, Worker>) -> T) -> T {
        let _writing = self.writing.lock();
        let mut worker = self.worker.lock();
        let value = job(&mut worker);
        *self.problem.lock() = worker.problem();
        if !self.under_mount {
            self.note_written(worker);
        }
        value
    }

    /// Notes how far the plain files were written, without a sync.
    fn note_written(&self, mut worker: MutexGuard<'_, Worker>) {
        let note = worker.take_note();
        // The journal may be busy with a large change, and no read may wait for that.
        drop(worker);
        if note.is_some_and(|note| note.save(&self.store).is_err()) {
            self.worker.lock().importer.baseline_writer.unnoted = true;
        }
    }

    /// Writes everything out, also under the mount, and syncs it.
    pub fn checkpoint(&self) -> anyhow::Result<()> {
        let (checkpoint, disk, unsynced) = self.write(|worker| {
            let checkpoint = Worker::catch_up(worker);
            let importer = &mut worker.importer;
            if importer.scanner.watch.has_open() || self.baseline.has_due() {
                self.waker.wake();
            }
            (
                checkpoint,
                importer.disk().clone(),
                std::mem::take(&mut importer.baseline_writer.unsynced),
            )
        });
        // Without the worker, so that no command waits for the sync.
        if let Err(error) = disk.sync(&unsynced) {
            log::warn!("the plain files were not synced: {error}");
            self.worker.lock().importer.baseline_writer.unsynced.extend(unsynced);
            return Err(error.into());
        }
        Ok(checkpoint.save(&self.store)?)
    }
}

impl Subscriber for Folder {
    fn committed(&self, committed: &Committed) {
        if self.baseline.committed(committed) {
            self.waker.wake();
        }
    }

    fn refresh(&self, _: Awaited<'_>) {
        // Under the mount, a command does not wait for a write-out, which reads any edits itself.
        let worker =
            if self.under_mount { self.worker.try_lock() } else { Some(self.worker.lock()) };
        let Some(mut worker) = worker else { return };
        let read = worker.read_edits_so_far();
        *self.problem.lock() = worker.problem();
        if read {
            self.waker.wake();
            if !self.under_mount {
                self.note_written(worker);
            }
        }
    }

    fn settle(&self) {
        if !self.under_mount {
            self.write(Worker::write_out);
        }
    }

    fn settles_slowly(&self) -> bool {
        !self.under_mount
    }
}
