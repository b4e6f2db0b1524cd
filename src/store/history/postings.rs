//! A map from a hash to change numbers, kept in notes. So it takes no RAM for old changes, and in
//! a sealed store it is sealed like any note.
//!
//! New pairs gather in RAM, and are then saved as one segment, split by hash into shards. A look-up
//! reads one shard of each segment.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use imbl::OrdSet;

use crate::journal::{self, Key, Write};
use crate::store::shelf::{Shelf, note_write};
use crate::store::{ChangeNo, Result};

pub const PREFIX: &str = "index-";
const SEGMENT_PAIRS: usize = if cfg!(test) { 64 } else { 16 << 10 };
const SHARD_BITS: u32 = 5;

/// Sorted by hash, each with its changes in order.
type Shard = Vec<(u64, Vec<ChangeNo>)>;

#[derive(Clone, Default)]
pub struct Postings {
    pub segments: u64,
    unsaved: OrdSet<(u64, ChangeNo)>,
}

fn shard_of(hash: u64) -> usize {
    (hash >> (u64::BITS - SHARD_BITS)) as usize
}

fn name(segment: u64, shard: usize) -> String {
    format!("{PREFIX}{segment}-{shard}@")
}

impl Postings {
    pub fn saved(segments: u64) -> Self {
        Self { segments, unsaved: OrdSet::new() }
    }

    pub fn add(&mut self, hash: u64, change: ChangeNo) {
        self.unsaved.insert((hash, change));
    }

    pub fn fills_a_segment(&self) -> bool {
        self.unsaved.len() >= SEGMENT_PAIRS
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
        shards.iter().enumerate().map(write).collect()
    }
}

/// Looks up hashes for one query, and reads each shard at most once.
pub struct Finder<'a> {
    shelf: &'a Shelf,
    postings: Postings,
    shards: RefCell<HashMap<(u64, usize), Shard>>,
}

impl<'a> Finder<'a> {
    pub fn new(shelf: &'a Shelf, postings: Postings) -> Self {
        Self { shelf, postings, shards: RefCell::default() }
    }

    /// The changes under `hash`, in the order in which they were added.
    pub fn find(&self, hash: u64) -> Result<Vec<ChangeNo>> {
        let (mut found, mut shards) = (Vec::new(), self.shards.borrow_mut());
        for segment in 0..self.postings.segments {
            let shard = match shards.entry((segment, shard_of(hash))) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => {
                    let name = name(segment, shard_of(hash));
                    let missing = || journal::Error::missing(&Key::note(&name));
                    slot.insert(self.shelf.note(&name)?.ok_or_else(missing)?)
                }
            };
            if let Ok(index) = shard.binary_search_by_key(&hash, |(hash, _)| *hash) {
                found.extend(&shard[index].1);
            }
        }
        let unsaved = self.postings.unsaved.range((hash, ChangeNo(0))..=(hash, ChangeNo(u64::MAX)));
        found.extend(unsaved.map(|(_, change)| *change));
        Ok(found)
    }
}
