//! Copying a whole store, with its history, into another journal.

use std::collections::HashSet;

use super::codec::encode_record;
use super::{Error, MemPath, Result, Store, View};
use crate::journal::{Batch, Journal, Key};

impl Store {
    /// Fills the empty `target`. `progress` gets how many changes are done, and of how many.
    pub fn copy_to(&self, target: &dyn Journal, progress: impl Fn(u64, u64)) -> Result<()> {
        self.save_activity()?;
        self.save_accesses()?;
        let _writer = self.writer.lock();

        let (head, floor) = (self.tree().head(), self.index()?.floor);
        let (mut batch, mut copied) = (Batch::default(), HashSet::new());
        let push = |batch: &mut Batch, key, body| -> Result<()> {
            Ok(batch.push(key, body).map_or(Ok(()), |full| target.write(full))?)
        };
        let mut copy = |batch: &mut Batch, content| match copied
            .insert(content)
            .then(|| self.read_uncached(content))
        {
            Some(Ok(bytes)) if !bytes.is_empty() => push(batch, Key::Blob(content.id), bytes),
            Some(Err(Error::Redacted)) => push(batch, Key::Blob(content.id), Vec::new()),
            Some(Err(error)) => Err(error),
            Some(Ok(_)) | None => Ok(()),
        };
        let mut last = None;
        for change in (floor.0 + 1..=head.0).map(super::ChangeNo) {
            let record = self.commit_at(change)?.record;
            let entries = record.steps.iter().flat_map(|step| [step.before, step.after]).flatten();
            let mut contents =
                entries.filter(|entry| !entry.scratch).filter_map(|entry| entry.content());
            contents.try_for_each(|content| copy(&mut batch, content))?;
            if let Some((earlier, bytes)) = last.replace((change, encode_record(&record)?)) {
                push(&mut batch, Key::Change(earlier), bytes)?;
            }
            progress(change.0 - floor.0, head.0 - floor.0);
        }
        let live = self.tree().walk(&MemPath::root());
        live.iter()
            .filter_map(|(_, entry)| entry.content())
            .try_for_each(|it| copy(&mut batch, it))?;
        for name in self.journal.notes()? {
            let key = Key::Note(name);
            let body = self.journal.get(&key)?.unwrap_or_default();
            push(&mut batch, key, body)?;
        }
        // The last record is appended, which makes it the head.
        match last {
            Some((change, record)) => target.append(change, record, batch.take())?,
            None => target.write(batch.take())?,
        }
        Ok(target.sync()?)
    }
}
