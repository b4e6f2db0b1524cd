//! What queries of the history have read a moment ago. Whoever asks about each file of an import
//! would otherwise read the whole import, and much of the index, each time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::postings::Shard;
use crate::os::alarm::Alarm;
use crate::store::{ChangeNo, Record, Result};

/// Anything smaller is read again as fast.
const MIN_ITEMS: usize = 32;
/// In all the values of one kind.
const MAX_ITEMS: usize = 400_000;
const KEPT_FOR: Duration = Duration::from_secs(3);

/// Tells an index from the one that is made anew after records were pruned or rewritten.
pub type IndexKey = u128;
pub type LastRecords = HashMap<ChangeNo, ChangeNo>;

struct Kept<K, V> {
    values: HashMap<(IndexKey, K), Arc<V>>,
    items: usize,
}

impl<K, V> Default for Kept<K, V> {
    fn default() -> Self {
        Self { values: HashMap::new(), items: 0 }
    }
}

#[derive(Default)]
pub struct RecentReads {
    changes: Mutex<Kept<ChangeNo, Record>>,
    shards: Mutex<Kept<(u64, usize), Shard>>,
    last_records: Mutex<Kept<ChangeNo, LastRecords>>,
    /// Rings when it is time to forget them.
    pub alarm: Alarm,
}

impl RecentReads {
    /// The net record of a change.
    pub fn change(
        &self,
        key: (IndexKey, ChangeNo),
        read: impl FnOnce() -> Result<Record>,
    ) -> Result<Arc<Record>> {
        self.get_or_read(&self.changes, key, read, |it| it.steps.len() + it.reviews.len())
    }

    /// By segment and number.
    pub fn shard(
        &self,
        key: (IndexKey, (u64, usize)),
        read: impl FnOnce() -> Result<Shard>,
    ) -> Result<Arc<Shard>> {
        self.get_or_read(&self.shards, key, read, |it| {
            it.iter().map(|(_, changes)| changes.len()).sum()
        })
    }

    /// As of a change.
    pub fn last_records(
        &self,
        key: (IndexKey, ChangeNo),
        read: impl FnOnce() -> Result<LastRecords>,
    ) -> Result<Arc<LastRecords>> {
        self.get_or_read(&self.last_records, key, read, HashMap::len)
    }

    fn get_or_read<K: Eq + Hash, V>(
        &self,
        kept: &Mutex<Kept<K, V>>,
        key: (IndexKey, K),
        read: impl FnOnce() -> Result<V>,
        count_items: fn(&V) -> usize,
    ) -> Result<Arc<V>> {
        if let Some(value) = kept.lock().values.get(&key) {
            return Ok(value.clone());
        }
        let value = Arc::new(read()?);
        let (items, mut kept) = (count_items(&value), kept.lock());
        if items >= MIN_ITEMS && kept.items < MAX_ITEMS {
            kept.values.insert(key, value.clone());
            kept.items += items;
            self.alarm.set(KEPT_FOR);
        }
        Ok(value)
    }

    pub fn forget(&self) {
        // They are freed after the locks are.
        let _changes = std::mem::take(&mut *self.changes.lock());
        let _shards = std::mem::take(&mut *self.shards.lock());
        let _last_records = std::mem::take(&mut *self.last_records.lock());
    }
}
