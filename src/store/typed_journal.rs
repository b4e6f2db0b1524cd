//! Records and notes as values, over the journal's bytes. They are in postcard's wire format.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{ChangeNo, Record, Result};
use crate::journal::{self, Journal, Key, Write};

/// The note that says up to which change the records were pruned.
pub const FLOOR: &str = "floor";
/// The note that says up to which change records may have been written anew.
pub const REWRITTEN: &str = "rewritten";
const RECORDS_PER_READ: usize = 256;

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(postcard::to_stdvec(value).map_err(|error| journal::Error::Io(error.to_string()))?)
}

pub fn decode<T: DeserializeOwned>(key: &Key, bytes: &[u8]) -> Result<T> {
    Ok(postcard::from_bytes(bytes).map_err(|_| unreadable(key))?)
}

pub fn unreadable(key: &Key) -> journal::Error {
    journal::Error::Damaged(format!("{key} cannot be decoded"))
}

pub fn note_write(name: &str, value: &impl Serialize) -> Result<Write> {
    Ok((Key::note(name), Some(encode(value)?)))
}

/// Notes to set and to remove, all or nothing.
#[derive(Clone, Default)]
pub struct Notes(pub(super) Vec<Write>);

impl Notes {
    pub fn set(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.0.push(note_write(name, value)?);
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        self.0.push((Key::note(name), None));
    }
}

/// The newer fields follow the record. One of format 1 may end before any of them.
pub fn encode_record(record: &Record) -> Result<Vec<u8>> {
    let worktree = record.author.worktree.as_deref().unwrap_or_default();
    match record.reused {
        Some(reused) if !record.rejections.is_empty() => {
            let Record { reviews, author, rejections, .. } = record;
            encode(&(record, worktree, reused, reviews, &author.person, rejections))
        }
        Some(reused) if record.author.person.is_some() => {
            encode(&(record, worktree, reused, &record.reviews, &record.author.person))
        }
        Some(reused) if record.reviews.is_empty() => encode(&(record, worktree, reused)),
        Some(reused) => encode(&(record, worktree, reused, &record.reviews)),
        None => encode(&(record, worktree)),
    }
}

fn decode_record(change: ChangeNo, bytes: &[u8]) -> Result<Record> {
    let decode = || {
        let (mut record, rest) = postcard::take_from_bytes::<Record>(bytes).ok()?;
        if !rest.is_empty() {
            let (worktree, rest) = postcard::take_from_bytes::<String>(rest).ok()?;
            record.author.worktree = Some(worktree).filter(|worktree| !worktree.is_empty());
            if let Ok((reused, rest)) = postcard::take_from_bytes(rest) {
                record.reused = Some(reused);
                if !rest.is_empty() {
                    let (reviews, rest) = postcard::take_from_bytes(rest).ok()?;
                    let (person, rest) = postcard::take_from_bytes(rest).unwrap_or_default();
                    (record.reviews, record.author.person) = (reviews, person);
                    record.rejections = postcard::from_bytes(rest).unwrap_or_default();
                }
            }
        }
        Some(Record { change, ..record })
    };
    Ok(decode().ok_or_else(|| unreadable(&Key::Record(change)))?)
}

#[derive(Clone)]
pub struct TypedJournal(Arc<dyn Journal>);

impl TypedJournal {
    pub fn new(journal: Arc<dyn Journal>) -> Self {
        Self(journal)
    }

    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let key = Key::note(name);
        self.0.get(&key)?.map(|bytes| decode(&key, &bytes)).transpose()
    }

    pub fn note_names(&self) -> Result<Vec<String>> {
        Ok(self.0.notes()?)
    }

    pub fn set_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(vec![note_write(name, value)?])
    }

    /// Sets and removes notes, all or nothing.
    pub fn write(&self, writes: Vec<Write>) -> Result<()> {
        Ok(self.0.write(writes)?)
    }

    /// The records up to this one were pruned.
    pub fn floor(&self) -> Result<ChangeNo> {
        Ok(self.note(FLOOR)?.unwrap_or_default())
    }

    /// A tree from before this change cannot be brought up to date by the records.
    pub fn oldest_start(&self) -> Result<ChangeNo> {
        Ok(self.floor()?.max(self.note(REWRITTEN)?.unwrap_or_default()))
    }

    pub fn record(&self, change: ChangeNo) -> Result<Record> {
        let key = Key::Record(change);
        decode_record(change, &self.0.get(&key)?.ok_or_else(|| journal::Error::missing(&key))?)
    }

    /// Calls `visit` for each record after `change`, in order, and returns the last number.
    pub fn scan(
        &self,
        mut change: ChangeNo,
        mut visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<ChangeNo> {
        loop {
            let records = self.0.read_since(change, RECORDS_PER_READ)?;
            let more = records.len() == RECORDS_PER_READ;
            for (number, bytes) in records {
                change = number;
                visit(decode_record(change, &bytes)?)?;
            }
            if !more {
                return Ok(change);
            }
        }
    }
}
