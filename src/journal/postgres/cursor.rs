//! Which store a cache is a copy of, and up to where.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::journal::{ChangeNo, Error, Journal, Key, Result, Sqlite, Write};

/// The one note of a cache that is outside the envelope, besides the key slots.
pub const NOTE: &str = "server@";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub head: i64,
    /// Tells this change from another of the same number, in a database that was restored.
    #[serde(with = "hex")]
    pub mark: Vec<u8>,
    /// The oldest change that is not pruned.
    pub first: i64,
    /// A pull cannot see rows that are gone, so these count the removals.
    pub sweeps: i64,
    pub scrubs: i64,
}

impl Position {
    pub fn after(&self, change: ChangeNo, record: &[u8]) -> Self {
        Self { head: change.0.cast_signed(), mark: mark_of(record), ..*self }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Cursor {
    pub name: String,
    pub id: i64,
    pub position: Position,
}

pub fn mark_of(record: &[u8]) -> Vec<u8> {
    Sha256::digest(record)[..16].to_vec()
}

pub fn decode<T: for<'a> Deserialize<'a>>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|_| Error::Damaged("its cursor cannot be read".into()))
}

impl Cursor {
    pub fn load(cache: &Sqlite) -> Result<Option<Self>> {
        cache.get(&Key::note(NOTE))?.as_deref().map(decode).transpose()
    }

    /// Moves on to `position`, in one step with `writes`.
    pub fn advance(
        &mut self,
        cache: &Sqlite,
        position: Position,
        mut writes: Vec<Write>,
    ) -> Result<()> {
        let next = Self { position, ..self.clone() };
        writes.push(next.as_write());
        cache.write(writes)?;
        *self = next;
        Ok(())
    }

    pub fn as_write(&self) -> Write {
        (Key::note(NOTE), Some(serde_json::json!(self).to_string().into_bytes()))
    }
}
