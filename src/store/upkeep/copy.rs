//! Copying a whole store, with its history, into another journal.

use std::collections::HashSet;
use std::sync::Arc;

use crate::journal::{self, Batch, Journal, Key, Write};
use crate::store::contents::{Additions, Contents};
use crate::store::history::is_index_note;
use crate::store::typed_journal::encode_record;
use crate::store::{ChangeNo, Content, Error, Result, Store};

struct Copier<'a> {
    source: &'a Contents,
    /// Cuts each content anew, since an encrypted store does that in a way of its own.
    contents: Contents,
    journal: &'a dyn Journal,
    batch: Batch,
    copied: HashSet<Content>,
}

impl Copier<'_> {
    fn push(&mut self, write: Write) -> journal::Result<()> {
        self.batch.push(write).map_or(Ok(()), |full| self.journal.write(full))
    }

    fn copy(&mut self, content: Content) -> Result<()> {
        if !self.copied.insert(content) {
            return Ok(());
        }
        let bytes = match self.source.read_uncached(content) {
            Err(Error::Redacted) => {
                return Ok(self.push((Key::Blob(content.id), Some(Vec::new())))?);
            }
            bytes => bytes?,
        };
        let (mut additions, mut writes) = (Additions::to(&self.contents), Vec::new());
        additions.add(&self.contents.hash(bytes, None))?;
        additions.write(&mut |write| {
            writes.push(write);
            Ok(())
        })?;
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
        let mut copier = Copier {
            source: &self.contents,
            contents: Contents::new(target.clone()),
            journal: &**target,
            batch: Batch::default(),
            copied: HashSet::new(),
        };
        let mut last = None;
        for change in (floor.0 + 1..=tree.head().0).map(ChangeNo) {
            let record = self.typed_journal.record(change)?;
            record.kept_contents().try_for_each(|it| copier.copy(it))?;
            if let Some((earlier, bytes)) = last.replace((change, encode_record(&record)?)) {
                copier.push((Key::Record(earlier), Some(bytes)))?;
            }
            progress(change.0 - floor.0, tree.head().0 - floor.0);
        }
        tree.contents().into_iter().try_for_each(|it| copier.copy(it))?;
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
