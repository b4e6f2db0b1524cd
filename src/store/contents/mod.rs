//! The bytes of files. They load from the journal on demand, whole or a range at a time.

mod additions;
mod cache;
mod hashed;
mod parts;
mod rolling;
mod shared;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{BlobId, Bytes, Content, Error, Record, Result};
use crate::journal::{self, Journal, Key};
pub(super) use additions::Additions;
use cache::Cache;
pub use hashed::Hashed;
pub(super) use parts::MAX_WHOLE;
use parts::{Packing, Part};
pub(super) use rolling::{LineChange, RollingText};

/// A content up to this size is held by copying it.
const MAX_COPIED: u64 = 256 << 10;

/// A content that stays readable, whatever becomes of its path.
#[derive(Clone)]
pub enum Held {
    Copy(Bytes),
    /// Sweeps spare it. A redaction does not.
    Stored(Arc<Content>),
}

pub struct Contents {
    journal: Arc<dyn Journal>,
    packing: Packing,
    cache: Mutex<Cache>,
    held: Mutex<Vec<Weak<Content>>>,
    /// From then on nothing stored is reused, so that saving a text again mends it.
    has_met_damage: AtomicBool,
}

impl Contents {
    pub(super) fn new(journal: Arc<dyn Journal>) -> Self {
        let seed = journal.secret_seed();
        Self {
            packing: seed.map_or(Packing::Compressed, |seed| Packing::Disguised { seed }),
            journal,
            cache: Mutex::new(Cache::new()),
            held: Mutex::default(),
            has_met_damage: AtomicBool::new(false),
        }
    }

    pub fn read(&self, content: Content) -> Result<Bytes> {
        let mut cache = self.cache.lock();
        if let Some(bytes) = cache.get(content.id) {
            return Ok(bytes);
        }
        let clearings = cache.clearings;
        drop(cache);
        let bytes = Bytes::from(self.read_uncached(content)?);
        let mut cache = self.cache.lock();
        if cache.clearings == clearings {
            cache.insert(content.id, bytes.clone(), None);
        }
        Ok(bytes)
    }

    /// For a pass over many contents, which would push the useful ones out of the cache.
    pub fn read_uncached(&self, content: Content) -> Result<Vec<u8>> {
        match self.top(content)? {
            Part::Leaf(bytes) => Ok(bytes),
            list => {
                let mut bytes = Vec::with_capacity(content.size as usize);
                self.copy_range(list, 0..content.size, &mut bytes).map(|()| bytes)
            }
        }
    }

    /// Loads only the parts that `range` touches. It may reach past the end.
    pub fn read_range(&self, content: Content, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_range_into(content, range, &mut bytes).map(|()| bytes)
    }

    pub fn read_range_into(
        &self,
        content: Content,
        range: Range<u64>,
        to: &mut Vec<u8>,
    ) -> Result<()> {
        let cached = self.cache.lock().get(content.id);
        match cached {
            Some(bytes) => to.extend_from_slice(Held::slice(&bytes, range)),
            None => self.copy_range(self.top(content)?, range, to)?,
        }
        Ok(())
    }

    /// Gives `bytes` their id. That is quick for as far as they start like `earlier`, if that was
    /// saved a short while ago.
    pub fn hash(&self, bytes: impl Into<Bytes>, earlier: Option<Content>) -> Hashed {
        Hashed::new(self.packing, bytes.into(), self.saved_lately(earlier).as_ref())
    }

    /// For storing `content` anew. It keeps its id, even if `check` would find that to be wrong.
    pub(super) fn hash_as(&self, content: Content, bytes: Vec<u8>) -> Hashed {
        Hashed { content, ..self.hash(bytes, None) }
    }

    /// Like [`Contents::hash`], for bytes that are not to be stored.
    pub fn content_of(&self, bytes: &[u8], similar: Option<Content>) -> Content {
        self.saved_lately(similar).map_or_else(|| Content::of(bytes), |it| it.content_of(bytes))
    }

    /// Whether it can be read, and its next version hashed, at the speed of a copy.
    pub fn is_at_hand(&self, content: Content) -> bool {
        self.saved_lately(Some(content)).is_some()
    }

    fn saved_lately(&self, content: Option<Content>) -> Option<Hashed> {
        content.filter(|it| it.size > MAX_WHOLE).and_then(|it| self.cache.lock().hashed(it.id))
    }

    /// The first `keep` bytes of `earlier`, and then `end`.
    pub(super) fn hash_with_end(&self, earlier: &Hashed, keep: usize, end: &[u8]) -> Hashed {
        earlier.with_end(self.packing, keep, end)
    }

    pub fn hold(&self, content: Content) -> Result<Held> {
        if content.size <= MAX_COPIED {
            // Often it has just been replaced, and would only fill the cache.
            let cached = self.cache.lock().get(content.id);
            let loaded = || self.read_uncached(content).map(Bytes::from);
            return cached.map_or_else(loaded, Ok).map(Held::Copy);
        }
        let (content, mut held) = (Arc::new(content), self.held.lock());
        held.retain(|content| content.strong_count() > 0);
        held.push(Arc::downgrade(&content));
        Ok(Held::Stored(content))
    }

    pub fn read_held(&self, held: &Held) -> Result<Bytes> {
        match held {
            Held::Copy(bytes) => Ok(bytes.clone()),
            Held::Stored(content) => self.read(**content),
        }
    }

    pub(super) fn all_held(&self) -> Vec<Content> {
        self.held.lock().iter().filter_map(|content| Some(*content.upgrade()?)).collect()
    }

    /// Adds to `seen` the ids that `content` is stored under. Each is followed only once. Says
    /// whether those are final: a large content that is whole or redacted may yet be given parts.
    pub(super) fn mark(&self, content: Content, seen: &mut HashSet<BlobId>) -> Result<bool> {
        if !seen.insert(content.id) || content.size <= MAX_WHOLE {
            return Ok(true);
        }
        match self.top(content) {
            Ok(Part::List(parts)) => self.verify_parts(&parts, seen).map(|()| true),
            Ok(Part::Leaf(_)) | Err(Error::Redacted) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Checks each part that is not in `seen` against its id, and adds it. Goes on past a fault.
    pub(super) fn verify_parts(&self, parts: &[Content], seen: &mut HashSet<BlobId>) -> Result<()> {
        let mut verify = |part: &Content| {
            if !seen.insert(part.id) {
                return Ok(());
            }
            match self.part(*part)? {
                found if found.id()? != part.id => Err(mismatch()),
                Part::List(parts) => self.verify_parts(&parts, seen),
                Part::Leaf(_) => Ok(()),
            }
        };
        Vec::from_iter(parts.iter().map(&mut verify)).into_iter().collect()
    }

    /// Like [`Contents::mark`], but it also checks a content that is stored whole.
    pub(super) fn verify(&self, content: Content, seen: &mut HashSet<BlobId>) -> Result<()> {
        match self.top(content)? {
            Part::List(parts) => self.verify_parts(&parts, seen),
            Part::Leaf(bytes) if Content::of(&bytes) == content => Ok(()),
            Part::Leaf(_) => Err(mismatch()),
        }
    }

    /// The bytes of a large content that is still stored whole, as format 1 did.
    pub(super) fn unsplit(&self, content: Content) -> Result<Option<Vec<u8>>> {
        let whole = |top| if let Part::Leaf(bytes) = top { Some(bytes) } else { None };
        self.top(content).map(whole)
    }

    /// Forgets what the record has erased or made history.
    pub(super) fn committed(&self, record: &Record) {
        let mut cache = self.cache.lock();
        if record.erases.is_some() {
            return cache.clear();
        }
        for step in &record.steps {
            // Scratch stays, for an undo that comes after its sweep.
            let old = step.before.filter(|it| !it.scratch).and_then(|it| it.content());
            if let Some(old) =
                old.filter(|old| step.after.and_then(|it| it.content()) != Some(*old))
            {
                cache.remove(old.id);
            }
        }
        for step in &record.reviews {
            let [old, new] = [&step.before, &step.after].map(|it| it.as_ref()?.accepted_content());
            if let Some(old) = old.filter(|old| new.is_some_and(|new| new != *old)) {
                cache.remove(old.id);
            }
        }
    }

    pub(super) fn remember(&self, hashed: &Hashed) {
        if let Some(bytes) = hashed.whole.clone() {
            let large = (hashed.content.size > MAX_WHOLE).then(|| hashed.clone().into());
            self.cache.lock().insert(hashed.content.id, bytes, large);
        }
    }

    fn stored(&self, id: BlobId) -> Result<Vec<u8>> {
        let key = Key::Blob(id);
        match self.journal.get(&key).and_then(|it| it.ok_or_else(|| journal::Error::missing(&key)))
        {
            // Empty contents are never stored, so an empty value is a tombstone.
            Ok(bytes) if bytes.is_empty() => Err(Error::Redacted),
            Err(damage @ journal::Error::Damaged(_)) => {
                self.has_met_damage.store(true, Relaxed);
                Err(damage.into())
            }
            stored => Ok(stored?),
        }
    }

    pub(super) fn is_stored(&self, content: Content) -> Result<bool> {
        Ok(self.stored_size(content.id)? > 0)
    }

    /// The length of the value under `id`, or 0 if there is none to rely on.
    fn stored_size(&self, id: BlobId) -> Result<u64> {
        if self.has_met_damage.load(Relaxed) {
            return Ok(0);
        }
        match self.journal.get(&Key::Blob(id)) {
            Err(journal::Error::Damaged(_)) => Ok(0),
            stored => Ok(stored?.map_or(0, |bytes| bytes.len() as u64)),
        }
    }

    /// What is stored under the content's own id: all of it, or its top list.
    fn top(&self, content: Content) -> Result<Part> {
        let stored = if content.size == 0 { Vec::new() } else { self.stored(content.id)? };
        match stored.len() as u64 == content.size {
            true => Ok(Part::Leaf(stored)),
            false => Part::decode(content, &stored),
        }
    }

    fn part(&self, part: Content) -> Result<Part> {
        Part::decode(part, &self.stored(part.id)?)
    }

    fn copy_range(&self, from: Part, range: Range<u64>, to: &mut Vec<u8>) -> Result<()> {
        let parts = match from {
            Part::Leaf(bytes) => {
                to.extend_from_slice(Held::slice(&bytes, range));
                return Ok(());
            }
            Part::List(parts) => parts,
        };
        let mut start = 0;
        for part in parts {
            if range.start < start + part.size && start < range.end {
                let within = range.start.saturating_sub(start)..range.end - start;
                self.copy_range(self.part(part)?, within, to)?;
            }
            start += part.size;
        }
        Ok(())
    }
}

fn mismatch() -> Error {
    journal::Error::Damaged("its bytes do not match their hash".into()).into()
}

impl Held {
    /// As much of `range` as `bytes` has.
    pub fn slice(bytes: &[u8], range: Range<u64>) -> &[u8] {
        let clamp = |position: u64| position.min(bytes.len() as u64) as usize;
        &bytes[clamp(range.start)..clamp(range.end)]
    }
}
