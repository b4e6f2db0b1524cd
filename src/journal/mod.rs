//! The journal makes transactions durable. It holds opaque bytes under three kinds of key, and
//! knows nothing of what they mean.

mod batch;
mod encrypted;
mod error;
mod guarded;
mod key;
pub mod postgres;
mod ram;
mod sqlite;
#[cfg(test)]
mod tests;
#[cfg(test)]
pub mod watched;

use std::collections::HashSet;

pub use batch::Batch;
pub use encrypted::{Cipher, SecretKey, StoreId, random};
pub use error::{Error, Result};
pub use guarded::{Checksum, Envelope, Guarded};
pub use key::{BlobId, ChangeNo, Key};
pub use ram::Ram;
pub use sqlite::{RESCUED, Sqlite};

/// The version of the bytes on disk, from the tables to the encoding of a record.
pub const FORMAT: u32 = 2;

/// The note that holds an encrypted store's key slots, and so is outside any envelope.
pub const KEYS: &str = "keys";

/// Ends the name of a note that belongs to one host, even in a store that several share.
pub const LOCAL: char = '@';

/// Stores the bytes under the key, or with `None` removes it.
pub type Write = (Key, Option<Vec<u8>>);

/// Produces writes one by one, so that a large change is never in RAM twice. It may be run again.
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

    /// Fails once its files were deleted or replaced, since a new write would be lost at a restart.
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

    /// Syncs, and shuts the journal down. Nothing works afterwards.
    fn close(&self) -> Result<()>;

    /// Neither this nor any other read waits for a write.
    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>>;

    /// The first `limit` records after `change`, in order.
    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>>;

    /// The names of all notes, sorted.
    fn notes(&self) -> Result<Vec<String>>;

    /// Removes every content that is not in `keep`. [`Error::Stale`] if a change follows `head`.
    fn retain_blobs(&self, head: ChangeNo, keep: &HashSet<BlobId>) -> Result<()>;

    /// Erases removed and overwritten values from the disk.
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

    /// Whether the last wait reported changes that are not pulled yet.
    fn has_news(&self) -> bool;

    fn pull(&self) -> Result<()>;

    /// Locks the others out until the next append. Else a distant host could lose every race.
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
