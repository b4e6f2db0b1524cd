//! Committing what a person did. A save or an `rm -r` reaches us in several steps, so the recent
//! removals are remembered, and folded into the change that completes them.

use std::sync::Arc;

use super::baseline::Baseline;
use super::edit::{Deletes, Edit, Gone, Stage};
use super::run::{DeleteRun, Removed, Round};
use crate::store::{self, Author, OpenSaves, PUT_BACK, Removal, Store, Via};

pub struct Committer {
    store: Arc<Store>,
    baseline: Arc<Baseline>,
    saves: OpenSaves,
    pub run: DeleteRun,
    /// An edit was committed that the other doors have not been told to show.
    pub unsettled: bool,
}

impl Committer {
    pub fn new(store: Arc<Store>, baseline: Arc<Baseline>) -> Self {
        Self {
            store,
            baseline,
            saves: OpenSaves::default(),
            run: DeleteRun::default(),
            unsettled: false,
        }
    }

    pub fn commit_edit(&mut self, edit: &Edit) -> store::Result<()> {
        self.commit(std::slice::from_ref(edit), &Gone::new(), Deletes::Later)
    }

    pub fn commit(&mut self, edits: &[Edit], gone: &Gone, deletes: Deletes) -> store::Result<()> {
        let done = self.store.writer().transact(&Author::user(Via::Folder), "save", |txn| {
            let (baseline, saves, run) = (&*self.baseline, &self.saves, &self.run);
            let mut stage =
                Stage { txn, baseline, saves, run, removed: Vec::new(), folded: Vec::new() };
            stage.stage(edits, gone, deletes)?;
            let Stage { txn, removed, folded, .. } = stage;
            folded.iter().for_each(|earlier| txn.fold(*earlier));
            store::Result::Ok((txn.touched().count() == removed.len(), removed, folded))
        })?;
        let (Some(change), (only_removes, removed, folded)) = (done.change, done.value) else {
            return Ok(());
        };
        self.unsettled = true;
        self.saves.refold(&folded, change);
        for (path, entry) in removed.iter().filter(|(_, it)| it.file().is_some() && !it.scratch) {
            self.saves.note_removed(path, Removal { change: Some(change), pinned: entry.pinned });
        }
        self.run.add(Round { change, removed, only_removes }, &folded);
        Ok(())
    }

    /// Reverses the run, which has turned out to remove the whole folder. Returns what is back.
    pub fn put_back_run(&mut self) -> store::Result<Removed> {
        let removed = self.run.removed();
        if removed.is_empty() {
            return Ok(Vec::new());
        }
        let done = self.store.writer().transact(&Author::user(Via::Folder), PUT_BACK, |txn| {
            let mut back = Vec::new();
            for (path, entry) in &removed {
                back.extend(txn.put_back(path, *entry)?.map(|entry| (path.clone(), entry)));
            }
            self.run.foldable().for_each(|change| txn.fold(change));
            store::Result::Ok(back)
        })?;
        self.unsettled = true;
        self.saves = OpenSaves::default();
        Ok(done.value)
    }
}
