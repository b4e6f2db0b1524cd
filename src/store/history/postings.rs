//! A map from a hash to change numbers, kept in notes. So it takes no RAM for old changes, and in
//! an encrypted store it is encrypted like any note.
//!
//! New pairs gather in RAM, and are then saved as one segment, split by hash into shards. A look-up
//! reads one shard of each segment. Which record folds which is one more note of each segment, since
//! a query needs all of that.

use std::collections::HashMap;
use std::fmt::Display;

use imbl::OrdSet;
use serde::de::DeserializeOwned;

use super::recent::{IndexKey, LastRecords, RecentReads};
use crate::journal::{self, Key, Write};
use crate::store::typed_journal::{TypedJournal, note_write};
use crate::store::{ChangeNo, Result};

pub const PREFIX: &str = "index-";
const SEGMENT_PAIRS: usize = if cfg!(test) { 64 } else { 16 << 10 };
const FOLDS: &str = "folds";
const SHARD_BITS: u32 = 5;

/// Sorted by hash, each with its changes in order.
pub type Shard = Vec<(u64, Vec<ChangeNo>)>;

/// A record, and the later one that folds it.
type Fold = (ChangeNo, ChangeNo);

#[derive(Clone, Default)]
pub struct Postings {
    pub segments: u64,
    unsaved: OrdSet<(u64, ChangeNo)>,
    unsaved_folds: OrdSet<Fold>,
}

fn shard_of(hash: u64) -> usize {
    (hash >> (u64::BITS - SHARD_BITS)) as usize
}

fn name(segment: u64, shard: impl Display) -> String {
    format!("{PREFIX}{segment}-{shard}@")
}

impl Postings {
    pub fn saved(segments: u64) -> Self {
        Self { segments, ..Self::default() }
    }

    pub fn add(&mut self, hash: u64, change: ChangeNo) {
        self.unsaved.insert((hash, change));
    }

    pub fn add_fold(&mut self, earlier: ChangeNo, later: ChangeNo) {
        self.unsaved_folds.insert((earlier, later));
    }

    /// The next segment has been written, with the records up to `head`.
    pub fn forget_saved(&mut self, head: ChangeNo) {
        self.segments += 1;
        self.unsaved = self.unsaved.iter().filter(|it| it.1 > head).copied().collect();
        self.unsaved_folds = self.unsaved_folds.iter().filter(|it| it.1 > head).copied().collect();
    }

    pub fn fills_a_segment(&self) -> bool {
        self.unsaved.len() + self.unsaved_folds.len() >= SEGMENT_PAIRS
    }

    /// The notes of the next segment.
    pub fn segment(&self) -> Result<Vec<Write>> {
        let mut shards = vec![Shard::new(); 1 << SHARD_BITS];
        for (hash, change) in &self.unsaved {
            let shard = &mut shards[shard_of(*hash)];
            match shard.last_mut().filter(|(last, _)| last == hash) {
                Some((_, changes)) => changes.push(*change),
                None => shard.push((*hash, vec![*change])),
            }
        }
        let write = |(number, shard)| note_write(&name(self.segments, number), shard);
        let folds = note_write(&name(self.segments, FOLDS), &Vec::from_iter(&self.unsaved_folds));
        shards.iter().enumerate().map(write).chain([folds]).collect()
    }
}

/// Looks up hashes for one query.
pub struct Finder<'a> {
    typed_journal: &'a TypedJournal,
    postings: Postings,
    recent: &'a RecentReads,
    key: IndexKey,
}

impl<'a> Finder<'a> {
    pub fn new(
        typed_journal: &'a TypedJournal,
        postings: Postings,
        (recent, key): (&'a RecentReads, IndexKey),
    ) -> Self {
        Self { typed_journal, postings, recent, key }
    }

    fn load<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        Ok(self
            .typed_journal
            .note(name)?
            .ok_or_else(|| journal::Error::missing(&Key::note(name)))?)
    }

    /// For each record that a later one folds, the last record of its change.
    pub fn last_records(&self) -> Result<LastRecords> {
        let mut folds = Vec::from_iter(self.postings.unsaved_folds.iter().copied());
        for segment in 0..self.postings.segments {
            folds.extend(self.load::<Vec<Fold>>(&name(segment, FOLDS))?);
        }
        folds.sort();
        let mut last = HashMap::with_capacity(folds.len());
        for (earlier, later) in folds.into_iter().rev() {
            let end = last.get(&later).copied().unwrap_or(later);
            last.entry(earlier).or_insert(end);
        }
        Ok(last)
    }

    /// The changes under `hash`, in the order in which they were added.
    pub fn find(&self, hash: u64) -> Result<Vec<ChangeNo>> {
        let (mut found, number) = (Vec::new(), shard_of(hash));
        for segment in 0..self.postings.segments {
            let shard = self
                .recent
                .shard((self.key, (segment, number)), || self.load(&name(segment, number)))?;
            if let Ok(index) = shard.binary_search_by_key(&hash, |(hash, _)| *hash) {
                found.extend(&shard[index].1);
            }
        }
        let unsaved = self.postings.unsaved.range((hash, ChangeNo(0))..=(hash, ChangeNo(u64::MAX)));
        found.extend(unsaved.map(|(_, change)| *change));
        Ok(found)
    }
}
