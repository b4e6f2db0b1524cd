//! The bytes of a file while it is open for writing.

use crate::store::{Bytes, ChangeNo, Ino, merge};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Saved,
    /// Created or truncated by `open`, and nothing written yet. A shell closes a duplicate of its
    /// descriptor at this point, which must not publish an empty file.
    Bare,
    Written,
}

/// A commit of this draft, which the next one from the same handle continues.
#[derive(Clone, Copy)]
pub struct LastCommit {
    pub change: ChangeNo,
    pub ino: Ino,
    pub handle: u64,
}

pub struct Draft {
    /// What the writer started from.
    pub base: Bytes,
    pub bytes: Vec<u8>,
    pub progress: Progress,
    /// How many of the last bytes came through `O_APPEND`.
    appended: usize,
    /// The change that removed the file which this one replaces.
    pub replaces: Option<ChangeNo>,
    pub last: Option<LastCommit>,
}

impl Draft {
    pub fn new(base: Bytes, bytes: Vec<u8>, progress: Progress) -> Self {
        Self { base, bytes, progress, appended: 0, replaces: None, last: None }
    }

    pub fn append(&mut self, data: &[u8]) {
        self.bytes.extend_from_slice(data);
        self.appended += data.len();
        self.progress = Progress::Written;
    }

    pub fn write(&mut self, offset: usize, data: &[u8]) {
        let end = offset + data.len();
        if end > self.bytes.len() - self.appended {
            self.appended = 0;
        }
        self.bytes.resize(end.max(self.bytes.len()), 0);
        self.bytes[offset..end].copy_from_slice(data);
        self.progress = Progress::Written;
    }

    pub fn resize(&mut self, size: usize, progress: Progress) {
        self.bytes.resize(size, 0);
        self.appended = 0;
        self.progress = progress;
    }

    /// The draft's changes on top of `current`, and whether some of the same lines changed.
    pub fn merged_with(&self, current: &[u8]) -> (Vec<u8>, bool) {
        let (edited, appended) = self.bytes.split_at(self.bytes.len() - self.appended);
        let mut merged = merge(&self.base, edited, current);
        merged.bytes.extend_from_slice(appended);
        (merged.bytes, merged.conflict)
    }

    /// `own` is this draft's bytes, even if a merge was committed: the writer never saw that.
    pub fn saved(&mut self, own: Bytes, last: Option<LastCommit>) {
        (self.base, self.appended, self.progress) = (own, 0, Progress::Saved);
        (self.replaces, self.last) = (None, last.or(self.last));
    }
}
