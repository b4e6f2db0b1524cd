//! The store is the tree, its rules and its history. It knows nothing of FUSE, sockets, files,
//! programs or the command line. It changes in one way, by a transaction, and announces each record
//! to its subscribers.

mod accesses;
mod activity;
mod author;
mod commit;
mod conflicts;
mod contents;
#[cfg(test)]
mod cost_tests;
mod entry;
mod error;
mod history;
mod mass_delete;
mod merge;
mod operation;
mod orphaned_pins;
mod path;
mod record;
mod review;
mod review_states;
mod saves;
mod subscribers;
mod taken_edits;
mod temporary;
#[cfg(test)]
pub mod tests;
mod tree;
mod txn;
mod typed_journal;
mod upkeep;

use std::sync::Arc;

use parking_lot::RwLock;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use crate::journal::{BlobId, ChangeNo};
use crate::journal::{Journal, Key};
use accesses::Accesses;
pub use accesses::Item;
use activity::Activity;
pub use activity::Event;
pub use author::{Author, AuthorKind, Via};
pub use commit::{Done, Writer};
pub use conflicts::Conflict;
use contents::Contents;
pub use contents::{Hashed, Held};
pub use entry::{Body, Content, Entry, Ino, Time};
pub use error::{Error, Result};
pub use history::{Action, BlamedLine, Change, Diff, History, Mark, Undone, Writing, fingerprint};
pub use mass_delete::{BURST_PAUSE, is_mass_delete};
pub use merge::{
    Changeset, OnConflict, Texts, Version, Versions, has_words, kept_lines, line_distance, lines,
    merge, merge_trees, renames, worded_lines,
};
pub use operation::{COPY, DELETE, FIX, IMPORT, PUT_BACK, REDACT, REJECT, RESTORE, UNDO};
pub use path::{MemPath, PERSONAL, PathError};
pub use record::{Erasure, Record, ReviewState, Step, step_at};
pub use review::{Review, ReviewStatus, Sides, Trust};
pub use saves::{OpenSaves, Removal, SAVE_SPAN};
use subscribers::Subscribers;
pub use subscribers::{Awaited, Committed, Origin, Subscriber};
pub use tree::{Tree, View};
pub use txn::Txn;
pub use typed_journal::Notes;
use typed_journal::TypedJournal;
pub use upkeep::{
    FORMER_PERSONAL, PLACEHOLDER, Redacted, Redaction, Report, SecretText, TextRedaction,
};

pub type Bytes = Arc<[u8]>;

pub const MAX_FILE: u64 = 64 << 20;
/// The note that a store has while it is synced with a remote.
pub const REMOTE_NOTE: &str = "remote@";
/// The note with the person behind each pin that another one has set, by path.
pub const PINNERS_NOTE: &str = "pinners@";

#[derive(Clone, Debug)]
pub struct Options {
    pub history_budget: u64,
    /// This machine's name, in a store that several share.
    pub host: Option<String>,
    pub review: Review,
    /// It is only in RAM, and ends with its daemon.
    pub is_volatile: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            history_budget: 256 << 20,
            host: None,
            review: Review::default(),
            is_volatile: false,
        }
    }
}

/// Joins the parts. Each keeps its own state, behind its own locks.
pub struct Store {
    pub contents: Contents,
    pub activity: Activity,
    pub accesses: Accesses,
    pub subscribers: Subscribers,
    pub options: Options,
    /// Locked only to copy or swap the pointer.
    tree: RwLock<Arc<Tree>>,
    queue: commit::Queue,
    health: commit::Health,
    index: history::Index,
    upkeep: upkeep::Upkeep,
    typed_journal: TypedJournal,
    journal: Arc<dyn Journal>,
}

impl Store {
    pub fn open(journal: Arc<dyn Journal>, options: Options) -> Result<Arc<Self>> {
        let typed_journal = TypedJournal::new(journal.clone());
        let mut tree = upkeep::snapshot::load(&typed_journal)?;
        let (activity, upkeep) =
            (Activity::load(&typed_journal, tree.head())?, upkeep::Upkeep::default());
        typed_journal.scan(tree.head(), |record| {
            tree.apply(&record);
            activity.committed(&record);
            upkeep.committed(&record);
            Ok(())
        })?;
        let store = Arc::new(Self {
            contents: Contents::new(journal.clone()),
            activity,
            accesses: Accesses::load(&typed_journal)?,
            subscribers: Subscribers::default(),
            options,
            tree: RwLock::new(Arc::new(tree)),
            queue: commit::Queue::default(),
            health: commit::Health::default(),
            index: history::Index::default(),
            upkeep,
            typed_journal,
            journal,
        });
        store.start_following();
        store.start_upkeep();
        Ok(store)
    }

    /// The newest committed tree. It never changes, and holding it makes nobody wait.
    pub fn tree(&self) -> Arc<Tree> {
        self.tree.read().clone()
    }

    /// The history up to now.
    pub fn history(&self) -> Result<History<'_>> {
        History::new(&self.typed_journal, &self.contents, &self.index)
    }

    /// What `path` held as of `change`, if need be under a former name.
    pub fn entry_as_of(&self, path: &MemPath, change: ChangeNo) -> Result<Option<Entry>> {
        let tree = self.tree();
        Ok(self.history()?.as_of(&tree, path, change)?.remove(path))
    }

    /// Whether other machines get its changes by themselves, through a server or a remote.
    pub fn is_on_several_machines(&self) -> Result<bool> {
        Ok(self.is_shared() || self.journal.get(&Key::note(REMOTE_NOTE))?.is_some())
    }

    /// The change up to which the history was pruned.
    pub fn floor(&self) -> Result<ChangeNo> {
        self.typed_journal.floor()
    }

    /// Calls `visit` for each record after `change`, in order, and returns the last number.
    pub fn scan(
        &self,
        change: ChangeNo,
        visit: impl FnMut(Record) -> Result<()>,
    ) -> Result<ChangeNo> {
        self.typed_journal.scan(change, visit)
    }

    /// State that a door keeps beside the changes, protected like them.
    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.typed_journal.note(name)
    }

    /// In a store that several hosts share, only this one gets the note.
    pub fn set_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.typed_journal.set_note(name, value)?;
        self.upkeep.sync_soon();
        Ok(())
    }

    pub fn write_notes(&self, notes: Notes) -> Result<()> {
        if !notes.0.is_empty() {
            self.typed_journal.write(notes.0)?;
            self.upkeep.sync_soon();
        }
        Ok(())
    }

    pub fn note_names(&self) -> Result<Vec<String>> {
        self.typed_journal.note_names()
    }

    pub fn remove_note(&self, name: &str) -> Result<()> {
        Ok(self.journal.write(vec![(Key::note(name), None)])?)
    }
}
