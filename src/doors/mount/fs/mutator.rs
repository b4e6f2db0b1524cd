//! The locked file system, for one request that changes it. Whenever the request has to wait, for
//! the store or for much data, it releases the lock, so that reads go on.

use std::ops::{Deref, DerefMut};

use parking_lot::MutexGuard;

use super::{Fs, Result};
use crate::store::{self, Author, Done, Entry, MemPath, Store, Txn, Writer};

/// The most bytes that the reading thread loads or saves itself. More would hold up the reads.
const SMALL: u64 = 256 << 10;
/// How many times as fast bytes are copied as they are loaded or saved.
const COPY_SPEEDUP: u64 = 8;

/// What a request is going to need.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    NoCommit,
    SmallCommit,
    Long,
}

impl Fs {
    /// What loading `entry`, or appending to it, counts as for [`Effort::with_bytes`].
    pub(super) fn bytes_to_handle(&self, entry: Entry) -> u64 {
        let is_at_hand = entry.content().is_some_and(|it| self.store.contents.is_at_hand(it));
        entry.size() / if is_at_hand { COPY_SPEEDUP } else { 1 }
    }
}

impl Effort {
    /// This, unless the request also handles too many `bytes`.
    pub fn with_bytes(self, bytes: u64) -> Self {
        if bytes <= SMALL { self } else { Self::Long }
    }
}

pub struct Mutator<'a> {
    fs: MutexGuard<'a, Fs>,
    store: &'a Store,
    /// False on the thread that serves the reads.
    may_wait: bool,
    writer: Option<Writer<'a>>,
    pub committed: bool,
}

impl<'a> Mutator<'a> {
    /// For a thread that may wait.
    pub fn new(fs: MutexGuard<'a, Fs>, store: &'a Store) -> Self {
        Self { fs, store, may_wait: true, writer: None, committed: false }
    }

    /// For the reading thread, which may not wait. `None` if a request of this `effort` would.
    pub fn at_once(fs: MutexGuard<'a, Fs>, store: &'a Store, effort: Effort) -> Option<Self> {
        store.check_last_write().ok()?;
        let writer = match effort {
            Effort::NoCommit => None,
            Effort::SmallCommit if !store.subscribers.any_settles_slowly() => {
                Some(store.writer_at_once()?)
            }
            Effort::SmallCommit | Effort::Long => return None,
        };
        Some(Self { fs, store, may_wait: false, writer, committed: false })
    }

    pub(super) fn unlocked<T>(&mut self, work: impl FnOnce(&Store) -> T) -> T {
        let value = MutexGuard::unlocked(&mut self.fs, || work(self.store));
        self.fs.follow();
        value
    }

    /// Commits what `work` stages. That gets the file system and the tree as of the same record.
    pub(super) fn transact<T>(
        &mut self,
        author: &Author,
        command: &str,
        mut work: impl FnMut(&mut MutexGuard<'_, Fs>, &mut Txn<'_>) -> Result<T>,
    ) -> Result<Done<T>> {
        let lock = MutexGuard::mutex(&self.fs);
        let stage = |txn: &mut Txn<'_>| {
            let mut fs = lock.lock();
            fs.follow();
            txn.start_from(fs.tree.clone());
            work(&mut fs, txn)
        };
        let done = MutexGuard::unlocked(&mut self.fs, || match &mut self.writer {
            Some(writer) => writer.transact(author, command, stage),
            None => self.store.transact(author, command, stage),
        });
        self.fs.follow();
        self.committed |= done.as_ref().is_ok_and(|done| done.change.is_some());
        done
    }

    /// Gives `path` a new inode, for when the kernel's view of the old one cannot be corrected.
    pub(super) fn renumber(&mut self, path: &MemPath) {
        let (store, held) = (self.store, self.writer.take());
        let writer = held.unwrap_or_else(|| self.unlocked(|_| store.writer()));
        self.fs.follow();
        self.fs.tree = writer.renumber(path);
        self.writer = (!self.may_wait).then_some(writer);
    }

    pub(super) fn check_writable(&mut self) -> Result<()> {
        match self.may_wait {
            _ if self.stopped => Err(store::Error::Closed.into()),
            true => Ok(self.unlocked(Store::check_writable)?),
            false => Ok(()),
        }
    }

    /// A shell ignores a `close` that fails, so `open` also makes sure of the store's files.
    pub(super) fn check_openable(&mut self) -> Result<()> {
        self.check_writable()?;
        Ok(self.store.check_in_place()?)
    }
}

impl Deref for Mutator<'_> {
    type Target = Fs;

    fn deref(&self) -> &Fs {
        &self.fs
    }
}

impl DerefMut for Mutator<'_> {
    fn deref_mut(&mut self) -> &mut Fs {
        &mut self.fs
    }
}
