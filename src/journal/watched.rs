//! A journal in RAM that a test can count, hold up and fill.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

use super::{BlobId, ChangeNo, Error, Journal, Key, Ram, Result, Verify, Write, WriteSource};

thread_local! {
    /// By thread, so that the store's background work does not count.
    static BYTES_READ: Cell<usize> = const { Cell::new(0) };
}

pub struct Watched {
    inner: Ram,
    /// How many appends have begun.
    pub appends: AtomicUsize,
    /// An append waits for this.
    pub gate: Mutex<()>,
    /// An append with a larger value finds the disk full.
    pub largest_value: AtomicUsize,
}

impl Watched {
    pub fn new() -> Arc<Self> {
        let (appends, largest_value) = (0.into(), usize::MAX.into());
        Arc::new(Self { inner: Ram::default(), appends, gate: Mutex::default(), largest_value })
    }

    /// How many bytes `work` gets from any such journal, value by value.
    pub fn bytes_read_by(work: impl FnOnce()) -> usize {
        BYTES_READ.set(0);
        work();
        BYTES_READ.get()
    }

    pub fn as_journal(self: &Arc<Self>) -> Arc<dyn Journal> {
        self.clone()
    }
}

impl Journal for Watched {
    fn append(&self, records: &[(ChangeNo, Vec<u8>)], writes: WriteSource<'_>) -> Result<()> {
        self.appends.fetch_add(1, SeqCst);
        drop(self.gate.lock());
        let fits =
            |write: &Write| write.1.iter().all(|it| it.len() <= self.largest_value.load(SeqCst));
        self.inner.append(records, &|put| {
            writes(&mut |write| if fits(&write) { put(write) } else { Err(Error::Full) })
        })
    }

    fn write(&self, writes: Vec<Write>) -> Result<()> {
        self.inner.write(writes)
    }

    fn sync(&self) -> Result<()> {
        self.inner.sync()
    }

    fn close(&self) -> Result<()> {
        self.inner.close()
    }

    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        let value = self.inner.get(key)?;
        BYTES_READ.set(BYTES_READ.get() + value.as_ref().map_or(0, Vec::len));
        Ok(value)
    }

    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>> {
        self.inner.read_since(change, limit)
    }

    fn notes(&self) -> Result<Vec<String>> {
        self.inner.notes()
    }

    fn retain_blobs(&self, head: ChangeNo, keep: &HashSet<BlobId>) -> Result<()> {
        self.inner.retain_blobs(head, keep)
    }

    fn scrub(&self) -> Result<()> {
        self.inner.scrub()
    }

    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>> {
        self.inner.audit(verify)
    }
}
