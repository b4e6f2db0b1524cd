//! Copying a whole store, with its history, into another journal.

use std::collections::HashSet;

use super::codec::encode;
use super::{Error, MemPath, Result, Store, View};
use crate::journal::{Journal, Key, Write};

const BATCH_BYTES: usize = 4 << 20;

/// Writes in transactions of a moderate size.
struct Batch<'a> {
    target: &'a dyn Journal,
    writes: Vec<Write>,
    bytes: usize,
}

impl Batch<'_> {
    fn push(&mut self, key: Key, body: Vec<u8>) -> Result<()> {
        self.bytes += body.len();
        self.writes.push((key, Some(body)));
        if self.bytes > BATCH_BYTES {
            self.bytes = 0;
            self.target.write(std::mem::take(&mut self.writes))?;
        }
        Ok(())
    }
}

impl Store {
    /// Fills the empty `target`, where this machine's notes belong to `host`. `progress` gets how
    /// many changes are done, and of how many.
    pub fn copy_to(
        &self,
        target: &dyn Journal,
        host: &str,
        progress: impl Fn(u64, u64),
    ) -> Result<()> {
        self.save_activity()?;
        self.save_accesses()?;
        let _writer = self.writer.lock();
        self.catch_up()?;
        let (head, floor) = (self.tree().head(), self.index()?.floor);
        let (mut batch, mut copied) =
            (Batch { target, writes: Vec::new(), bytes: 0 }, HashSet::new());
        let mut copy = |batch: &mut Batch<'_>, content| match copied
            .insert(content)
            .then(|| self.read_uncached(content))
        {
            Some(Ok(bytes)) if !bytes.is_empty() => batch.push(Key::Blob(content.id), bytes),
            Some(Err(Error::Redacted)) => batch.push(Key::Blob(content.id), Vec::new()),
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
            if let Some((earlier, bytes)) = last.replace((change, encode(&record)?)) {
                batch.push(Key::Change(earlier), bytes)?;
            }
            progress(change.0 - floor.0, head.0 - floor.0);
        }
        let live = self.tree().walk(&MemPath::root());
        live.iter()
            .filter_map(|(_, entry)| entry.content())
            .try_for_each(|it| copy(&mut batch, it))?;
        for name in self.journal.notes()? {
            let new = match name.split_once('@') {
                Some((bare, _)) if name == self.local_name(bare) => format!("{bare}@{host}"),
                Some(_) => continue,
                None => name.clone(),
            };
            batch.push(Key::Note(new), self.journal.get(&Key::Note(name))?.unwrap_or_default())?;
        }
        // The last record is appended, which makes it the head.
        match last {
            Some((change, record)) => target.append(change, record, batch.writes)?,
            None => target.write(batch.writes)?,
        }
        Ok(target.sync()?)
    }
}
