//! The contents that were used last.

use lru::LruCache;

use crate::store::{BlobId, Bytes};

const MAX_BYTES: usize = 64 << 20;
/// What an item costs besides its bytes, so that tiny contents are bounded too.
const OVERHEAD: usize = 128;

pub struct Cache {
    items: LruCache<BlobId, Bytes>,
    bytes: usize,
    /// How often it was cleared. What a read loaded before an erasure must not come back after it.
    pub clearings: u64,
}

impl Cache {
    pub fn new() -> Self {
        Self { items: LruCache::unbounded(), bytes: 0, clearings: 0 }
    }

    pub fn get(&mut self, id: BlobId) -> Option<Bytes> {
        self.items.get(&id).cloned()
    }

    pub fn insert(&mut self, id: BlobId, bytes: Bytes) {
        self.remove(id);
        self.bytes += bytes.len() + OVERHEAD;
        self.items.put(id, bytes);
        while self.bytes > MAX_BYTES && self.items.len() > 1 {
            self.bytes -= self.items.pop_lru().map_or(0, |(_, old)| old.len() + OVERHEAD);
        }
    }

    pub fn remove(&mut self, id: BlobId) {
        self.bytes -= self.items.pop(&id).map_or(0, |old| old.len() + OVERHEAD);
    }

    pub fn clear(&mut self) {
        *self = Self { clearings: self.clearings + 1, ..Self::new() };
    }
}
