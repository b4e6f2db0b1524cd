//! The order in which the folder is followed, read and written. The jobs themselves are its parts'.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::away::Presence;
use super::baseline::Baseline;
use super::checkpoint::{Checkpoint, Written};
use super::disk::Disk;
use super::displaced::OpenFiles;
use super::export::{Exporter, in_writing_order};
use super::import::Importer;
use super::problem;
use super::recovery::Recovery;
use super::unfinished::Patience;
use super::watch::Watch;
use crate::store::{Store, Time};

/// How long a write-out keeps the worker from a command that must look for edits.
const SLICE: Duration = Duration::from_millis(2);
/// Our own writes raise events too, which must not overflow the kernel's queue.
const PATHS_PER_DRAIN: usize = 256;
/// File times come from a coarser clock than ours.
const CLOCK_SLACK: Duration = Duration::from_millis(100);

pub struct Worker {
    baseline: Arc<Baseline>,
    presence: Presence,
    pub importer: Importer,
    exporter: Exporter,
}

impl Worker {
    pub fn new(
        store: &Arc<Store>,
        baseline: &Arc<Baseline>,
        disk: Disk,
        watch: Watch,
        under_mount: bool,
    ) -> Self {
        Self {
            baseline: baseline.clone(),
            presence: Presence::new(store.clone(), baseline.clone(), under_mount),
            importer: Importer::new(store.clone(), baseline.clone(), disk, watch),
            exporter: Exporter::new(store.clone(), baseline.clone()),
        }
    }

    pub fn recover(&mut self, store: &Store, last: Option<Checkpoint>) -> anyhow::Result<()> {
        let recovery = Recovery { store, baseline: &self.baseline, importer: &mut self.importer };
        recovery.run(last, &mut self.presence)?;
        self.importer.unfinished.patience = Patience::Background;
        Ok(())
    }

    /// Like [`Worker::read_edits`], with all that was saved before the call.
    pub fn read_edits_so_far(&mut self) -> bool {
        self.importer.scanner.watch.survey_now();
        let read = self.read_edits();
        if self.importer.unfinished.waits_for_quiet() {
            thread::sleep(Patience::Command.quiet());
            self.importer.unfinished.patience = Patience::Command;
            self.read_edits();
            self.importer.unfinished.patience = Patience::Background;
        }
        read
    }

    /// At a stop. What was written to a file that has lost its name is on no disk, so it cannot wait.
    pub fn read_last_edits(&mut self) {
        self.read_edits_so_far();
        self.importer.import_late_writes(OpenFiles::Take);
    }

    /// Imports what the watch has announced. Returns whether the thread has something to follow up.
    pub fn read_edits(&mut self) -> bool {
        let changes = self.importer.scanner.changes();
        let (was_here, disk) = (!self.presence.is_away(), self.importer.disk().clone());
        if !self.presence.follow(&mut self.importer, &mut self.exporter) {
            return was_here;
        }
        self.importer.import_changes(changes)
            || !Arc::ptr_eq(&disk, self.importer.disk())
            || self.importer.scanner.watch.has_open()
    }

    /// Writes out what is due. Others get the worker in between, so hold [`super::Folder::writing`].
    pub fn write_out(worker: &mut MutexGuard<'_, Self>) {
        worker.exporter.retry_unblocked();
        // Without a folder they stay behind, and are due again when it is back.
        if !worker.baseline.has_due() {
            return;
        } else if !worker.follow_or_remake() {
            worker.baseline.take_due();
            return;
        }
        let (due, baseline) = (worker.baseline.take_due(), worker.baseline.clone());
        let paths = MutexGuard::unlocked(worker, || in_writing_order(due, &baseline));
        let mut slice = Instant::now();
        for (done, path) in paths.into_iter().enumerate() {
            if slice.elapsed() > SLICE {
                MutexGuard::bump(worker);
                slice = Instant::now();
            }
            if done % PATHS_PER_DRAIN == PATHS_PER_DRAIN - 1
                && !worker.importer.scanner.watch.is_surveying()
            {
                worker.read_edits();
            }
            let Self { presence, importer, exporter, .. } = &mut **worker;
            if presence.is_away() {
                return baseline.retry();
            }
            exporter.write(path, importer);
        }
        if worker.exporter.retry_unblocked() {
            Self::write_out(worker);
        }
    }

    /// Does all that was put off, and describes the disk as that leaves it.
    pub fn catch_up(worker: &mut MutexGuard<'_, Self>) -> Checkpoint {
        let now = Time::ago(CLOCK_SLACK);
        worker.importer.forget_refusal();
        worker.importer.scanner.watch.survey_now();
        worker.read_edits();
        worker.importer.import_deferred();
        worker.exporter.start_over();
        Self::write_out(worker);
        // Takes our own events off the queue, or they would wake the thread for nothing.
        worker.importer.scanner.watch.survey_now();
        worker.read_edits();
        let Self { baseline, presence, importer, .. } = &mut **worker;
        if importer.refusal().is_none() && importer.unfinished.is_empty() && !presence.is_away() {
            importer.scanner.read_until = now;
        }
        Checkpoint::of(baseline, &importer.scanner)
    }

    /// At a stop, tries once more to get the folder back. git is asked anew whether it has a copy.
    pub fn reclaim_folder(&mut self) {
        if self.presence.is_away() {
            self.presence.set_away();
        }
        self.follow_or_remake();
    }

    fn follow_or_remake(&mut self) -> bool {
        self.presence.follow_or_remake(&mut self.importer, &mut self.exporter)
    }

    /// How far the plain files were written, if that has changed since the last call.
    pub fn take_note(&mut self) -> Option<Written> {
        let Importer { baseline_writer, scanner, .. } = &mut self.importer;
        if !baseline_writer.unnoted {
            return None;
        }
        let note = Written::of(&self.baseline, scanner)?;
        baseline_writer.unnoted = false;
        Some(note)
    }

    /// Whether something is worth trying again later.
    pub fn has_failures(&self) -> bool {
        self.importer.refusal().is_some() || !self.exporter.unwritten().is_empty()
    }

    pub fn problem(&self) -> Option<String> {
        problem::current(&self.presence, &self.importer, &self.exporter)
    }

    pub fn missing_changes(&self) -> Option<String> {
        problem::missing_changes(
            &self.baseline,
            self.importer.disk(),
            &self.presence,
            &self.exporter,
        )
    }
}
