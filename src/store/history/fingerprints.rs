//! Which texts each path has ever had. This outlives pruning and redaction, so that an old copy
//! can be recognised without keeping what it says.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::History;
use super::index::Topic;
use crate::store::{BlobId, Content, MemPath, Record, Result};

/// A short keyed hash, which is the same in every version of memmount.
pub fn fingerprint(key: u128, value: &impl Serialize) -> u64 {
    let hash = BlobId::of(&postcard::to_stdvec(&(key, value)).unwrap_or_default());
    u64::from_le_bytes(std::array::from_fn(|index| hash.0[index]))
}

/// The texts that `record` gives to memories.
pub fn new_texts(record: &Record) -> impl Iterator<Item = (&MemPath, Content)> {
    let steps = record.steps.iter();
    steps.filter_map(|step| Some((&step.path, step.after.filter(|it| !it.scratch)?.file()?)))
}

/// The texts of the pruned records. The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
pub struct Fingerprints {
    key: u128,
    all: HashSet<u64>,
}

impl Default for Fingerprints {
    fn default() -> Self {
        Self { key: fastrand::u128(..), all: HashSet::new() }
    }
}

impl Fingerprints {
    pub const NOTE: &str = "fingerprints";

    pub fn add(&mut self, record: &Record) {
        self.all.extend(new_texts(record).map(|text| fingerprint(self.key, &text)));
    }
}

impl History<'_> {
    /// Whether a change that was not pruned gave `path` this text.
    pub fn has_version(&self, path: &MemPath, content: Content) -> Result<bool> {
        Ok(!self.find(&Topic::Text(path, content))?.is_empty())
    }

    /// Whether `path` has ever had this text.
    pub fn had(&self, path: &MemPath, content: Content) -> Result<bool> {
        if self.has_version(path, content)? {
            return Ok(true);
        }
        let pruned = self.pruned_texts.get_or_init(|| self.typed_journal.note(Fingerprints::NOTE));
        let has = |it: &Fingerprints| it.all.contains(&fingerprint(it.key, &(path, content)));
        Ok(pruned.as_ref().map_err(Clone::clone)?.as_ref().is_some_and(has))
    }
}
