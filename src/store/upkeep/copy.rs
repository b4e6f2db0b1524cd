//! Copying a whole store, with its history, into another journal.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::journal::{self, Batch, Journal, Key, Write};
use crate::store::contents::{Additions, Contents, MAX_WHOLE};
use crate::store::history::is_index_note;
use crate::store::typed_journal::encode_record;
use crate::store::{ChangeNo, Content, Error, Hashed, Result, Store};

/// How many large contents are kept for their next versions.
const MAX_KEPT: usize = 4;

struct Copier<'a> {
    source: &'a Contents,
    /// Cuts each content anew, since an encrypted store does that in a way of its own.
    contents: &'a Contents,
    additions: Additions<'a>,
    kept: HashMap<Content, Hashed>,
    journal: &'a dyn Journal,
    batch: Batch,
    copied: HashSet<Content>,
}

impl Copier<'_> {
    fn push(&mut self, write: Write) -> journal::Result<()> {
        self.batch.push(write).map_or(Ok(()), |full| self.journal.write(full))
    }

    /// Reads only what differs from `earlier`, if that was copied a moment ago.
    fn hash(&mut self, content: Content, earlier: Option<Content>) -> Result<Hashed> {
        if let Some(earlier) = earlier.and_then(|it| self.kept.remove(&it)) {
            let keep = self.source.start_in_shared_parts(earlier.content, content)?;
            let end = self.source.read_range(content, keep..content.size)?;
            let hashed = self.contents.hash_with_end(&earlier, keep as usize, &end);
            if hashed.content == content {
                return Ok(hashed);
            }
        }
        Ok(self.contents.hash_as(content, self.source.read_uncached(content)?))
    }

    fn copy(&mut self, content: Content, earlier: Option<Content>) -> Result<()> {
        if !self.copied.insert(content) {
            return Ok(());
        }
        let hashed = match self.hash(content, earlier) {
            Err(Error::Redacted) => {
                return Ok(self.push((Key::Blob(content.id), Some(Vec::new())))?);
            }
            hashed => hashed?,
        };
        let mut writes = Vec::new();
        self.additions.add(&hashed)?;
        self.additions.write(&mut |write| {
            writes.push(write);
            Ok(())
        })?;
        self.additions.forget_values();
        if content.size > MAX_WHOLE {
            if self.kept.len() == MAX_KEPT {
                self.kept.clear();
            }
            self.kept.insert(content, hashed);
        }
        Ok(writes.into_iter().try_for_each(|write| self.push(write))?)
    }
}

impl Store {
    /// Fills the empty `target`. `progress` gets how many changes are done, and of how many.
    pub fn copy_to(&self, target: &Arc<dyn Journal>, progress: impl Fn(u64, u64)) -> Result<()> {
        self.activity.save()?;
        self.accesses.save()?;
        let _writer = self.writer();
        let (tree, floor) = (self.tree(), self.typed_journal.floor()?);
        let contents = Contents::new(target.clone());
        let mut copier = Copier {
            source: &self.contents,
            contents: &contents,
            additions: Additions::to(&contents),
            kept: HashMap::new(),
            journal: &**target,
            batch: Batch::default(),
            copied: HashSet::new(),
        };
        let mut last = None;
        for change in (floor.0 + 1..=tree.head().0).map(ChangeNo) {
            let record = self.typed_journal.record(change)?;
            for [before, after] in record.kept_pairs() {
                before.map(|it| copier.copy(it, None)).transpose()?;
                after.map(|it| copier.copy(it, before)).transpose()?;
            }
            if let Some((earlier, bytes)) = last.replace((change, encode_record(&record)?)) {
                copier.push((Key::Record(earlier), Some(bytes)))?;
            }
            progress(change.0 - floor.0, tree.head().0 - floor.0);
        }
        tree.contents().into_iter().try_for_each(|it| copier.copy(it, None))?;
        for name in self.journal.notes()?.into_iter().filter(|name| !is_index_note(name)) {
            let key = Key::Note(name);
            let body = self.journal.get(&key)?;
            copier.push((key, body))?;
        }
        target.write(copier.batch.take())?;
        // The last record is appended, which makes it the head.
        target.append(last.as_slice(), &|_| Ok(()))?;
        Ok(target.sync()?)
    }
}
