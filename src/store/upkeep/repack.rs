//! The migration from format 1, which stored each version whole.
//!
//! Both forms can be read, and each batch is an ordinary transaction. So a kill or a full disk
//! leaves a whole store, and the next start goes on.

use std::collections::HashSet;
use std::time::Duration;

use crate::store::contents::MAX_WHOLE;
use crate::store::{Author, Content, Entry, MemPath, Result, Step, Store, Txn, View};

/// Says that no large content is stored whole.
const NOTE: &str = "repacked@";
const BYTES_PER_BATCH: u64 = 32 << 20;

fn is_large_memory(entry: &Entry) -> bool {
    !entry.scratch && entry.size() > MAX_WHOLE
}

fn stage(store: &Store, txn: &mut Txn<'_>, contents: &[Content]) -> Result<()> {
    // So that it starts again after another host's redaction, and brings nothing back.
    txn.depend_on_everything();
    for content in contents {
        match store.contents.unsplit(*content) {
            Ok(Some(bytes)) => {
                _ = txn.staged.contents.insert(*content, store.contents.hash_as(*content, bytes))
            }
            Err(error) if !error.is_lost_content() => return Err(error),
            Ok(None) | Err(_) => {}
        }
    }
    txn.staged.repacks = !txn.staged.contents.is_empty();
    Ok(())
}

impl Store {
    /// Splits the large contents of format 1 into parts. `progress` gets how many are done, and of how
    /// many.
    pub fn repack(&self, mut progress: impl FnMut(usize, usize)) -> Result<()> {
        if self.note::<bool>(NOTE)?.is_some() {
            return Ok(());
        }
        let (author, mut repacked) = (Author::memmount(), false);
        let mut large = self.large_contents()?.into_iter().peekable();
        let count = large.len();
        while large.peek().is_some() {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(content) = large.next_if(|_| bytes < BYTES_PER_BATCH) {
                bytes += batch.push_mut(content).size;
            }
            let done = self.writer().transact(&author, "repack", |txn| stage(self, txn, &batch))?;
            repacked |= done.change.is_some();
            if repacked {
                progress(count - large.len(), count);
            }
        }
        if repacked {
            // That gives the freed room back to the disk.
            self.upkeep.sweeper.sweep(self, Duration::ZERO)?;
        }
        self.set_note(NOTE, &true)
    }

    /// In the order of their changes, so that versions that share parts are close.
    fn large_contents(&self) -> Result<Vec<Content>> {
        let (mut contents, mut seen) = (Vec::new(), HashSet::new());
        let mut add = |entry: Entry| {
            contents.extend(entry.content().filter(|it| it.size > MAX_WHOLE && seen.insert(*it)));
        };
        self.typed_journal.scan(self.typed_journal.floor()?, |record| {
            record.steps.iter().flat_map(Step::entries).filter(is_large_memory).for_each(&mut add);
            Ok(())
        })?;
        self.tree().walk(&MemPath::root()).into_iter().for_each(|(_, entry)| add(entry));
        Ok(contents)
    }
}
