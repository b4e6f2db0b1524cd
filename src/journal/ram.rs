//! The journal of the memory backend.

use std::collections::{BTreeMap, HashSet};

use parking_lot::RwLock;

use super::{BlobId, ChangeNo, Error, Journal, Key, Result, Verify, Write, WriteSource};

#[derive(Default)]
pub struct Ram(RwLock<BTreeMap<Key, Box<[u8]>>>);

fn apply(values: &mut BTreeMap<Key, Box<[u8]>>, writes: Vec<Write>) {
    for (key, body) in writes {
        match body {
            Some(body) => values.insert(key, body.into()),
            None => values.remove(&key),
        };
    }
}

impl Journal for Ram {
    fn append(&self, records: &[(ChangeNo, Vec<u8>)], writes: WriteSource<'_>) -> Result<()> {
        let records =
            records.iter().map(|(change, body)| (Key::Record(*change), Some(body.clone())));
        let mut all = Vec::from_iter(records);
        let count = all.len();
        writes(&mut |write| {
            all.push(write);
            Ok(())
        })?;
        let mut values = self.0.write();
        if all[..count].iter().any(|(key, _)| values.contains_key(key)) {
            return Err(Error::Stale);
        }
        apply(&mut values, all);
        Ok(())
    }

    fn write(&self, writes: Vec<Write>) -> Result<()> {
        apply(&mut self.0.write(), writes);
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn close(&self) -> Result<()> {
        Ok(())
    }

    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        Ok(self.0.read().get(key).map(|body| body.to_vec()))
    }

    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>> {
        let values = self.0.read();
        let later = values.range(Key::Record(change.next())..).map_while(|(key, body)| match key {
            Key::Record(change) => Some((*change, body.to_vec())),
            _ => None,
        });
        Ok(later.take(limit).collect())
    }

    fn notes(&self) -> Result<Vec<String>> {
        let values = self.0.read();
        let notes = values.range(Key::note("")..).filter_map(|(key, _)| match key {
            Key::Note(name) => Some(name.clone()),
            _ => None,
        });
        Ok(notes.collect())
    }

    fn retain_blobs(&self, _: ChangeNo, keep: &HashSet<BlobId>) -> Result<()> {
        self.0.write().retain(|key, _| !matches!(key, Key::Blob(id) if !keep.contains(id)));
        Ok(())
    }

    fn scrub(&self) -> Result<()> {
        Ok(())
    }

    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>> {
        let keys = Vec::from_iter(self.0.read().keys().cloned());
        let check = |key: Key| verify(key.clone(), self.get(&key).ok()??).err();
        Ok(keys.into_iter().filter_map(check).collect())
    }
}
