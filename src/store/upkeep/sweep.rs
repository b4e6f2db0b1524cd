//! Removing the contents, and the parts, that are neither live nor in the history.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::journal;
use crate::store::history::dropped_scratch;
use crate::store::{
    BlobId, ChangeNo, Content, Error, MemPath, Record, Result, Step, Store, Time, View,
};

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
}

impl Marks<'_> {
    fn add(&mut self, contents: impl IntoIterator<Item = Content>) -> Result<()> {
        contents.into_iter().try_for_each(|it| match self.store.contents.mark(it, &mut self.ids) {
            // Whatever is below such a list can never be read again.
            Err(Error::Redacted | Error::Journal(journal::Error::Damaged(_))) => Ok(()),
            marked => marked,
        })
    }

    fn add_record(&mut self, record: &Record, with_scratch: bool) -> Result<()> {
        let entries = record.steps.iter().flat_map(Step::entries);
        self.add(entries.filter(|it| with_scratch || !it.scratch).filter_map(|it| it.content()))
    }

    fn add_live(&mut self) -> Result<()> {
        let live = self.store.tree().walk(&MemPath::root());
        self.add(live.iter().filter_map(|(_, entry)| entry.content()))?;
        self.add(self.store.contents.all_held())
    }
}

impl Sweeper {
    /// Sweeps if much scratch has piled up. If some has to wait, returns how long.
    pub fn sweep_if_due(&self, store: &Store) -> Result<Option<Duration>> {
        let is_due = || -> Result<bool> {
            let summary = store.index.current(&store.shelf)?.summary;
            let swept = store.shelf.note::<Swept>(NOTE)?.filter(|it| it.floor == summary.floor);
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
        store.set_note(NOTE, &swept?)
    }
}

fn sweep(store: &Store, recent: Time) -> Result<Swept> {
    let mut marks = Marks { store, ids: HashSet::new() };
    let mut swept = Swept { floor: store.shelf.floor()?, scratch: 0 };
    // Most of the reading is done before writers have to wait.
    let mut marked = store.shelf.scan(swept.floor, |record| {
        swept.scratch += if record.time > recent { 0 } else { dropped_scratch(&record) };
        marks.add_record(&record, record.time > recent)
    })?;
    marks.add_live()?;
    let mut writer = store.writer();
    loop {
        writer.take_turn()?;
        marked = store.shelf.scan(marked, |record| {
            // One that was redacted when it was marked may have been written again.
            let contents = record.steps.iter().filter_map(|step| step.after?.content());
            contents.for_each(|content| _ = marks.ids.remove(&content.id));
            marks.add_record(&record, true)
        })?;
        marks.add(store.contents.all_held())?;
        match store.journal.retain_blobs(store.tree().head(), &marks.ids) {
            Err(journal::Error::Stale) => {}
            retained => return Ok(retained.map(|()| swept)?),
        }
    }
}
