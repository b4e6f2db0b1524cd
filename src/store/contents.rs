//! Contents load from the journal on demand, and the most recently used stay in RAM.

use lru::LruCache;

use super::{BlobId, Bytes, Content, Error, Result, Store};
use crate::journal::{self, Key};

const CACHE_BYTES: usize = 64 << 20;
/// What an item costs besides its bytes, so that tiny contents are bounded too.
const OVERHEAD: usize = 128;

pub(super) struct Cache {
    items: LruCache<BlobId, Bytes>,
    bytes: usize,
}

impl Cache {
    pub fn new() -> Self {
        Self { items: LruCache::unbounded(), bytes: 0 }
    }

    pub fn insert(&mut self, id: BlobId, bytes: Bytes) {
        self.bytes += bytes.len() + OVERHEAD;
        if let Some(replaced) = self.items.put(id, bytes) {
            self.bytes -= replaced.len() + OVERHEAD;
        }
        // The newest always stays: the kernel reads a large file in many pieces.
        while self.bytes > CACHE_BYTES && self.items.len() > 1 {
            if let Some((_, evicted)) = self.items.pop_lru() {
                self.bytes -= evicted.len() + OVERHEAD;
            }
        }
    }
}

impl Store {
    pub fn read(&self, content: Content) -> Result<Bytes> {
        if let Some(bytes) = self.cache.lock().items.get(&content.id) {
            return Ok(bytes.clone());
        }
        let bytes = Bytes::from(self.read_uncached(content)?);
        self.cache.lock().insert(content.id, bytes.clone());
        Ok(bytes)
    }

    /// For a pass over many contents, which would push the useful ones out of the cache.
    pub fn read_uncached(&self, content: Content) -> Result<Vec<u8>> {
        if content.size == 0 {
            return Ok(Vec::new());
        }
        let key = Key::Blob(content.id);
        match self.journal.get(&key)? {
            // Empty contents are never stored, so an empty value is a tombstone.
            Some(bytes) if bytes.is_empty() => Err(Error::Redacted),
            Some(bytes) => Ok(bytes),
            None => Err(journal::Error::missing(&key).into()),
        }
    }
}
