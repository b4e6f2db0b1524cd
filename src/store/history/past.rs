//! Which texts each path has ever had. The fingerprints outlive pruning and redaction, so that an
//! old copy can be recognised without keeping what it says.

use std::collections::HashSet;

use parking_lot::{MappedMutexGuard, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::store::{BlobId, Content, MemPath, Result, Step, Store};

pub const NOTE: &str = "fingerprints";

/// A short keyed hash, which is the same in every version of memmount.
pub fn fingerprint(key: u128, value: &impl Serialize) -> u64 {
    let hash = BlobId::of(&postcard::to_stdvec(&(key, value)).unwrap_or_default());
    u64::from_le_bytes(std::array::from_fn(|index| hash.0[index]))
}

/// The order of the fields is part of the store's format.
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
    pub(super) fn add(&mut self, step: &Step) {
        if let Some(content) =
            step.after.filter(|entry| !entry.scratch).and_then(|entry| entry.file())
        {
            self.all.insert(fingerprint(self.key, &(&step.path, content)));
        }
    }

    pub fn had(&self, path: &MemPath, content: Content) -> bool {
        self.all.contains(&fingerprint(self.key, &(path, content)))
    }
}

/// History cannot be read while this is held.
pub type Past<'a> = MappedMutexGuard<'a, Fingerprints>;

impl Store {
    pub fn past(&self) -> Result<Past<'_>> {
        Ok(MutexGuard::map(self.index()?, |index| &mut index.fingerprints))
    }
}
