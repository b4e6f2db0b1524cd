//! The contents that were used last.

use lru::LruCache;

use super::Hashed;
use crate::store::{BlobId, Bytes};

const MAX_BYTES: usize = 64 << 20;
/// What an item costs besides its bytes, so that tiny contents are bounded too.
const OVERHEAD: usize = 128;

struct Item {
    bytes: Bytes,
    /// Of a large content that was saved here, for its next version.
    hashed: Option<Box<Hashed>>,
}

impl Item {
    fn cost(&self) -> usize {
        OVERHEAD + self.hashed.as_ref().map_or(self.bytes.len(), |it| it.ram_cost())
    }
}

pub struct Cache {
    items: LruCache<BlobId, Item>,
    bytes: usize,
    /// How often it was cleared. What a read loaded before an erasure must not come back after it.
    pub clearings: u64,
}

impl Cache {
    pub fn new() -> Self {
        Self { items: LruCache::unbounded(), bytes: 0, clearings: 0 }
    }

    pub fn get(&mut self, id: BlobId) -> Option<Bytes> {
        self.items.get(&id).map(|item| item.bytes.clone())
    }

    pub fn hashed(&self, id: BlobId) -> Option<Hashed> {
        self.items.peek(&id)?.hashed.as_deref().cloned()
    }

    pub fn insert(&mut self, id: BlobId, bytes: Bytes, hashed: Option<Box<Hashed>>) {
        self.remove(id);
        let item = Item { bytes, hashed };
        self.bytes += item.cost();
        self.items.put(id, item);
        while self.bytes > MAX_BYTES && self.items.len() > 1 {
            self.bytes -= self.items.pop_lru().map_or(0, |(_, old)| old.cost());
        }
    }

    pub fn remove(&mut self, id: BlobId) {
        self.bytes -= self.items.pop(&id).map_or(0, |old| old.cost());
    }

    pub fn clear(&mut self) {
        *self = Self { clearings: self.clearings + 1, ..Self::new() };
    }
}
