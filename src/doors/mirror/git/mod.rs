//! Following the repository that tracks the mirror. The memories are the same on every branch, so
//! git is asked what happened to the file, where its text alone cannot tell.
//!
//! The store is like one more commit, whose parents are the commits that it has *taken*. When the
//! current branch gains a commit, what differs from its merge base with those is applied
//! (`commits`). A file that git only puts in place changes nothing (`working`, `stashes`).
//! On several machines, only the hand edits in those commits count (`by_hand`, `foreign_file`).

mod by_hand;
mod commits;
pub mod driver;
mod facts;
mod foreign_file;
mod former_names;
mod incoming;
mod notes;
mod repeats;
mod repository;
mod restores;
mod sections;
mod stashes;
#[cfg(test)]
mod tests;
mod versions;
mod working;

use anyhow::ensure;

use super::inbound::{GitContext, Inbound};
use super::parse::Section;
use super::renders::Blocks;
use super::report::Effect;
use crate::git::Id;
use crate::store::Store;
use foreign_file::has_remote;
pub use foreign_file::{ForeignFile, take_section};
pub use notes::GitNotes;
use notes::blocks_fingerprint;
pub use repository::{ChangedMeanwhile, Repository};

/// One round's work in a repository.
pub struct GitRound<'a> {
    pub store: &'a Store,
    pub repository: &'a Repository,
    pub inbound: &'a mut Inbound,
    pub notes: &'a mut GitNotes,
    /// Whether the file and HEAD are still as this round read them.
    pub is_current: &'a dyn Fn() -> bool,
}

/// What the file held before this round.
#[derive(Default)]
struct LastRound {
    last: Option<(String, Blocks)>,
    head: Option<Id>,
    was_absorbed: bool,
    /// The file still holds `last`.
    is_unchanged: bool,
}

#[derive(Default)]
pub struct Effects {
    pub commits: Effect,
    pub edits: Effect,
}

impl GitRound<'_> {
    /// Takes what the branch has gained, and then the edits in `section` if that is new.
    pub fn follow(&mut self, section: Option<&Section>, is_new: bool) -> anyhow::Result<Effects> {
        let effects = self.take_changes(section, is_new)?;
        self.notes.staged.clone_from(&self.repository.staged.entry);
        Ok(effects)
    }

    fn take_changes(&mut self, section: Option<&Section>, is_new: bool) -> anyhow::Result<Effects> {
        let Repository { path, head, .. } = self.repository;
        let moves = self.new_moves();
        let has_moved = !moves.is_empty()
            || (&head.commit, &head.branch) != (&self.notes.head, &self.notes.branch);
        ensure!(!has_moved || self.repository.is_consistent()?, ChangedMeanwhile);
        if !is_new
            && !has_moved
            && self.repository.autostashes.is_empty()
            && self.notes.path == *path
        {
            return Ok(Default::default());
        }
        let last = self.inbound.last(self.store)?;
        let now = section.and_then(|section| Some((section.stamp.clone()?, section.contents())));
        let is_unchanged = last.is_some() && last == now;
        let (was_absorbed, head) = (self.notes.file_is_absorbed, self.notes.head.clone());
        let before = LastRound { last, head, was_absorbed, is_unchanged };

        self.forget_lost_commits()?;
        let is_first = self.notes.path != *path && !self.find_start(&before)?;
        if is_first {
            let edits = self.adopt(section)?;
            return Ok(Effects { commits: self.take_commits(&[], &before)?, edits });
        }
        let mut commits = self.note_stashes(&before)?;
        commits.add(self.take_commits(self.new_moves(), &before)?);
        let edits = match section {
            Some(section) => self.take_file(section, &before)?,
            None => Effect::default(),
        };
        self.forget_popped_stashes()?;
        Ok(Effects { commits, edits })
    }

    /// Taken commits can vanish, with a rewritten history or a new repository in this place.
    fn forget_lost_commits(&mut self) -> anyhow::Result<()> {
        let found = self.repository.file.resolve(&self.notes.taken)?;
        let was_following = !self.notes.taken.is_empty();
        self.notes.taken = found.into_iter().flatten().collect();
        if was_following && self.notes.taken.is_empty() {
            self.notes.path.clear();
        }
        Ok(())
    }

    /// Starts on a repository, from the last commit that has what the file last held. Returns
    /// whether there is one.
    fn find_start(&mut self, before: &LastRound) -> anyhow::Result<bool> {
        let Repository { file, head, .. } = self.repository;
        *self.notes = GitNotes::default();
        let (Some(commit), Some((_, blocks))) = (&head.commit, &before.last) else {
            return Ok(false);
        };
        let size = blocks.values().map(|content| content.size as usize).sum();
        let versions = versions::recent(file, commit, &[], &[], size)?.into_iter();
        let same = |node: &versions::Node| {
            node.section.as_ref().is_some_and(|it| it.contents() == *blocks)
        };
        let known = versions.rev().find(|(_, node)| same(node));
        let Some((known, _)) = known else { return Ok(false) };
        (self.notes.path, self.notes.taken) = (self.repository.path.clone(), vec![known]);
        self.note_position();
        self.notes.head = None;
        Ok(true)
    }

    /// Without a commit to start from, the file counts as it would outside git.
    fn adopt(&mut self, section: Option<&Section>) -> anyhow::Result<Effect> {
        let Repository { file, head, .. } = self.repository;
        let mut effect = Effect::default();
        if let Some(section) = section {
            let context = GitContext { by_git: file.is_untouched(), committed: None };
            ensure!((self.is_current)(), ChangedMeanwhile);
            let (store, file) = (self.store, self.foreign(section));
            if has_remote(store)? && section.is_stamped() {
                effect = file.take_hand_edits(&*self.inbound.others)?;
            } else {
                if !store.is_shared() && !self.inbound.knows(store, section)? {
                    effect = file.take_render_and_edits()?;
                }
                effect.add(self.inbound.take(store, section, context)?);
            }
            self.inbound.note_section(self.store, section)?;
            self.notes.taken.extend(head.commit.clone());
            self.notes.note_withheld(self.store, &Section::default(), section);
            self.notes.absorb(&section.contents());
        }
        self.notes.path = self.repository.path.clone();
        effect.add(self.note_stashes(&LastRound::default())?);
        Ok(effect)
    }

    fn foreign<'a>(&'a self, section: &'a Section) -> ForeignFile<'a> {
        let (store, renders) = (self.store, &self.inbound.renders);
        ForeignFile { store, renders, repository: Some(self.repository), section }
    }
}
