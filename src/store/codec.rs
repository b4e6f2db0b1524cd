//! Typed records and notes over the journal's bytes, in postcard's wire format.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ChangeNo, Commit, Record, Result, Store};
use crate::journal::{self, Key, Write};

const RECORDS_PER_READ: usize = 256;

pub(super) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value).map_err(|error| journal::Error::Io(error.to_string()))?)
}

pub(super) fn decode<T: DeserializeOwned>(key: &Key, bytes: &[u8]) -> Result<T> {
    Ok(postcard::from_bytes(bytes).map_err(|_| unreadable(key))?)
}

/// The worktree follows the record, where a release that does not know of it reads nothing.
pub(super) fn encode_record(record: &Record) -> Result<Vec<u8>> {
    record.author.worktree.as_ref().map_or_else(|| encode(record), |it| encode(&(record, it)))
}

fn decode_record(key: &Key, bytes: &[u8]) -> Result<Record> {
    let (mut record, rest) =
        postcard::take_from_bytes::<Record>(bytes).map_err(|_| unreadable(key))?;
    record.author.worktree = (!rest.is_empty()).then(|| decode(key, rest)).transpose()?;
    Ok(record)
}

fn unreadable(key: &Key) -> journal::Error {
    journal::Error::Damaged(format!("{key} cannot be decoded"))
}

pub(super) fn note_write(name: &str, value: &impl Serialize) -> Result<Write> {
    Ok((Key::note(name), Some(encode(value)?)))
}

impl Store {
    /// State that a door keeps beside the changes, protected like them.
    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let key = Key::note(name);
        self.journal.get(&key)?.map(|bytes| decode(&key, &bytes)).transpose()
    }

    pub fn note_names(&self) -> Result<Vec<String>> {
        Ok(self.journal.notes()?)
    }

    pub fn remove_note(&self, name: &str) -> Result<()> {
        Ok(self.journal.write(vec![(Key::note(name), None)])?)
    }

    /// In a store that several hosts share, only this one gets the note.
    pub fn set_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.journal.write(vec![note_write(name, value)?])?;
        self.sync_soon();
        Ok(())
    }

    pub(super) fn commit_at(&self, change: ChangeNo) -> Result<Commit> {
        let key = Key::Change(change);
        let bytes = self.journal.get(&key)?.ok_or_else(|| journal::Error::missing(&key))?;
        Ok(Commit { change, record: decode_record(&key, &bytes)? })
    }

    /// Calls `visit` for each commit after `change`, in order, and returns the last number.
    pub fn scan(
        &self,
        mut change: ChangeNo,
        mut visit: impl FnMut(Commit) -> Result<()>,
    ) -> Result<ChangeNo> {
        loop {
            let records = self.journal.read_since(change, RECORDS_PER_READ)?;
            let more = records.len() == RECORDS_PER_READ;
            for (number, bytes) in records {
                change = number;
                visit(Commit { change, record: decode_record(&Key::Change(change), &bytes)? })?;
            }
            if !more {
                return Ok(change);
            }
        }
    }
}
