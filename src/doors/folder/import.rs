//! Reading what a person did to the plain files, and committing it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::ensure;

use super::baseline::Baseline;
use super::baseline_writer::BaselineWriter;
use super::commit::Committer;
use super::disk::Disk;
use super::displaced::{Displaced, DisplacedFiles, OpenFiles};
use super::edit::{Deletes, Edit, Gone};
use super::plain::{DiskEntry, agrees};
use super::run::DeleteRun;
use super::scan::Scanner;
use super::unfinished::Unfinished;
use super::watch::{Changes, Watch};
use crate::os::sys::Writers;
use crate::store::{MemPath, Store};

/// Bounds the RAM of one transaction, and how long other doors wait for it.
const BATCH_BYTES: usize = 16 << 20;
const BYTES_PER_EDIT: usize = 1 << 10;

pub struct Importer {
    baseline: Arc<Baseline>,
    pub scanner: Scanner,
    pub committer: Committer,
    pub baseline_writer: BaselineWriter,
    pub unfinished: Unfinished,
    displaced: DisplacedFiles,
    /// Edits that the store did not take, and why.
    deferred: BTreeSet<MemPath>,
    refusal: Option<String>,
}

impl Importer {
    pub fn new(store: Arc<Store>, baseline: Arc<Baseline>, disk: Disk, watch: Watch) -> Self {
        Self {
            scanner: Scanner::new(disk, watch, baseline.clone()),
            committer: Committer::new(store, baseline.clone()),
            baseline_writer: BaselineWriter::new(baseline.clone()),
            baseline,
            unfinished: Unfinished::default(),
            displaced: DisplacedFiles::default(),
            deferred: BTreeSet::new(),
            refusal: None,
        }
    }

    pub fn disk(&self) -> &Arc<Disk> {
        &self.scanner.disk
    }

    /// Why some edits are not in the store.
    pub fn refusal(&self) -> Option<&str> {
        self.refusal.as_deref()
    }

    /// Returns whether there was anything to look at.
    pub fn import_changes(&mut self, mut changes: Changes) -> bool {
        if !changes.removal {
            self.committer.run.expire();
        }
        let late = changes.check_displaced && self.import_late_writes(self.open_files());
        let (any, waiting) = (!changes.paths.is_empty(), self.unfinished.paths().count());
        changes.paths.extend(self.unfinished.paths().cloned());
        self.import_or_defer(changes.paths);
        any || late || self.unfinished.paths().count() != waiting
    }

    /// When it has something to do that no event will announce.
    pub fn next_look(&self) -> Option<Instant> {
        self.committer.run.ends.into_iter().chain(self.unfinished.next_look()).min()
    }

    /// An event that tells of a close comes only where there is no survey.
    fn open_files(&self) -> OpenFiles {
        if self.scanner.watch.is_surveying() { OpenFiles::Wait } else { OpenFiles::Take }
    }

    /// Leaves `paths` for the next checkpoint.
    pub fn defer(&mut self, paths: BTreeSet<MemPath>, why: impl ToString) {
        self.refusal = Some(why.to_string());
        self.deferred.extend(paths);
    }

    /// Call before [`Importer::import_deferred`], which notes any refusal that still holds.
    pub fn forget_refusal(&mut self) {
        self.refusal = None;
    }

    /// Imports what was refused, and what no event will announce.
    pub fn import_deferred(&mut self) {
        self.import_late_writes(self.open_files());
        let mut paths = std::mem::take(&mut self.deferred);
        paths.extend(self.scanner.watch.take_open());
        self.import_or_defer(paths);
    }

    pub fn keep_displaced(&mut self, file: Displaced) {
        // A share cannot remove a file that is open, and would list it under another name.
        let kept = match self.disk().abilities.is_local || Writers::now().has(&file.file) {
            true => self.displaced.keep(file, self.open_files(), &mut self.committer),
            false => file.import_once(&mut self.committer),
        };
        if let Err(error) = kept {
            self.refusal = Some(error.to_string());
        }
    }

    /// Returns whether there were any.
    pub fn import_late_writes(&mut self, open: OpenFiles) -> bool {
        let outcome = self.displaced.import_late_writes(open, &mut self.committer);
        if let Err(error) = &outcome {
            self.refusal = Some(error.to_string());
        }
        outcome.unwrap_or(true)
    }

    /// The folder has gone. If it was removed, its files went first, and are put back.
    pub fn release_disk(&mut self) {
        self.scanner.release_disk();
        self.deferred.clear();
        self.unfinished.clear();
        let removed = self.disk().is_removed();
        let put_back = if removed { self.committer.put_back_run() } else { Ok(Vec::new()) };
        self.committer.run = DeleteRun::default();
        self.refusal = put_back.as_ref().err().map(ToString::to_string);
        // As the folder was when it left, which is the base for whatever comes back.
        for (path, entry) in put_back.unwrap_or_default() {
            self.baseline_writer.enter(&path, Some(entry.into()));
        }
    }

    fn import_or_defer(&mut self, tops: BTreeSet<MemPath>) {
        if !tops.is_empty()
            && let Err(error) = self.import(&tops)
        {
            self.defer(tops, error);
        }
    }

    /// Imports every edit at or below `tops`.
    pub fn import(&mut self, tops: &BTreeSet<MemPath>) -> anyhow::Result<()> {
        let candidates = self.scanner.scan(tops);
        self.import_paths(&candidates)
    }

    pub fn import_paths(&mut self, candidates: &BTreeSet<MemPath>) -> anyhow::Result<()> {
        // Removals are found first and committed last, so that each new file can claim one as
        // the other half of a rename.
        let mut gone = Gone::default();
        let mut present = Vec::new();
        for path in candidates {
            let known = self.baseline.sides(path).known;
            match known.filter(|_| self.disk().stat(path).is_none()) {
                Some(known) if matches!(self.disk().read(path), Ok(None)) => {
                    self.unfinished.forget(path);
                    gone.insert(path.clone(), known);
                }
                _ => present.push(path),
            }
        }
        ensure!(!self.disk().is_removed(), "the folder was removed");

        let (mut edits, mut bytes) = (Vec::new(), 0);
        for path in present {
            let base = self.baseline.sides(path).known;
            let found = self.disk().read(path).map(|found| {
                found.map(|it| DiskEntry {
                    plain: self.disk().abilities.as_meant(it.plain, base),
                    ..it
                })
            });
            match found {
                // The store would refuse the whole round for it. `status` names it.
                Ok(Some(_)) if path.is_personal() => {}
                Ok(Some(found)) if !agrees(base, Some(found.plain)) => {
                    bytes += found.bytes.len() + BYTES_PER_EDIT;
                    edits.push(Edit { path: path.clone(), base, on_disk: found });
                }
                Ok(None) => gone.extend(base.map(|base| (path.clone(), base))),
                Ok(Some(_)) => {}
                Err(error) => self.scanner.skip(path.relative(), error),
            }
            if edits.last().is_none_or(|edit| edit.path != *path) {
                self.unfinished.forget(path);
            }
            if bytes >= BATCH_BYTES {
                self.commit(std::mem::take(&mut edits), &gone, Deletes::Later)?;
                bytes = 0;
            }
        }
        self.commit(edits, &gone, Deletes::Now)?;
        gone.keys().for_each(|path| self.baseline_writer.enter(path, None));
        Ok(())
    }

    fn commit(
        &mut self,
        mut edits: Vec<Edit>,
        gone: &Gone,
        deletes: Deletes,
    ) -> anyhow::Result<()> {
        if self.scanner.watch.is_surveying() {
            self.unfinished.hold_back(&mut edits, gone, &self.scanner);
        }
        if !edits.is_empty() || !gone.is_empty() {
            self.committer.commit(&edits, gone, deletes)?;
        }
        for edit in edits {
            self.baseline_writer.enter(&edit.path, Some(edit.on_disk.plain));
        }
        Ok(())
    }
}
