//! Following the repository that tracks the mirror. The memories are the same on every branch, so
//! git is asked what happened to the file, where its text alone cannot tell.
//!
//! The store is like one more commit, whose parents are the commits that it has *taken*. When the
//! current branch gains a commit, what differs from its merge base with those is applied
//! (`commits`). A file that git only puts in place changes nothing (`working`).

mod combine;
mod commits;
pub mod driver;
mod facts;
mod incoming;
mod replay;
mod sections;
mod versions;
mod working;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::ensure;
use serde::{Deserialize, Serialize};

pub(super) use self::{combine::Texts, incoming::Incoming};
use super::inbound::{Inbound, Setting};
use super::line::Omission;
use super::parse::Section;
use super::renders::Blocks;
use super::report::Taken;
use crate::git::{Head, Id, Move, TrackedFile};
use crate::store::{self, Content, MemPath, Store, View, fingerprint};

const NOTE: &str = "mirror-git@";
const MAX_OWN: usize = 100;

/// What must be known after a restart. The order of the fields is part of the store's format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    /// The file that the rest is about. Empty until a repository has been met.
    path: String,
    /// The memories hold the changes of these commits and their ancestors.
    taken: Vec<Id>,
    /// The commit and the branch of HEAD, and the last lines of its reflog, as last read.
    head: Option<Id>,
    branch: Option<String>,
    moves: Vec<String>,
    /// The first branch that was checked out. It is followed also if it moves while another is.
    home: Option<String>,
    /// Fingerprints of the states of the file that only showed changes which the store had, and
    /// that are not committed yet. Committing one is no news.
    own: Vec<u64>,
    /// Whether the file is in such a state now, or was before it was committed.
    file_is_own: bool,
    /// The newest stashes, each with its fingerprint if that was one of `own`.
    stashes: Vec<(Id, Option<u64>)>,
    /// Memories that hold a credential in another clone, with what they hold here.
    withheld: BTreeMap<MemPath, Option<Content>>,
    /// A fingerprint of the store and the settings when no write was last due.
    pub at_rest: u64,
}

impl Notes {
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
    pub fn own(&mut self, blocks: &Blocks) {
        let print = print(blocks);
        self.own.retain(|earlier| *earlier != print);
        self.own.drain(..self.own.len().saturating_sub(MAX_OWN));
        self.own.push(print);
        self.file_is_own = true;
    }

    /// The paths that `section` lists for another clone. Dropping them would undo its commit.
    pub fn withheld(&self, store: &Store, section: Option<&Section>) -> BTreeSet<MemPath> {
        let still = |(path, content): &(&MemPath, &Option<Content>)| {
            section.is_some_and(|section| section.omitted.contains_key(*path))
                && live(store, path) == **content
        };
        self.withheld.iter().filter(still).map(|(path, _)| path.clone()).collect()
    }

    fn note_withheld(&mut self, store: &Store, base: &Section, new: &Section) {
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

fn print(blocks: &Blocks) -> u64 {
    fingerprint(0, blocks)
}

/// The repository as of one moment.
pub struct Repository {
    pub file: TrackedFile,
    pub head: Head,
    moves: Vec<Move>,
}

impl Repository {
    pub fn read(file: TrackedFile) -> anyhow::Result<Self> {
        // In this order, so that a move in between is found by the next round.
        let (moves, head) = (file.moves(), file.head()?);
        Ok(Self { file, head, moves })
    }

    /// Whether HEAD has moved since this was read, or is about to.
    pub fn is_outdated(&self) -> bool {
        let last = |moves: &[Move]| moves.last().map(|it| (moves.len(), it.line.clone()));
        self.file.is_busy() || last(&self.file.moves()) != last(&self.moves)
    }
}

/// The file or HEAD changed while git was asked about them, so its answers do not fit together.
#[derive(Debug, thiserror::Error)]
#[error("it keeps changing")]
pub struct Overtaken;

/// One round's work in a repository.
pub struct Follower<'a> {
    pub store: &'a Store,
    pub repository: &'a Repository,
    pub inbound: &'a mut Inbound,
    pub notes: &'a mut Notes,
    /// Whether the file and HEAD are still as this round read them.
    pub is_current: &'a dyn Fn() -> bool,
}

/// What the file held before this round.
#[derive(Default)]
struct Before {
    last: Option<(String, Blocks)>,
    head: Option<Id>,
    was_own: bool,
    /// It still does.
    is_unchanged: bool,
}

impl Follower<'_> {
    /// Takes what the branch has gained, and then the edits in `section` if that is new. Returns
    /// what each of the two did.
    pub fn follow(
        &mut self,
        section: Option<&Section>,
        is_new: bool,
    ) -> anyhow::Result<[Taken; 2]> {
        let Repository { file, head, .. } = self.repository;
        let moves = self.new_moves();
        if !is_new
            && moves.is_empty()
            && (&head.commit, &head.branch) == (&self.notes.head, &self.notes.branch)
            && self.notes.path == file.path()
        {
            return Ok(Default::default());
        }
        let last = self.inbound.last(self.store)?;
        let now = section.and_then(|section| Some((section.stamp.clone()?, section.contents())));
        let is_unchanged = last.is_some() && last == now;
        let (was_own, head) = (self.notes.file_is_own, self.notes.head.clone());
        let before = Before { last, head, was_own, is_unchanged };

        self.forget_lost_commits()?;
        let is_first = self.notes.path != file.path() && !self.meet(&before)?;
        if is_first {
            let edits = self.adopt(section)?;
            return Ok([self.take_commits(&[], &before)?, edits]);
        }
        let mut commits = self.note_stashes(&before)?;
        commits.add(self.take_commits(self.new_moves(), &before)?);
        let edits = section.map(|section| self.take_file(section, &before)).transpose()?;
        self.forget_popped_stashes();
        Ok([commits, edits.unwrap_or_default()])
    }

    /// A rewritten history, or a new repository in this place, has lost some.
    fn forget_lost_commits(&mut self) -> anyhow::Result<()> {
        let found = self.repository.file.resolve(&self.notes.taken)?;
        let was_following = !self.notes.taken.is_empty();
        self.notes.taken = found.into_iter().flatten().collect();
        if was_following && self.notes.taken.is_empty() {
            self.notes.path.clear();
        }
        Ok(())
    }

    /// Starts on a repository. Returns whether a commit has what the file last held, which then
    /// is the point to go on from.
    fn meet(&mut self, before: &Before) -> anyhow::Result<bool> {
        let Repository { file, head, .. } = self.repository;
        *self.notes = Notes::default();
        let (Some(commit), Some((_, blocks))) = (&head.commit, &before.last) else {
            return Ok(false);
        };
        let size = blocks.values().map(|content| content.size as usize).sum();
        let versions = versions::recent(file, commit, &[], &[], size)?.into_iter();
        let same =
            |node: &replay::Node| node.section.as_ref().is_some_and(|it| it.contents() == *blocks);
        let known = versions.rev().find(|(_, node)| same(node));
        let Some((known, _)) = known else { return Ok(false) };
        (self.notes.path, self.notes.taken) = (file.path(), vec![known]);
        self.note_position();
        self.notes.head = None;
        Ok(true)
    }

    /// With nothing to go on from, the file counts as it would outside git.
    fn adopt(&mut self, section: Option<&Section>) -> anyhow::Result<Taken> {
        let Repository { file, head, .. } = self.repository;
        let mut taken = Taken::default();
        if let Some(section) = section {
            let setting = Setting { by_git: file.is_untouched(), committed: None };
            ensure!((self.is_current)(), Overtaken);
            taken = self.inbound.take(self.store, section, setting)?;
            self.inbound.pass(self.store, section)?;
            self.notes.taken.extend(head.commit.clone());
            self.notes.note_withheld(self.store, &Section::default(), section);
            self.notes.own(&section.contents());
        }
        self.notes.path = file.path();
        Ok(taken)
    }
}
