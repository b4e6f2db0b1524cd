//! Contents on the control socket. They follow their message, each as its length and its bytes, so
//! that neither end holds an encoded copy, and the sender only one content at a time.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Read, Write};

use anyhow::{Context, bail, ensure};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::store::{Bytes, MAX_FILE};

/// One change is held in RAM as a whole.
const MAX_CHANGE: u64 = 512 << 20;
/// A change up to this size waits for no other.
const SMALL_CHANGE: u64 = 4 << 20;

/// Held for as long as a large change is in this process's RAM. Taken before any other lock.
static LARGE_CHANGE: Mutex<()> = Mutex::new(());

/// The content of a file in a request. The message only keeps its place.
#[derive(Serialize, Deserialize)]
pub struct Data {
    #[serde(skip)]
    source: Source,
}

#[derive(Default)]
enum Source {
    #[default]
    Awaited,
    Held(Bytes),
    Deferred(Box<dyn Fn() -> anyhow::Result<Vec<u8>> + Send + Sync>),
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Data").finish_non_exhaustive()
    }
}

impl Data {
    pub fn held(bytes: impl Into<Bytes>) -> Self {
        Self { source: Source::Held(bytes.into()) }
    }

    /// `read` is called when it is this content's turn to be sent.
    pub fn deferred(read: impl Fn() -> anyhow::Result<Vec<u8>> + Send + Sync + 'static) -> Self {
        Self { source: Source::Deferred(Box::new(read)) }
    }

    pub fn read(&self) -> anyhow::Result<Cow<'_, [u8]>> {
        match &self.source {
            Source::Awaited => bail!("a content has not arrived"),
            Source::Held(bytes) => Ok(Cow::Borrowed(bytes)),
            Source::Deferred(read) => read().map(Cow::Owned),
        }
    }

    /// Without a copy, if it is held.
    pub fn share(&self) -> anyhow::Result<Bytes> {
        match &self.source {
            Source::Held(bytes) => Ok(bytes.clone()),
            _ => self.read().map(Bytes::from),
        }
    }
}

/// A content as a reply.
#[derive(Serialize, Deserialize)]
pub struct Attachment {
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

pub fn check_total(bytes: u64) -> anyhow::Result<()> {
    let limit = MAX_CHANGE >> 20;
    ensure!(
        bytes <= MAX_CHANGE,
        "one import is at most {limit} MiB; import its folders one by one"
    );
    Ok(())
}

pub fn write_content(stream: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    stream.write_all(&(bytes.len() as u64).to_le_bytes())?;
    stream.write_all(bytes)
}

fn read_size(stream: &mut impl Read) -> anyhow::Result<u64> {
    let mut size = [0; 8];
    stream.read_exact(&mut size).context("the contents stopped coming")?;
    let size = u64::from_le_bytes(size);
    ensure!(size <= MAX_FILE, "a file is over {} MiB; move it away", MAX_FILE >> 20);
    Ok(size)
}

pub fn read_content(stream: &mut impl Read) -> anyhow::Result<Vec<u8>> {
    let mut bytes = vec![0; read_size(stream)? as usize];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The RAM for the contents of one change. Drop it after them.
#[derive(Default)]
pub struct Allowance {
    bytes: u64,
    turn: Option<MutexGuard<'static, ()>>,
}

impl Allowance {
    /// Once the change is large, this waits until no other is, so that they do not add up.
    pub fn grow(&mut self, bytes: u64) -> anyhow::Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        check_total(self.bytes)?;
        if self.bytes > SMALL_CHANGE && self.turn.is_none() {
            self.turn = Some(LARGE_CHANGE.lock());
        }
        Ok(())
    }

    /// Reads a content straight into the allocation that the store will keep.
    pub fn receive(&mut self, stream: &mut impl Read) -> anyhow::Result<Data> {
        let size = read_size(stream)?;
        self.grow(size)?;
        let mut bytes = Bytes::from(vec![0; size as usize]);
        stream.read_exact(Bytes::make_mut(&mut bytes)).context("the contents stopped coming")?;
        Ok(Data::held(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_content_arrives_whole_and_is_not_copied_again() {
        let mut wire = Vec::new();
        [&b"a\n\xff"[..], b""].iter().for_each(|it| write_content(&mut wire, it).unwrap());
        let (mut stream, mut allowance) = (&*wire, Allowance::default());
        let data = allowance.receive(&mut stream).unwrap();
        assert_eq!(*data.read().unwrap(), *b"a\n\xff");
        assert!(Bytes::ptr_eq(&data.share().unwrap(), &data.share().unwrap()));
        assert!(allowance.receive(&mut stream).unwrap().read().unwrap().is_empty());
        assert!(allowance.receive(&mut &wire[..10]).is_err());
    }

    #[test]
    fn a_limit_is_checked_before_the_bytes_are_read() {
        let refusal = |held, size: u64| {
            let mut allowance = Allowance::default();
            allowance.grow(held).unwrap();
            allowance.receive(&mut &size.to_le_bytes()[..]).unwrap_err().to_string()
        };
        assert!(refusal(0, MAX_FILE + 1).contains("over 64 MiB"));
        assert!(refusal(MAX_CHANGE, 1).contains("at most 512 MiB"));
    }

    #[test]
    fn only_a_large_change_keeps_another_waiting() {
        let (mut large, mut small) = (Allowance::default(), Allowance::default());
        large.grow(SMALL_CHANGE).unwrap();
        large.grow(1).unwrap();
        assert!(LARGE_CHANGE.try_lock().is_none());
        small.grow(SMALL_CHANGE).unwrap();
        drop(large);
        small.grow(1).unwrap();
    }
}
