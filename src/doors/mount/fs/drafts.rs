//! The bytes of the files that are open for writing.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Error, Result};
use crate::store::{ChangeNo, Held, Ino, MAX_FILE};

/// What all drafts may take together.
pub const MAX_BYTES: usize = 256 << 20;
/// Past that, this much more is for small files only, so that a memory of ordinary size can always be saved.
const RESERVE: usize = 64 << 20;
const SMALL_FILE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Saved,
    /// Created or truncated by `open`, and nothing written yet. A shell closes a duplicate of its
    /// descriptor at this point, which must not publish an empty file.
    Emptied,
    Written,
}

/// A commit of this draft, which the next one from the same handle continues.
#[derive(Clone, Copy)]
pub struct LastRecord {
    pub change: ChangeNo,
    pub ino: Ino,
    pub handle: u64,
}

/// A copy shares the bytes, so a save can work on one with no lock held.
#[derive(Clone)]
pub struct Draft {
    /// What the writer started from.
    pub base: Held,
    bytes: Arc<Vec<u8>>,
    pub progress: Progress,
    /// How many of the last bytes came through `O_APPEND`.
    appended: usize,
    /// Since its last save it was changed in another way too.
    pub is_edited: bool,
    /// The change that removed the file which this one replaces.
    pub replaces: Option<ChangeNo>,
    pub last: Option<LastRecord>,
}

impl Draft {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What was edited, and what was then appended. That goes to the end of whatever is there by now.
    pub fn edited_and_appended(&self) -> (&[u8], &[u8]) {
        self.bytes.split_at(self.bytes.len() - self.appended)
    }

    /// `own` is this draft's bytes, even if a merge was committed: the writer never saw that.
    pub fn saved(&mut self, own: Held, last: Option<LastRecord>) {
        (self.base, self.appended, self.progress) = (own, 0, Progress::Saved);
        (self.is_edited, self.replaces, self.last) = (false, None, last.or(self.last));
    }
}

#[derive(Default)]
pub struct Drafts {
    open: HashMap<Ino, Draft>,
    /// The sum of their capacities.
    taken: usize,
}

impl Drafts {
    pub fn get(&self, ino: Ino) -> Option<&Draft> {
        self.open.get(&ino)
    }

    pub fn get_mut(&mut self, ino: Ino) -> Result<&mut Draft> {
        self.open.get_mut(&ino).ok_or(Error::NotFound)
    }

    pub fn progress(&self, ino: Ino) -> Progress {
        self.get(ino).map_or(Progress::Saved, |draft| draft.progress)
    }

    pub fn is_unsaved(&self, ino: Ino) -> bool {
        self.progress(ino) != Progress::Saved
    }

    /// Fails unless there is room for `more` bytes, in a draft that then has `size`.
    pub fn check_room(&self, more: usize, size: usize) -> Result<()> {
        let limit = MAX_BYTES + if size <= SMALL_FILE { RESERVE } else { 0 };
        if more == 0 || self.taken + more <= limit { Ok(()) } else { Err(Error::DraftsFull) }
    }

    pub fn begin(&mut self, ino: Ino, base: Held, bytes: Vec<u8>) -> Result<()> {
        self.remove(ino);
        self.check_room(bytes.capacity(), bytes.len())?;
        self.taken += bytes.capacity();
        let (bytes, progress) = (Arc::new(bytes), Progress::Saved);
        let draft = Draft {
            base,
            bytes,
            progress,
            appended: 0,
            is_edited: false,
            replaces: None,
            last: None,
        };
        self.open.insert(ino, draft);
        Ok(())
    }

    pub fn remove(&mut self, ino: Ino) {
        self.taken -= self.open.remove(&ino).map_or(0, |draft| draft.bytes.capacity());
    }

    /// Writes at `offset`, or with `None` at the end.
    pub fn write(&mut self, ino: Ino, offset: Option<usize>, data: &[u8]) -> Result<()> {
        let length = self.get_mut(ino)?.bytes.len();
        let start = offset.unwrap_or(length);
        let end = start + data.len();
        self.set_length(ino, end.max(length))?;
        let draft = self.get_mut(ino)?;
        Arc::make_mut(&mut draft.bytes)[start..end].copy_from_slice(data);
        match offset {
            None => draft.appended += data.len(),
            Some(_) if end > length - draft.appended => draft.appended = 0,
            Some(_) => {}
        }
        (draft.is_edited, draft.progress) =
            (draft.is_edited || offset.is_some(), Progress::Written);
        Ok(())
    }

    pub fn resize(&mut self, ino: Ino, size: usize, progress: Progress) -> Result<()> {
        self.set_length(ino, size)?;
        let draft = self.get_mut(ino)?;
        (draft.appended, draft.is_edited, draft.progress) = (0, true, progress);
        Ok(())
    }

    fn set_length(&mut self, ino: Ino, length: usize) -> Result<()> {
        let old = self.get_mut(ino)?.bytes.capacity();
        // Doubling would leave up to half of the limit unused.
        let grown = length.max((old + old / 4).min(MAX_FILE as usize));
        let capacity = if length > old { grown } else { old.min(2 * length) };
        self.check_room(capacity.saturating_sub(old), length)?;
        let bytes = Arc::make_mut(&mut self.get_mut(ino)?.bytes);
        bytes.reserve_exact(capacity.saturating_sub(bytes.len()));
        bytes.resize(length, 0);
        bytes.shrink_to(capacity);
        let new = bytes.capacity();
        self.taken = self.taken + new - old;
        Ok(())
    }
}
