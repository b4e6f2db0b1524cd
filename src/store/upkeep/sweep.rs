//! Removing the contents, and the parts, that are neither live nor in the history.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::journal;
use crate::os::sys::return_free_memory;
use crate::store::history::dropped_scratch;
use crate::store::{BlobId, ChangeNo, Content, Error, Record, Result, Step, Store, Time, Tree};

const NOTE: &str = "swept@";
/// A program may be about to open a scratch file that was just replaced.
pub const SCRATCH_GRACE: Duration = Duration::from_secs(60);
const MAX_GARBAGE: u64 = 16 << 20;

/// The order of the fields is part of the store's format.
#[derive(Default, Serialize, Deserialize)]
struct Swept {
    floor: ChangeNo,
    /// How much is gone of the scratch that the records after `floor` have dropped.
    scratch: u64,
}

#[derive(Default)]
pub struct Sweeper {
    /// When the last sweep ended. Held during one, so that what it has marked stays there.
    last: Mutex<Option<Instant>>,
}

/// The ids that must stay.
struct Marks<'a> {
    store: &'a Store,
    ids: HashSet<BlobId>,
    /// The contents that a writer may give other parts than those that were marked.
    unsettled: Vec<Content>,
    /// Saving a damaged text again can bring back any of its parts, so the marks must be made anew.
    has_met_damage: bool,
}

impl<'a> Marks<'a> {
    /// Those of the history after `floor`, and of `tree`. Scratch counts if it is `recent`.
    fn of(store: &'a Store, tree: &Tree, recent: Time) -> Result<(Self, Swept)> {
        let mut marks =
            Self { store, ids: HashSet::new(), unsettled: Vec::new(), has_met_damage: false };
        let mut swept = Swept { floor: store.typed_journal.floor()?, scratch: 0 };
        store.typed_journal.scan(swept.floor, |record| {
            swept.scratch += if record.time > recent { 0 } else { dropped_scratch(&record) };
            marks.add_record(&record, record.time > recent)
        })?;
        marks.add(tree.contents())?;
        Ok((marks, swept))
    }

    fn add(&mut self, contents: impl IntoIterator<Item = Content>) -> Result<()> {
        for content in contents {
            match self.store.contents.mark(content, &mut self.ids) {
                Ok(true) => {}
                Ok(false) => self.unsettled.push(content),
                Err(Error::Journal(journal::Error::Damaged(_))) => self.has_met_damage = true,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn add_record(&mut self, record: &Record, with_scratch: bool) -> Result<()> {
        let entries = record.steps.iter().flat_map(Step::entries);
        let scratch = entries.filter(|it| with_scratch && it.scratch).filter_map(|it| it.content());
        self.add(record.kept_contents().chain(scratch))
    }

    /// Adds what has been written since `change`. Nobody else may write meanwhile.
    fn catch_up(&mut self, change: ChangeNo) -> Result<()> {
        let store = self.store;
        let unsettled = std::mem::take(&mut self.unsettled);
        unsettled.iter().for_each(|content| _ = self.ids.remove(&content.id));
        self.add(unsettled.into_iter().chain(store.contents.all_held()))?;
        store.typed_journal.scan(change, |record| self.add_record(&record, true)).map(drop)
    }
}

impl Sweeper {
    /// Sweeps if much scratch has piled up. If some has to wait, returns how long.
    pub fn sweep_if_due(&self, store: &Store) -> Result<Option<Duration>> {
        let is_due = || -> Result<bool> {
            let summary = store.index.current(&store.typed_journal)?.summary;
            let swept =
                store.typed_journal.note::<Swept>(NOTE)?.filter(|it| it.floor == summary.floor);
            Ok(summary.dropped_scratch > swept.unwrap_or_default().scratch + MAX_GARBAGE)
        };
        let has_rested = self.last.lock().is_none_or(|last| last.elapsed() >= SCRATCH_GRACE);
        if has_rested && is_due()? {
            self.sweep(store, SCRATCH_GRACE)?;
        }
        let since = self.last.lock().map_or(Duration::ZERO, |last| last.elapsed());
        Ok(is_due()?.then(|| SCRATCH_GRACE.saturating_sub(since)))
    }

    /// Spares the scratch that was dropped within `grace`.
    pub fn sweep(&self, store: &Store, grace: Duration) -> Result<()> {
        let mut last = self.last.lock();
        let swept = sweep(store, Time::ago(grace));
        *last = Some(Instant::now());
        return_free_memory();
        store.set_note(NOTE, &swept?)
    }
}

fn sweep(store: &Store, recent: Time) -> Result<Swept> {
    // Most of the reading is done before writers have to wait.
    let tree = store.tree();
    let (mut marks, swept) = Marks::of(store, &tree, recent)?;
    let mut writer = store.writer();
    loop {
        writer.take_turn()?;
        // Records that were written anew name other contents.
        if marks.has_met_damage || store.typed_journal.oldest_start()? >= tree.head() {
            (marks, _) = Marks::of(store, &tree, recent)?;
        }
        marks.catch_up(tree.head())?;
        match store.journal.retain_blobs(store.tree().head(), &marks.ids) {
            Err(journal::Error::Stale) => {}
            retained => return Ok(retained.map(|()| swept)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::journal::Key;
    use crate::store::Author;
    use crate::store::tests::{change, journal, noise, open, path, wait_until};

    /// Has `spoil` replace a large content, and saves that again after a sweep has marked it.
    fn saved_again_during_a_sweep(spoil: fn(&[u8]) -> Option<Vec<u8>>) {
        let (journal, bytes) = (journal(), noise(100_000));
        let (store, content) = (open(&journal), Content::of(&bytes));
        change(&store, |txn| txn.write(&path("a"), &*bytes).map(drop));
        journal.retain_blobs(ChangeNo(1), &HashSet::new()).unwrap();
        journal.write(vec![(Key::Blob(content.id), spoil(&bytes))]).unwrap();
        thread::scope(|scope| {
            let mut writer = store.writer();
            scope.spawn(|| sweep(&store, Time::now()).unwrap());
            wait_until(|| store.queue.waiting() == 1);
            // As a repack does it, with no step that names the content.
            let saved = writer.transact(&Author::memmount(), "repack", |txn| {
                txn.staged.repacks = true;
                txn.add_content(&path("a"), &*bytes)
            });
            saved.unwrap();
        });
        assert_eq!(store.contents.read_uncached(content).unwrap(), bytes);
    }

    #[test]
    fn a_whole_content_that_is_repacked_meanwhile_keeps_its_parts() {
        saved_again_during_a_sweep(|bytes| Some(bytes.to_vec()));
    }

    #[test]
    fn so_does_one_that_was_redacted() {
        saved_again_during_a_sweep(|_| Some(Vec::new()));
    }

    #[test]
    fn so_does_one_that_was_damaged() {
        saved_again_during_a_sweep(|_| None);
    }
}
