//! The store is the tree, its rules and its history. It knows nothing of FUSE, sockets or files.
//! It changes in one way, [`Store::transact`], and announces each commit to its subscribers.

mod activity;
mod codec;
mod contents;
mod copy;
mod entry;
mod error;
mod history;
mod hosts;
mod listing;
mod merge;
mod path;
mod record;
mod snapshot;
#[cfg(test)]
pub mod tests;
mod tree;
mod txn;
mod upkeep;

use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::journal::{self, Journal, Key};
pub use crate::journal::{BlobId, ChangeNo};
pub use activity::Event;
pub use entry::{Body, Content, Entry, Ino, Time};
pub use error::{Error, Result};
pub use history::{Diff, Mark, Past, Redaction, Report, Version, fingerprint};
pub use listing::Item;
pub use merge::merge;
pub use path::{MemPath, PathError};
use record::Erasure;
pub use record::{Author, Commit, Record, Step, Via, step_at};
pub use tree::{Tree, View};
pub use txn::Txn;

pub type Bytes = Arc<[u8]>;

pub const MAX_FILE: u64 = 64 << 20;

/// How a door keeps its side of the world in step with the store.
pub trait Subscriber: Send + Sync {
    fn door(&self) -> Via;

    /// Called for each commit, in order, with the store locked: only take note of it. `own` says
    /// that it came through this door, on this host.
    fn committed(&self, commit: &Arc<Commit>, own: bool, tree: &Tree);

    /// Commits what has happened outside but is not in the store yet. No lock is held.
    fn refresh(&self) {}

    /// Returns once the commits so far can be seen through this door. No lock is held.
    fn settle(&self) {}
}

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
struct Writer {
    phase: Phase,
    /// Other hosts' changes are no longer taken in.
    aloof: bool,
    /// Why the last append failed.
    fault: Option<journal::Error>,
    /// The last sync failed. A change now would be one more that nobody can be sure of.
    unsynced: bool,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub history_budget: u64,
    /// This machine's name, in a store that several share.
    pub host: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { history_budget: 256 << 20, host: None }
    }
}

/// Locks are taken in the order of these fields.
pub struct Store {
    options: Options,
    upkeep: upkeep::Upkeep,
    /// Held for a whole transaction. Readers of the tree do not wait for the journal.
    writer: Mutex<Writer>,
    tree: RwLock<Tree>,
    index: Mutex<history::Index>,
    subscribers: RwLock<Vec<Weak<dyn Subscriber>>>,
    activity: activity::Activity,
    accesses: listing::Accesses,
    cache: Mutex<contents::Cache>,
    journal: Arc<dyn Journal>,
}

impl Store {
    pub fn open(journal: Arc<dyn Journal>, options: Options) -> Result<Arc<Self>> {
        let store = Arc::new(Self {
            options,
            upkeep: upkeep::Upkeep::default(),
            writer: Mutex::default(),
            tree: RwLock::new(Tree::new(ChangeNo(0), [])),
            index: Mutex::default(),
            subscribers: RwLock::default(),
            activity: activity::Activity::default(),
            accesses: listing::Accesses::default(),
            cache: Mutex::new(contents::Cache::new()),
            journal,
        });
        *store.tree.write() = store.snapshot()?;
        store.load_activity()?;
        let head = store.tree().head();
        store.scan(head, |commit| {
            store.publish(commit, None);
            Ok(())
        })?;
        store.load_accesses()?;
        store.start_upkeep();
        store.start_following();
        Ok(store)
    }

    /// The committed tree. Commits wait while the guard is held, so take it once and briefly.
    pub fn tree(&self) -> RwLockReadGuard<'_, Tree> {
        self.tree.read()
    }

    pub fn subscribe(&self, subscriber: &Arc<impl Subscriber + 'static>) {
        self.subscribers.write().push(Arc::downgrade(subscriber) as _);
    }

    fn subscribers(&self) -> Vec<Arc<dyn Subscriber>> {
        self.subscribers.read().iter().filter_map(Weak::upgrade).collect()
    }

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
            folds: staged.folds,
            conflicts: staged.conflicts,
            erases: staged.erases,
            steps: steps.filter(|step| step.before != step.after).collect(),
        };
        let contents = staged.contents.iter().filter(|(content, _)| content.size > 0);
        let blobs = contents.map(|(content, bytes)| (Key::Blob(content.id), Some(bytes.to_vec())));
        self.journal.append(
            change,
            codec::encode(&record)?,
            blobs.chain(staged.writes).collect(),
        )?;
        for (content, bytes) in staged.contents {
            self.cache.lock().insert(content.id, bytes);
        }
        self.publish(Commit { change, record }, Some(author.via));
        self.sync_soon();
        Ok(())
    }

    /// `door` is the one of this daemon that made the commit.
    fn publish(&self, commit: Commit, door: Option<Via>) {
        let commit = Arc::new(commit);
        self.upkeep.committed(&commit);
        if let Some(erasure) = &commit.record.erases {
            *self.cache.lock() = contents::Cache::new();
            if *erasure == Erasure::Prune {
                *self.index.lock() = history::Index::default();
            }
        }
        let mut tree = self.tree.write();
        tree.apply(&commit);
        self.accesses.committed(&commit);
        self.activity.committed(&commit);
        for subscriber in self.subscribers() {
            subscriber.committed(&commit, door == Some(subscriber.door()), &tree);
        }
    }

    /// Call before a command, so that it sees what was just saved through another door.
    pub fn refresh(&self) {
        self.subscribers().iter().for_each(|subscriber| subscriber.refresh());
    }

    /// Waits until every door but `own` shows the commits so far.
    pub fn settle(&self, own: Via) {
        for subscriber in self.subscribers() {
            if subscriber.door() != own {
                subscriber.settle();
            }
        }
    }

    /// Makes the commits so far survive a power loss.
    pub fn sync(&self) -> Result<()> {
        self.journal.sync().map_err(|error| {
            self.writer.lock().unsynced = true;
            journal::Error::Unsure(error.to_string()).into()
        })
    }

    fn check_synced(&self, writer: &mut Writer) -> Result<()> {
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
            writer.fault = probe(Some(vec![0; PROBE_BYTES])).and_then(|()| probe(None)).err();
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
            writer.phase = Phase::Closing;
        }
        was_open
    }

    /// Refuses further changes, and makes the ones so far durable.
    pub fn close(&self) -> Result<()> {
        self.writer.lock().phase = Phase::Closed;
        self.stop_upkeep();
        Ok(self.journal.close()?)
    }
}
