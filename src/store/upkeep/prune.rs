//! Dropping the oldest records. That is a record itself, so that every host forgets them.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::snapshot;
use crate::journal::Key;
use crate::store::history::{Fingerprints, Weigher};
use crate::store::record::Erasure;
use crate::store::typed_journal::{FLOOR, note_write};
use crate::store::{Author, ChangeNo, Result, Store, Time, Txn};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// So that an agent cannot flush its tracks by writing a lot.
const NEVER_PRUNED: Duration = DAY.saturating_mul(7);
const RETRY_DELAY: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Pruner {
    /// When it last read the old records and found that too few could go.
    last_skipped: Mutex<Option<Instant>>,
}

impl Pruner {
    /// Drops the oldest records while the history is over its budget, and says whether any went.
    pub fn prune(&self, store: &Store) -> Result<bool> {
        let Some(floor) = self.new_floor(store)? else { return Ok(false) };
        let author = Author::memmount();
        store.transact(&author, "prune", |txn| stage(store, txn, floor)).map(|_| true)
    }

    fn new_floor(&self, store: &Store) -> Result<Option<ChangeNo>> {
        let summary = store.index.current(&store.typed_journal)?.summary;
        let budget = i64::try_from(store.options.history_budget).unwrap_or(i64::MAX);
        let mut last_skipped = self.last_skipped.lock();
        if summary.bytes <= budget || last_skipped.is_some_and(|at| at.elapsed() < RETRY_DELAY) {
            return Ok(None);
        }
        // To well under the budget, so that the next change does not prune again.
        let (mut left, goal) = (summary.bytes, budget - budget / 10);
        let (mut floor, mut weigher, mut oldest) = (summary.floor, Weigher::default(), None);
        while left > goal
            && floor < summary.head
            && let record = store.typed_journal.record(floor.next())?
            && record.time < Time::ago(NEVER_PRUNED)
        {
            (floor, left) = (record.change, left - weigher.weigh(&record));
            oldest.get_or_insert(record.time);
        }
        let Some(oldest) = oldest else { return Ok(None) };
        // While young records keep it over, wait until a day's worth can go at once.
        let is_worth_it = left <= goal || oldest < Time::ago(NEVER_PRUNED + DAY);
        *last_skipped = (!is_worth_it).then(Instant::now);
        Ok(is_worth_it.then_some(floor))
    }
}

fn stage(store: &Store, txn: &mut Txn<'_>, floor: ChangeNo) -> Result<()> {
    let (tree, old) = (txn.base(), store.typed_journal.floor()?);
    if old >= floor {
        return Ok(());
    }
    let to_remove = (old.0 + 1..=floor.0).map(ChangeNo);
    let mut texts: Fingerprints = store.typed_journal.note(Fingerprints::NOTE)?.unwrap_or_default();
    for change in to_remove.clone() {
        texts.add(&store.typed_journal.record(change)?);
    }
    let notes = [note_write(FLOOR, &floor)?, note_write(Fingerprints::NOTE, &texts)?];
    let records = to_remove.map(|change| (Key::Record(change), None));
    txn.staged.writes = records.chain(snapshot::writes(&tree)?).chain(notes).collect();
    txn.staged.erases = Some(Erasure::Prune);
    Ok(())
}
