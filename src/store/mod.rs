//! The store is the tree, its rules and its history. It knows nothing of FUSE, sockets or files.
//! It changes in one way, [`Store::transact`], and announces each commit to its subscribers.

mod activity;
mod codec;
mod contents;
mod copy;
mod entry;
mod error;
mod fence;
mod history;
mod hosts;
mod listing;
mod merge;
mod path;
mod pins;
mod record;
mod snapshot;
mod temporary;
#[cfg(test)]
pub mod tests;
mod tree;
mod txn;
mod union;
mod upkeep;
mod writer;

use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use crate::journal::Journal;
pub use crate::journal::{BlobId, ChangeNo};
pub use activity::{DELETE, Event, PUT_BACK};
pub use entry::{Body, Content, Entry, Ino, Time};
pub use error::{Error, Result};
pub use fence::{Fences, fence};
pub use history::{Diff, Mark, Past, Redaction, Report, Version, fingerprint};
pub use listing::Item;
pub use merge::{Merged, merge};
pub use path::{FOLDER_ICON, MemPath, PathError};
pub use pins::GIT;
use record::Erasure;
pub use record::{Author, Commit, Record, Step, Via, step_at};
pub use tree::{Tree, View};
pub use txn::Txn;
pub use union::{has_words, overrule, union};
pub use writer::Done;
use writer::Writer;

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
    temporaries: Mutex<temporary::Temporaries>,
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
            temporaries: Mutex::default(),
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
        self.temporaries.lock().committed(&commit);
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
}
