//! Removing things for good: redaction, pruning, and contents that nothing refers to.
//!
//! Redaction and pruning are records themselves, so that every host forgets what they erase.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::past;
use crate::journal::{self, Key};
use crate::store::codec::note_write;
use crate::store::record::Erasure;
use crate::store::snapshot;
use crate::store::{
    Author, BlobId, ChangeNo, Commit, Content, Entry, Error, MemPath, Result, Step, Store, Time,
    Via, View, step_at,
};

const FLOOR: &str = "floor";
pub const SWEPT: &str = "swept";
/// So that an agent cannot flush its tracks by writing a lot.
const NEVER_PRUNED: Duration = Duration::from_secs(7 * 24 * 3600);
/// A program may be about to open a scratch file that was just replaced.
const SCRATCH_GRACE: Duration = Duration::from_secs(60);
const MAX_GARBAGE: u64 = 16 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Redaction {
    pub erased: usize,
    /// The live files whose present text is one of the versions, or that are an editor's copy.
    pub still_held: Vec<MemPath>,
}

fn entries(step: &Step) -> impl Iterator<Item = Entry> + use<> {
    [step.before, step.after].into_iter().flatten()
}

impl Store {
    /// Changes up to this one were pruned.
    pub(in crate::store) fn floor(&self) -> Result<ChangeNo> {
        Ok(self.note(FLOOR)?.unwrap_or_default())
    }

    /// Every content that `path` has had, also under earlier names and half way through a save.
    fn contents_of(&self, path: &MemPath) -> Result<HashSet<Content>> {
        let mut contents = HashSet::new();
        self.trace(path, |save, concerned| {
            let concerned: HashSet<&MemPath> = concerned.iter().map(|step| &step.path).collect();
            let temporary =
                |step: &Step| step_at(&save.record.steps, step.path.relative()).is_none();
            let steps =
                self.records_of_save(save.change)?.into_iter().flat_map(|it| it.record.steps);
            let steps = steps.filter(|step| concerned.contains(&step.path) || temporary(step));
            contents.extend(steps.flat_map(|step| entries(&step)).filter_map(|it| it.content()));
            Ok(true)
        })?;
        // A save that ended where it began is no version, and so is not traced.
        let touching = self.index()?.touching(path);
        for change in touching {
            let steps = self.commit_at(change)?.record.steps;
            let steps = steps.iter().filter(|step| step.path.is_within(path));
            contents.extend(steps.flat_map(entries).filter_map(|entry| entry.content()));
        }
        Ok(contents)
    }

    /// Erases the past versions of `path`, wherever the history refers to them.
    pub fn redact(&self, author: &Author, path: &MemPath) -> Result<Redaction> {
        let done = self.transact(author, "redact", |txn| {
            let mut doomed = self.contents_of(path)?;
            if doomed.is_empty() && txn.get(path).is_none() {
                return Err(Error::NotFound(path.clone()));
            }
            doomed.retain(|content| content.size > 0);
            let live = txn.base().walk(&MemPath::root());
            let holds = |(other, entry): &&(MemPath, Entry)| {
                let beside =
                    other.split().0 == path.split().0 && other.name().contains(path.name());
                let copy = beside && entry.scratch && !path.is_root();
                entry
                    .content()
                    .is_some_and(|it| doomed.contains(&it) || copy || other.is_within(path))
            };
            let still_held = live.iter().filter(holds).map(|(path, _)| path.clone()).collect();
            live.iter()
                .filter_map(|(_, entry)| entry.content())
                .for_each(|it| _ = doomed.remove(&it));
            txn.staged.erases = Some(Erasure::Redact(path.clone()));
            txn.staged.writes =
                doomed.iter().map(|it| (Key::Blob(it.id), Some(Vec::new()))).collect();
            Ok(Redaction { erased: doomed.len(), still_held })
        })?;
        // Swap files and backups that are gone have no history, but their bytes are still there.
        self.sweep(Duration::ZERO)?;
        self.journal.scrub()?;
        Ok(done.value)
    }

    /// Drops the oldest changes while the history is over `budget`, and unused contents.
    pub(in crate::store) fn prune(&self, budget: u64) -> Result<()> {
        let (floor, garbage) = {
            let index = self.index()?;
            (index.floor_for(budget, Time::ago(NEVER_PRUNED)), index.garbage)
        };
        if let Some(floor) = floor {
            self.transact(&Author::new("memmount", Via::Cli), "prune", |txn| {
                let old = self.index()?.floor;
                if old < floor {
                    let records = (old.0 + 1..=floor.0).map(|it| (Key::Change(ChangeNo(it)), None));
                    let notes =
                        [note_write(FLOOR, &floor)?, note_write(past::NOTE, &*self.past()?)?];
                    txn.staged.writes =
                        records.chain(snapshot::writes(txn.base())?).chain(notes).collect();
                    txn.staged.erases = Some(Erasure::Prune);
                }
                Ok::<_, Error>(())
            })?;
        }
        if floor.is_some() || garbage > MAX_GARBAGE {
            self.sweep(SCRATCH_GRACE)?;
        }
        Ok(())
    }

    /// Removes the contents that are neither live nor in the history.
    fn sweep(&self, grace: Duration) -> Result<()> {
        let (mut keep, recent) = (HashSet::<BlobId>::new(), Time::ago(grace));
        let mut mark = |Commit { record, .. }| {
            let kept = |entry: &Entry| !entry.scratch || record.time > recent;
            let entries = record.steps.iter().flat_map(entries).filter(kept);
            keep.extend(entries.filter_map(|entry| Some(entry.content()?.id)));
            Ok(())
        };
        // Most of the reading is done before writers have to wait.
        let floor = self.index()?.floor;
        let marked = self.scan(floor, &mut mark)?;
        let _writer = self.writer.lock();
        loop {
            let _turn = self.take_turn()?;
            let head = self.tree().head();
            self.scan(marked, |Commit { record, .. }| {
                keep.extend(
                    record.steps.iter().flat_map(entries).filter_map(|it| Some(it.content()?.id)),
                );
                Ok(())
            })?;
            let live = self.tree().walk(&MemPath::root());
            keep.extend(live.iter().filter_map(|(_, entry)| Some(entry.content()?.id)));
            match self.journal.retain_blobs(head, &keep) {
                Err(journal::Error::Stale) => continue,
                result => result?,
            }
            self.index()?.garbage = 0;
            return self.set_note(SWEPT, &head);
        }
    }
}
