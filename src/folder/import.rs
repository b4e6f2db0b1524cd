//! Reading what a person did to the plain files, and committing it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::ensure;

use super::edit::{Edit, Gone, Removal, SAME_SAVE, Stage};
use super::plain::agrees;
use super::run::Round;
use super::worker::Worker;
use crate::store::{self, Author, MemPath, Via};

/// Bounds the RAM of one transaction, and how long other doors wait for it.
const BATCH_BYTES: usize = 16 << 20;
const BYTES_PER_EDIT: usize = 1 << 10;

impl Worker {
    /// Imports what inotify has announced. Returns whether the thread has something to follow up.
    pub fn read_edits(&mut self) -> bool {
        let changes = self.watch.changes(&self.disk);
        let (was_here, disk) = (self.away.is_none(), self.disk.clone());
        if !self.follow_folder() {
            return was_here;
        } else if !changes.removal {
            self.run.expire();
        }
        let late = changes.temporary && self.read_displaced();
        let any = !changes.paths.is_empty();
        if any {
            self.import_or_defer(changes.paths);
        }
        any || late || !Arc::ptr_eq(&disk, &self.disk) || self.watch.has_open()
    }

    pub fn import_or_defer(&mut self, tops: BTreeSet<MemPath>) {
        if let Err(error) = self.import(&tops) {
            self.refusal = Some(error.to_string());
            self.unread.extend(tops);
        }
    }

    /// Imports every edit at or below `tops`.
    pub fn import(&mut self, tops: &BTreeSet<MemPath>) -> anyhow::Result<()> {
        let suspects = self.survey(tops);
        self.import_paths(&suspects)
    }

    pub fn import_paths(&mut self, suspects: &BTreeSet<MemPath>) -> anyhow::Result<()> {
        // Removals are found first and committed last, so that each new file can claim one as
        // the other half of a rename.
        let mut gone = Gone::default();
        let mut present = Vec::new();
        for path in suspects {
            let known = self.ledger.sides(path).known;
            match known.filter(|_| self.disk.stat(path).is_none()) {
                Some(known) if matches!(self.disk.read(path), Ok(None)) => gone.insert(path, known),
                _ => present.push(path),
            }
        }
        ensure!(!self.disk.is_removed(), "the folder was removed");

        let (mut edits, mut bytes) = (Vec::new(), 0);
        for path in present {
            let base = self.ledger.sides(path).known;
            match self.disk.read(path) {
                Ok(Some(found)) if !agrees(base, Some(found.plain)) => {
                    bytes += found.bytes.len() + BYTES_PER_EDIT;
                    edits.push(Edit { path: path.clone(), base, found });
                }
                Ok(None) => base.into_iter().for_each(|base| gone.insert(path, base)),
                Ok(Some(_)) => {}
                Err(error) => self.skip(path.relative(), error),
            }
            if bytes >= BATCH_BYTES {
                self.commit(|stage| edits.iter().try_for_each(|edit| stage.edit(edit, &gone)))?;
                edits.drain(..).for_each(|edit| self.record(&edit.path, Some(edit.found.plain)));
                bytes = 0;
            }
        }
        if !edits.is_empty() || !gone.paths.is_empty() {
            self.commit(|stage| {
                edits.iter().try_for_each(|edit| stage.edit(edit, &gone))?;
                stage.remove(&gone)
            })?;
        }
        edits.iter().for_each(|edit| self.record(&edit.path, Some(edit.found.plain)));
        gone.paths.keys().for_each(|path| self.record(path, None));
        Ok(())
    }

    pub fn commit(
        &mut self,
        work: impl Fn(&mut Stage<'_, '_>) -> store::Result<()>,
    ) -> store::Result<()> {
        self.removals.retain(|_, removal| removal.time.elapsed() < SAME_SAVE);
        let done = self.store.transact(&Author::user(Via::Folder), "save", |txn| {
            let (recent, run) = (&self.removals, &self.run);
            let mut stage = Stage { txn, recent, run, removed: Vec::new(), folded: Vec::new() };
            work(&mut stage)?;
            let Stage { txn, removed, folded, .. } = stage;
            folded.iter().for_each(|earlier| txn.fold(*earlier));
            store::Result::Ok((txn.touched().count() == removed.len(), removed, folded))
        })?;
        let (Some(change), (only_removes, removed, folded)) = (done.change, done.value) else {
            return Ok(());
        };
        self.imported = true;
        for removal in self.removals.values_mut().filter(|it| folded.contains(&it.change)) {
            removal.change = change;
        }
        let time = Instant::now();
        for (path, entry) in removed.iter().filter(|(_, it)| it.file().is_some() && !it.scratch) {
            self.removals.insert(path.clone(), Removal { change, time, pinned: entry.pinned });
        }
        self.run.add(Round { change, removed, only_removes }, &folded);
        Ok(())
    }
}
