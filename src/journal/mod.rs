//! The journal makes transactions durable. It holds opaque bytes under three kinds of key, and
//! knows nothing of what they mean.

mod batch;
mod encrypted;
mod error;
mod guarded;
pub mod postgres;
mod ram;
mod sqlite;
#[cfg(test)]
mod tests;
#[cfg(test)]
pub mod watched;

use std::collections::HashSet;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

pub use batch::Batch;
pub use encrypted::{Cipher, SecretKey, StoreId, random};
pub use error::{Error, Result};
pub use guarded::{Checksum, Envelope, Guarded};
pub use ram::Ram;
pub use sqlite::{RESCUED, Sqlite};

/// The version of the bytes on disk, from the tables to the encoding of a record.
pub const FORMAT: u32 = 2;

/// The note that holds an encrypted store's key slots, and so is outside any envelope.
pub const KEYS: &str = "keys";

/// Ends the name of a note that belongs to one host, even in a store that several share.
pub const LOCAL: char = '@';

/// A record's place in the journal, from 1. Change 0 is the empty store.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ChangeNo(pub u64);

impl ChangeNo {
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub fn previous(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl fmt::Display for ChangeNo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The SHA-256 of some content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlobId(pub [u8; 32]);

/// Hex in JSON, where an array of 32 numbers makes long listings slow.
impl Serialize for BlobId {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        if to.is_human_readable() { hex::serialize(self.0, to) } else { self.0.serialize(to) }
    }
}

impl<'de> Deserialize<'de> for BlobId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        if from.is_human_readable() {
            hex::deserialize(from)
        } else {
            Deserialize::deserialize(from)
        }
        .map(Self)
    }
}

impl BlobId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    Record(ChangeNo),
    Blob(BlobId),
    /// State that is not a change, such as the snapshot. The name is not secret.
    Note(String),
}

impl Key {
    pub fn note(name: &str) -> Self {
        Self::Note(name.to_owned())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Record(change) => write!(f, "change {change}"),
            Self::Blob(id) => write!(f, "content {}", hex::encode(&id.0[..6])),
            Self::Note(name) => write!(f, "the {name} note"),
        }
    }
}

/// Stores the bytes under the key, or with `None` removes it.
pub type Write = (Key, Option<Vec<u8>>);

/// Makes writes one by one, so that a large change is never in RAM twice. It may be run again.
pub type WriteSource<'a> = &'a dyn Fn(&mut dyn FnMut(Write) -> Result<()>) -> Result<()>;

/// Gets each key as stored, with its value.
pub type Verify<'a> = &'a mut dyn FnMut(Key, Vec<u8>) -> Result<()>;

pub trait Journal: Send + Sync {
    /// Call once on a new journal, before anything else.
    fn initialise(&self) -> Result<()> {
        Ok(())
    }

    /// Adds `records`, and applies `writes`, all or nothing. [`Error::Stale`] if another host has
    /// appended or removed contents since the last pull. On return it survives the process, and
    /// after [`Journal::sync`] the machine.
    fn append(&self, records: &[(ChangeNo, Vec<u8>)], writes: WriteSource<'_>) -> Result<()>;

    /// Whether a small append would now wait for neither a network nor a disk.
    fn appends_at_once(&self) -> bool {
        self.peers().is_none()
    }

    /// Applies `writes`, all or nothing.
    fn write(&self, writes: Vec<Write>) -> Result<()>;

    /// Fails once its files were deleted or replaced, so that no start would find a new write.
    /// It never waits for a write.
    fn check_in_place(&self) -> Result<()> {
        Ok(())
    }

    /// Sets the note [`KEYS`]. [`Error::Stale`] if another host has changed it from `old`.
    fn replace_keys(&self, _old: Option<Vec<u8>>, new: Vec<u8>) -> Result<()> {
        self.write(vec![(Key::note(KEYS), Some(new))])
    }

    /// Makes all that was written so far survive a power loss. Concurrent calls share the work.
    fn sync(&self) -> Result<()>;

    /// Syncs, and leaves the journal as it should be at rest. Nothing works afterwards.
    fn close(&self) -> Result<()>;

    /// Neither this nor any other read waits for a write.
    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>>;

    /// The first `limit` records after `change`, in order.
    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>>;

    /// The names of all notes, sorted.
    fn notes(&self) -> Result<Vec<String>>;

    /// Removes every content that is not in `keep`. [`Error::Stale`] if a change follows `head`.
    fn retain_blobs(&self, head: ChangeNo, keep: &HashSet<BlobId>) -> Result<()>;

    /// Makes what was removed or overwritten leave the disk.
    fn scrub(&self) -> Result<()>;

    /// Checks the container, and that every stored value is one that memmount wrote there.
    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>>;

    /// A number that only the key's holders know, if the values are encrypted.
    fn secret_seed(&self) -> Option<u64> {
        None
    }

    /// The other hosts, if any can append.
    fn peers(&self) -> Option<&dyn Peers> {
        None
    }
}

/// What a journal that several hosts share adds. Their changes show in it only after a pull.
pub trait Peers {
    /// Sleeps until a pull is worth it (true), or the journal is closed (false).
    fn wait(&self) -> bool;

    /// Whether what ended the last wait is still not pulled.
    fn has_news(&self) -> bool;

    fn pull(&self) -> Result<()>;

    /// Holds the others off until the next append, so that a distant host is not always too late.
    fn take_turn(&self) -> Result<()>;

    /// Whether others have been appending just now, so that an append without a turn would fail.
    fn is_contended(&self) -> bool;

    /// Whether this host has appended a moment ago, as a program does that writes in a loop.
    fn has_just_appended(&self) -> bool;

    /// Ends a turn that no append has ended.
    fn end_turn(&self);

    /// Why the others are out of reach, as far as is known without asking.
    fn fault(&self) -> Option<Error>;

    /// Asks whether an append would be taken.
    fn probe(&self) -> Result<()>;
}
