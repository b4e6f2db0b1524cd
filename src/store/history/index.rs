//! Which records concern which paths, and what they weigh together. It follows from the records,
//! so it is brought up to date off the way of a commit, and made anew after a pruning.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::fingerprints::{fingerprint, new_texts};
use super::postings::{self, Postings};
use super::recent::{IndexKey, RecentReads};
use super::weight::{Weigher, dropped_scratch};
use crate::journal::Key;
use crate::store::record::Erasure;
use crate::store::typed_journal::{TypedJournal, note_write};
use crate::store::{ChangeNo, Content, MemPath, Record, Result};

const NOTE: &str = "index@";

/// What the index is asked. The order of the variants is part of the store's format.
#[derive(Serialize)]
pub enum Topic<'a> {
    /// The records that changed this path, or anything below it.
    Touched(&'a MemPath),
    RenamedAway(&'a MemPath),
    /// The records that gave this path this text.
    Text(&'a MemPath, Content),
}

/// The order of the fields is part of the store's format.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Summary {
    pub(super) key: IndexKey,
    /// It is of the records after this one.
    pub floor: ChangeNo,
    pub head: ChangeNo,
    /// About what pruning all of them would free.
    pub bytes: i64,
    /// The bytes of all the scratch files that they replace or remove.
    pub dropped_scratch: u64,
}

/// The index as of one change.
#[derive(Clone)]
pub struct IndexState {
    pub summary: Summary,
    pub postings: Postings,
}

#[derive(Default)]
pub struct Index {
    /// Held for a whole save, before `state`.
    saving: Mutex<()>,
    state: Mutex<Option<IndexState>>,
    pub recent: RecentReads,
}

impl Summary {
    pub fn hash(&self, topic: &Topic<'_>) -> u64 {
        fingerprint(self.key, topic)
    }
}

pub fn is_index_note(name: &str) -> bool {
    name == NOTE || name.starts_with(postings::PREFIX)
}

impl IndexState {
    /// What was saved last, if that is of the records after `floor`.
    fn load(typed_journal: &TypedJournal, floor: ChangeNo) -> Self {
        let saved = typed_journal.note::<(Summary, u64)>(NOTE).ok().flatten();
        match saved.filter(|(summary, _)| summary.floor == floor) {
            Some((summary, segments)) => Self { summary, postings: Postings::saved(segments) },
            None => Self::empty(floor),
        }
    }

    fn empty(floor: ChangeNo) -> Self {
        let key = fastrand::u128(..);
        let summary = Summary { key, floor, head: floor, bytes: 0, dropped_scratch: 0 };
        Self { summary, postings: Postings::saved(0) }
    }

    /// Says whether it met a record that wrote earlier ones anew.
    fn catch_up(&mut self, typed_journal: &TypedJournal) -> Result<bool> {
        let (mut weigher, mut is_outdated) = (Weigher::default(), false);
        typed_journal.scan(self.summary.head, |record| {
            is_outdated |= record.erases == Some(Erasure::Text);
            self.add(&record, &mut weigher);
            Ok(())
        })?;
        Ok(is_outdated)
    }

    fn add(&mut self, record: &Record, weigher: &mut Weigher) {
        let Self { summary, postings } = self;
        let mut post = |topic: Topic<'_>| postings.add(summary.hash(&topic), record.change);
        let versions = record.steps.iter().filter(|step| step.is_version() || step.from.is_some());
        let paths = versions.map(|step| &step.path).chain(record.reviews.iter().map(|it| &it.path));
        let touched: HashSet<MemPath> = paths.flat_map(MemPath::ancestors).collect();
        touched.iter().map(Topic::Touched).for_each(&mut post);
        record.steps.iter().flat_map(|step| &step.from).map(Topic::RenamedAway).for_each(&mut post);
        new_texts(record).for_each(|(path, content)| post(Topic::Text(path, content)));
        record.folds.iter().for_each(|earlier| postings.add_fold(*earlier, record.change));
        summary.bytes += weigher.weigh(record);
        summary.dropped_scratch += dropped_scratch(record);
        summary.head = record.change;
    }

    fn save(&self, typed_journal: &TypedJournal) -> Result<()> {
        let (mut writes, segments) = (Vec::new(), self.postings.segments + 1);
        if segments == 1 {
            let outdated =
                typed_journal.note_names()?.into_iter().filter(|name| is_index_note(name));
            writes.extend(outdated.map(|name| (Key::Note(name), None)));
        }
        writes.extend(self.postings.segment()?);
        writes.push(note_write(NOTE, &(self.summary, segments))?);
        typed_journal.write(writes)
    }
}

impl Index {
    /// The index, brought up to date.
    pub fn current(&self, typed_journal: &TypedJournal) -> Result<IndexState> {
        let (mut slot, floor) = (self.state.lock(), typed_journal.floor()?);
        slot.take_if(|index| index.summary.floor != floor);
        let index = slot.get_or_insert_with(|| IndexState::load(typed_journal, floor));
        let is_new = index.summary.head == floor;
        if index.catch_up(typed_journal)? && !is_new {
            *index = IndexState::empty(floor);
            index.catch_up(typed_journal)?;
        }
        Ok(index.clone())
    }

    /// Moves what is in RAM into notes, if that is enough, and says so. No query
    /// waits for the write, and on a full disk the history can still be read.
    pub fn save(&self, typed_journal: &TypedJournal) -> Result<bool> {
        let (_saving, saved) = (self.saving.lock(), self.current(typed_journal)?);
        if !saved.postings.fills_a_segment() {
            return Ok(false);
        }
        saved.save(typed_journal)?;
        let is_same = |it: &&mut IndexState| {
            (it.summary.key, it.postings.segments) == (saved.summary.key, saved.postings.segments)
        };
        if let Some(index) = self.state.lock().as_mut().filter(is_same) {
            index.postings.forget_saved(saved.summary.head);
        }
        Ok(true)
    }

    /// Has it made anew, after one of its notes was found damaged.
    pub fn discard(&self, typed_journal: &TypedJournal) -> Result<()> {
        let mut slot = self.state.lock();
        *slot = None;
        typed_journal.write(vec![(Key::note(NOTE), None)])
    }
}
