//! How far the mirror has followed git.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::doors::mirror::line::Omission;
use crate::doors::mirror::parse::Section;
use crate::doors::mirror::renders::Blocks;
use crate::git::Id;
use crate::store::{self, Content, MemPath, Store, View, fingerprint};

const NOTE: &str = "mirror-git@";
const MAX_ABSORBED: usize = 100;

/// What must be known after a restart. The order of the fields is part of the store's format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GitNotes {
    /// The file that the rest is about. Empty until a repository has been met.
    pub(super) path: String,
    /// The memories hold the changes of these commits and their ancestors.
    pub(super) taken: Vec<Id>,
    /// The commit and the branch of HEAD, and the last lines of its reflog, as last read.
    pub(super) head: Option<Id>,
    pub(super) branch: Option<String>,
    pub(super) moves: Vec<String>,
    /// The first branch that was checked out. It is followed also if it moves while another is.
    pub(super) home: Option<String>,
    /// Fingerprints of the states of the file that only showed changes which the store had, and
    /// that are not committed yet. Committing one is no news.
    pub(super) absorbed: Vec<u64>,
    /// Whether the file is in such a state now, or was before it was committed.
    pub(super) file_is_absorbed: bool,
    /// The newest stashes, each with its fingerprint if that was one of `absorbed`.
    pub(super) stashes: Vec<(Id, Option<u64>)>,
    /// Memories that hold a credential in another clone, with what they hold here.
    withheld: BTreeMap<MemPath, Option<Content>>,
    /// A fingerprint of the store and the settings when no write was last due.
    pub at_rest: u64,
    /// The file's entry in git's index, as last read.
    pub(super) staged: String,
}

impl GitNotes {
    pub fn load(store: &Store) -> store::Result<Self> {
        Ok(store.note(NOTE)?.unwrap_or_default())
    }

    pub fn is_following(&self) -> bool {
        !self.path.is_empty()
    }

    pub fn save(&self, store: &Store) -> store::Result<()> {
        store.set_note(NOTE, self)
    }

    /// Notes that the file has these blocks, and that they show no change which the store lacks.
    pub fn absorb(&mut self, blocks: &Blocks) {
        let state = blocks_fingerprint(blocks);
        self.absorbed.retain(|earlier| *earlier != state);
        self.absorbed.drain(..self.absorbed.len().saturating_sub(MAX_ABSORBED));
        self.absorbed.push(state);
        self.file_is_absorbed = true;
    }

    /// The paths that `section` lists for another clone. Dropping them would undo its commit.
    pub fn withheld(&self, store: &Store, section: Option<&Section>) -> BTreeSet<MemPath> {
        let still = |(path, content): &(&MemPath, &Option<Content>)| {
            section.is_some_and(|section| section.omitted.contains_key(*path))
                && live(store, path) == **content
        };
        self.withheld.iter().filter(still).map(|(path, _)| path.clone()).collect()
    }

    pub(super) fn note_withheld(&mut self, store: &Store, base: &Section, new: &Section) {
        self.withheld.retain(|path, _| new.omitted.contains_key(path));
        for (path, why) in &new.omitted {
            if *why == Omission::Credential && base.omitted.get(path) != Some(why) {
                self.withheld.insert(path.clone(), live(store, path));
            }
        }
    }
}

fn live(store: &Store, path: &MemPath) -> Option<Content> {
    store.tree().get(path)?.file()
}

/// A fingerprint of what a section shows, without its stamp.
pub(super) fn blocks_fingerprint(blocks: &Blocks) -> u64 {
    fingerprint(0, blocks)
}
