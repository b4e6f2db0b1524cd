//! Changing the store: a transaction's way into the journal, and when changes are refused.

use super::{
    Author, ChangeNo, Commit, Error, Ino, MemPath, Record, Result, Store, Txn, Via, codec, txn,
};
use crate::journal::{self, Key};

/// What a transaction returned, and its number if it changed anything.
pub struct Done<T> {
    pub value: T,
    pub change: Option<ChangeNo>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Open,
    /// Only the doors that are saving their last edits may write.
    Closing,
    Closed,
}

#[derive(Default)]
pub(super) struct Writer {
    phase: Phase,
    /// Other hosts' changes are no longer taken in.
    pub aloof: bool,
    /// Why the last append failed.
    pub fault: Option<journal::Error>,
    /// The last sync failed. A change now would be one more that nobody can be sure of.
    unsynced: bool,
}

impl Store {
    /// Runs `work` on the newest tree and commits what it staged, all or nothing. `work` runs
    /// again if another host got in first. The commit survives the process at once; see
    /// [`Store::acknowledge`] for the rest.
    pub fn transact<T, E: From<Error>>(
        &self,
        author: &Author,
        command: &str,
        mut work: impl FnMut(&mut Txn<'_>) -> std::result::Result<T, E>,
    ) -> std::result::Result<Done<T>, E> {
        let mut writer = self.writer.lock();
        if let (Phase::Closed, _) | (Phase::Closing, Via::Tool | Via::Cli) =
            (&writer.phase, author.via)
        {
            return Err(Error::Closed.into());
        }
        self.check_synced(&mut writer)?;
        let (mut turn, mut newest) = (None, self.journal.peers().is_none());
        loop {
            let tree = self.tree.read();
            let mut txn = Txn::new(self, &tree);
            let outcome = work(&mut txn);
            if author.via.is_by_file() {
                tree.waiting_pins.give(txn.staged.steps.values_mut());
                txn.fold_temporaries();
            }
            let (staged, change) = (txn.staged, tree.head().next());
            drop(tree);
            // Without an append, nothing would notice that this host is behind.
            let idle = outcome.is_err() || staged.is_empty();
            if idle && !std::mem::replace(&mut newest, true) && self.pull()? {
                continue;
            }
            let value = outcome?;
            if idle {
                return Ok(Done { value, change: None });
            }
            match self.commit(change, author, command, staged) {
                Ok(()) => return Ok(Done { value, change: Some(change) }),
                Err(Error::Journal(journal::Error::Stale)) => {
                    drop(turn.take());
                    (turn, newest) = (Some(self.take_turn()?), true);
                }
                Err(error) => {
                    if let Error::Journal(fault) = &error {
                        log::error!("a change was not saved: {fault}");
                        writer.fault = Some(fault.clone());
                    }
                    return Err(error.into());
                }
            }
        }
    }

    fn commit(
        &self,
        change: ChangeNo,
        author: &Author,
        command: &str,
        staged: txn::Staged,
    ) -> Result<()> {
        let steps = staged.steps.into_values();
        let record = Record {
            time: staged.time,
            author: author.clone(),
            host: self.options.host.clone(),
            command: command.to_owned(),
            folds: Vec::from_iter(staged.folds),
            conflicts: staged.conflicts,
            erases: staged.erases,
            steps: steps.filter(|step| step.before != step.after).collect(),
        };
        let contents = staged.contents.iter().filter(|(content, _)| content.size > 0);
        let blobs = contents.map(|(content, bytes)| (Key::Blob(content.id), Some(bytes.to_vec())));
        self.journal.append(
            change,
            codec::encode_record(&record)?,
            blobs.chain(staged.writes).collect(),
        )?;
        for (content, bytes) in staged.contents {
            self.cache.lock().insert(content.id, bytes);
        }
        self.publish(Commit { change, record }, Some(author.via));
        self.sync_soon();
        Ok(())
    }

    /// Makes the commits so far survive a power loss.
    pub fn sync(&self) -> Result<()> {
        self.journal.sync().map_err(|error| {
            self.writer.lock().unsynced = true;
            journal::Error::Unsure(error.to_string()).into()
        })
    }

    fn check_synced(&self, writer: &mut Writer) -> Result<()> {
        self.journal.check_in_place()?;
        if writer.unsynced {
            self.journal.sync()?;
            writer.unsynced = false;
        }
        Ok(())
    }

    /// Call before a success reply: the commits so far become durable, and visible everywhere.
    pub fn acknowledge(&self, own: Via) -> Result<()> {
        let synced = self.sync();
        self.settle(own);
        synced
    }

    /// Fails while the journal is known to take no writes.
    pub fn check_writable(&self) -> Result<()> {
        const PROBE_BYTES: usize = 64 << 10;
        self.check_reachable()?;
        let mut writer = self.writer.lock();
        self.check_synced(&mut writer)?;
        if writer.fault.is_some() {
            let probe = |body| self.journal.write(vec![(Key::note("probe"), body)]);
            let local = probe(Some(vec![0; PROBE_BYTES])).and_then(|()| probe(None));
            writer.fault = local.and_then(|()| self.probe_peers()).err();
        }
        writer.fault.clone().map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// Gives `path` a new inode without a commit, for when the kernel has cached bytes under the
    /// old one that the journal refused.
    pub fn renumber(&self, path: &MemPath) {
        let _writer = self.writer.lock();
        if let Some(entry) = self.tree.write().get_mut(path) {
            entry.ino = Ino::fresh();
        }
    }

    /// Refuses further commands, so that the doors can write out a final state. Returns whether
    /// the store was open until now.
    pub fn begin_closing(&self) -> bool {
        let mut writer = self.writer.lock();
        let was_open = matches!(writer.phase, Phase::Open);
        if was_open {
            (writer.phase, writer.aloof) = (Phase::Closing, true);
        }
        was_open
    }

    /// Refuses further changes, and makes the ones so far durable.
    pub fn close(&self) -> Result<()> {
        self.stop_following();
        self.writer.lock().phase = Phase::Closed;
        self.stop_upkeep();
        Ok(self.journal.close()?)
    }
}
