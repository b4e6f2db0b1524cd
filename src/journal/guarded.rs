//! Wraps a journal so that altered, swapped or removed records are never served. The envelope
//! decides how: a checksum, or encryption.

use std::collections::HashSet;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{
    BlobId, ChangeNo, Error, Journal, KEYS, Key, Peers, Result, Verify, Write, WriteSource,
};

/// Holds the newest change's number. Without it, removing the last records would leave no gap.
const HEAD: &str = "head";
/// Not the format's version: a migration need not wrap every value anew.
const ENVELOPE_VERSION: u32 = 1;

pub trait Envelope: Send + Sync {
    /// Binds `body` to `place`.
    fn wrap(&self, place: &[u8], body: Vec<u8>) -> Result<Vec<u8>>;

    /// The body, if `stored` is what [`Envelope::wrap`] made for this place.
    fn unwrap(&self, place: &[u8], stored: Vec<u8>) -> Option<Vec<u8>>;

    /// The id that a content is stored under.
    fn blob_id(&self, id: BlobId) -> BlobId {
        id
    }

    /// See [`Journal::secret_seed`].
    fn secret_seed(&self) -> Option<u64> {
        None
    }
}

/// Detects accidents. SQLite's own `integrity_check` passes a flipped bit in a value.
pub struct Checksum;

impl Checksum {
    const LEN: usize = 16;

    fn of(place: &[u8], body: &[u8]) -> [u8; 32] {
        let hash = Sha256::new().chain_update(place).chain_update(body);
        hash.finalize().into()
    }
}

impl Envelope for Checksum {
    fn wrap(&self, place: &[u8], mut body: Vec<u8>) -> Result<Vec<u8>> {
        let sum = Self::of(place, &body);
        body.extend_from_slice(&sum[..Self::LEN]);
        Ok(body)
    }

    fn unwrap(&self, place: &[u8], mut stored: Vec<u8>) -> Option<Vec<u8>> {
        let sum = stored.split_off(stored.len().checked_sub(Self::LEN)?);
        (Self::of(place, &stored)[..Self::LEN] == sum).then_some(stored)
    }
}

pub struct Guarded<E> {
    inner: Arc<dyn Journal>,
    envelope: E,
}

/// The envelope's version, then the key's kind and value.
fn place(key: &Key) -> Vec<u8> {
    let (kind, value): (&[u8], &[u8]) = match key {
        Key::Record(change) => (b"c", &change.0.to_be_bytes()),
        Key::Blob(id) => (b"b", &id.0),
        Key::Note(name) => (b"n", name.as_bytes()),
    };
    [&ENVELOPE_VERSION.to_be_bytes(), kind, value].concat()
}

fn head_write(change: ChangeNo) -> Write {
    (Key::note(HEAD), Some(change.0.to_be_bytes().to_vec()))
}

impl<E: Envelope> Guarded<E> {
    pub fn new(inner: Arc<dyn Journal>, envelope: E) -> Self {
        Self { inner, envelope }
    }

    fn stored_key(&self, key: &Key) -> Key {
        match key {
            Key::Blob(id) => Key::Blob(self.envelope.blob_id(*id)),
            other => other.clone(),
        }
    }

    fn wrap(&self, (key, body): Write) -> Result<Write> {
        let key = self.stored_key(&key);
        let body = body.map(|body| self.envelope.wrap(&place(&key), body)).transpose()?;
        Ok((key, body))
    }

    fn unwrap(&self, key: &Key, stored: Vec<u8>) -> Result<Vec<u8>> {
        let body = self.envelope.unwrap(&place(key), stored);
        body.ok_or_else(|| Error::Damaged(format!("{key} is not what was written")))
    }

    fn head(&self) -> Result<ChangeNo> {
        let bytes = self.get(&Key::note(HEAD))?;
        let number = bytes.and_then(|bytes| bytes.try_into().ok());
        Ok(ChangeNo(u64::from_be_bytes(number.ok_or_else(|| Error::missing(&Key::note(HEAD)))?)))
    }
}

impl<E: Envelope> Journal for Guarded<E> {
    fn initialise(&self) -> Result<()> {
        self.write(vec![head_write(ChangeNo(0))])
    }

    fn append(&self, records: &[(ChangeNo, Vec<u8>)], writes: WriteSource<'_>) -> Result<()> {
        let wrap = |(change, record): &(ChangeNo, Vec<u8>)| {
            Ok((*change, self.envelope.wrap(&place(&Key::Record(*change)), record.clone())?))
        };
        self.inner.append(&records.iter().map(wrap).collect::<Result<Vec<_>>>()?, &|put| {
            writes(&mut |write| put(self.wrap(write)?))?;
            records.last().map_or(Ok(()), |(head, _)| put(self.wrap(head_write(*head))?))
        })
    }

    fn write(&self, writes: Vec<Write>) -> Result<()> {
        self.inner.write(writes.into_iter().map(|write| self.wrap(write)).collect::<Result<_>>()?)
    }

    fn appends_at_once(&self) -> bool {
        self.inner.appends_at_once()
    }

    fn check_in_place(&self) -> Result<()> {
        self.inner.check_in_place()
    }

    fn sync(&self) -> Result<()> {
        self.inner.sync()
    }

    fn close(&self) -> Result<()> {
        self.inner.close()
    }

    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let key = self.stored_key(key);
        let stored = self.inner.get(&key)?;
        stored.map(|stored| self.unwrap(&key, stored)).transpose()
    }

    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>> {
        // Read first: a head read later could name a change appended in between.
        let head = self.head()?;
        let mut records = self.inner.read_since(change, limit)?;
        let mut expected = change.next();
        for (number, body) in &mut records {
            if *number != expected {
                return Err(Error::missing(&Key::Record(expected)));
            }
            *body = self.unwrap(&Key::Record(expected), std::mem::take(body))?;
            expected = expected.next();
        }
        if records.len() < limit && expected <= head {
            return Err(Error::missing(&Key::Record(expected)));
        }
        Ok(records)
    }

    fn notes(&self) -> Result<Vec<String>> {
        let mut names = self.inner.notes()?;
        names.retain(|name| name != HEAD && name != KEYS);
        Ok(names)
    }

    fn retain_blobs(&self, head: ChangeNo, keep: &HashSet<BlobId>) -> Result<()> {
        let stored = keep.iter().map(|id| self.envelope.blob_id(*id));
        self.inner.retain_blobs(head, &stored.collect())
    }

    fn scrub(&self) -> Result<()> {
        self.inner.scrub()
    }

    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>> {
        self.inner.audit(&mut |key, stored| {
            let body = if key == Key::note(KEYS) { stored } else { self.unwrap(&key, stored)? };
            verify(key, body)
        })
    }

    fn secret_seed(&self) -> Option<u64> {
        self.envelope.secret_seed()
    }

    fn peers(&self) -> Option<&dyn Peers> {
        self.inner.peers()
    }
}
