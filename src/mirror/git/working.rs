//! The file in the working tree: who changed it, and whether it may be written over.

use anyhow::ensure;

use super::facts::Changes;
use super::incoming::Incoming;
use super::versions::section_at;
use super::{Before, Follower, Overtaken, Repository, print};
use crate::mirror::inbound::Setting;
use crate::mirror::parse::{Block, Section};
use crate::mirror::report::Taken;
use crate::store::{Content, MemPath};

const MAX_STASHES: usize = 20;

const BRANCH_IS_AHEAD: &str = "it is not written, because this branch changes it in ways that the \
    memories lack; merge the branch, or take its changes with `memmount sync --take`";
const STAGED_IS_AHEAD: &str = "it is not written, because git has staged changes to it that the \
    memories lack; commit them, or drop them with `git restore --staged --worktree`";

enum Source {
    /// git put it there: a checkout, a reset, a stash, a squash that is not committed yet.
    Git,
    /// A stash of changes that the store had.
    OwnStash,
    /// A person saved it, and its stamp says from what, or nothing can.
    Edit,
    /// It has a stamp that was never seen, so it is compared with HEAD. With `true`, git has the
    /// text, so that is what it was made from: a stash or an autostash was merged into it.
    Unknown(bool),
}

impl Follower<'_> {
    fn committed(&self) -> anyhow::Result<Option<Section>> {
        let Repository { file, head, .. } = self.repository;
        Ok(head.commit.as_ref().map(|commit| section_at(file, commit)).transpose()?.flatten())
    }

    fn source(&self, section: &Section) -> anyhow::Result<Source> {
        let Repository { file, head, .. } = self.repository;
        let is_known = self.inbound.knows(self.store, section)?;
        let Some(blob) = file.stored_blob()? else {
            // A shared store pauses on a stamp that it does not know.
            let is_edit = is_known || section.stamp.is_none() || self.store.is_shared();
            return Ok(if is_edit { Source::Edit } else { Source::Unknown(false) });
        };
        let last_stamp = self.inbound.last(self.store)?.map(|(stamp, _)| stamp);
        let (is_staged, own) = (file.is_untouched(), Some(print(&section.contents())));
        Ok(match () {
            // With the same stamp and a new time, a person has edited it back to that text.
            () if head.blob.as_ref() == Some(&blob)
                && (is_staged || last_stamp != section.stamp) =>
            {
                Source::Git
            }
            () if self.notes.stashes.iter().any(|(_, print)| *print == own) => Source::OwnStash,
            () if is_staged && !is_known => Source::Git,
            () if (is_staged || !is_known) && file.is_committed(&blob) => Source::Git,
            // A merged stash can give the very text, and so the stamp, of an earlier write.
            () if is_known && !self.has_popped() => Source::Edit,
            () => Source::Unknown(true),
        })
    }

    pub(super) fn take_file(
        &mut self,
        section: &Section,
        before: &Before,
    ) -> anyhow::Result<Taken> {
        let store = self.store;
        if before.is_unchanged {
            self.inbound.pass(store, section)?;
            self.notes.file_is_own = false;
            before.was_own.then(|| self.notes.own(&section.contents()));
            return Ok(Taken::default());
        }
        let source = self.source(section)?;
        ensure!((self.is_current)(), Overtaken);
        let committed = if matches!(source, Source::Git) { None } else { self.committed()? };
        let (taken, is_own) = match (source, &committed) {
            (Source::Git, _) => (Taken::default(), false),
            (Source::OwnStash, _) => (Taken::default(), true),
            (Source::Unknown(by_git), Some(committed)) => {
                let mut incoming = self.uncommitted(committed, section, before)?;
                if !by_git {
                    incoming.skip_deletes();
                    incoming.skip_old(store, |_| true)?;
                }
                (incoming.apply(store)?, true)
            }
            (Source::Edit | Source::Unknown(_), _) => {
                let continues = self.continues_own(section, committed.as_ref())?;
                let setting = Setting { by_git: false, committed: committed.as_ref() };
                let taken = self.inbound.take(store, section, setting)?;
                let base = committed.unwrap_or_default();
                (
                    taken,
                    continues || !self.uncommitted(&base, section, before)?.would_change(store)?,
                )
            }
        };
        self.inbound.pass(store, section)?;
        self.notes.file_is_own = false;
        is_own.then(|| self.notes.own(&section.contents()));
        Ok(taken)
    }

    /// Whether `section` is an edit of what the file last held, and that was no news to the store.
    pub(super) fn continues_own(
        &self,
        section: &Section,
        committed: Option<&Section>,
    ) -> anyhow::Result<bool> {
        let Some((stamp, blocks)) = self.inbound.last(self.store)? else { return Ok(false) };
        let was_clean = || committed.is_some_and(|committed| committed.contents() == blocks);
        Ok(section.stamp == Some(stamp) && (self.notes.file_is_own || was_clean()))
    }

    fn uncommitted(
        &self,
        committed: &Section,
        section: &Section,
        before: &Before,
    ) -> anyhow::Result<Incoming> {
        let mut incoming = Incoming::between(committed, section, |_| None);
        incoming.skip_old(self.store, |path| committed.hides(path))?;
        self.skip_shelved(&mut incoming, before).map(|()| incoming)
    }

    /// Leaves out the store's own changes, which git has put aside and now brings back.
    pub(super) fn skip_shelved(
        &self,
        incoming: &mut Incoming,
        before: &Before,
    ) -> anyhow::Result<()> {
        let file = &self.repository.file;
        incoming.skip_repeats(|changes| {
            let mut repeats = vec![false; changes.count()];
            for (stash, _) in self.notes.stashes.iter().filter(|(_, own)| own.is_some()) {
                let (base, new) =
                    (section_at(file, &format!("{stash}^"))?, section_at(file, stash)?);
                mark_changes(
                    &mut repeats,
                    changes,
                    &base.unwrap_or_default(),
                    &new.unwrap_or_default(),
                );
            }
            // A stash that came and went since the last round held what the file did then.
            if let Some((_, blocks)) = before.last.as_ref().filter(|_| before.was_own) {
                let base =
                    before.head.as_ref().map(|it| section_at(file, it)).transpose()?.flatten();
                let block = |(path, content): (&MemPath, &Content)| {
                    let bytes = self.store.read(*content).ok()?;
                    Some((
                        path.clone(),
                        Block { text: str::from_utf8(&bytes).ok()?.into(), line: 1 },
                    ))
                };
                let new = Section {
                    blocks: blocks.iter().filter_map(block).collect(),
                    ..Section::default()
                };
                mark_changes(&mut repeats, changes, &base.unwrap_or_default(), &new);
            }
            Ok(repeats)
        })
    }

    /// Call before commits are taken, which forgets the states that they hold. Takes an edit that
    /// was stashed before a round saw it.
    pub(super) fn note_stashes(&mut self, before: &Before) -> anyhow::Result<Taken> {
        let (file, mut taken) = (&self.repository.file, Taken::default());
        for stash in file.stashes(MAX_STASHES).into_iter().rev() {
            if self.notes.stashes.iter().any(|(known, _)| *known == stash) {
                continue;
            }
            let section = section_at(file, &stash)?;
            let last = before.last.as_ref().filter(|_| before.was_own).map(|it| print(&it.1));
            let held = section.as_ref().map(|it| print(&it.contents()));
            let mut own = held.filter(|held| self.notes.own.contains(held) || Some(*held) == last);
            let parent = file.resolve(&[format!("{stash}^")])?.pop().flatten();
            if let Some(parent) = parent.filter(|it| Some(it) == before.head.as_ref()) {
                let committed = section_at(file, &parent)?;
                if let Some(section) = section.filter(|_| own.is_none())
                    && self.continues_own(&section, committed.as_ref())?
                    && self.is_settled(&parent)?
                {
                    let setting = Setting { by_git: false, committed: committed.as_ref() };
                    taken.add(self.inbound.take(self.store, &section, setting)?);
                    own = held;
                }
                self.place(Some(&parent))?;
            }
            self.notes.stashes.push((stash, own));
        }
        Ok(taken)
    }

    fn has_popped(&self) -> bool {
        let left = self.repository.file.stashes(MAX_STASHES);
        self.notes.stashes.iter().any(|(stash, _)| !left.contains(stash))
    }

    pub(super) fn forget_popped_stashes(&mut self) {
        if !self.notes.stashes.is_empty() {
            let left = self.repository.file.stashes(MAX_STASHES);
            // Else one may have been popped into a file that the next round will read.
            if (self.is_current)() {
                self.notes.stashes.retain(|(stash, _)| left.contains(stash));
            }
        }
    }

    /// Why writing the memories over `section` would undo a change that they lack.
    pub fn objection(&mut self, section: Option<&Section>) -> anyhow::Result<Option<&'static str>> {
        let Repository { file, head, .. } = self.repository;
        if head.commit.as_ref().map(|commit| self.is_settled(commit)).transpose()? == Some(false) {
            return Ok(Some(BRANCH_IS_AHEAD));
        }
        let Some(section) = section.filter(|_| !self.notes.file_is_own && file.is_untouched())
        else {
            return Ok(None);
        };
        let incoming =
            self.uncommitted(&self.committed()?.unwrap_or_default(), section, &Before::default())?;
        Ok(incoming.would_change(self.store)?.then_some(STAGED_IS_AHEAD))
    }
}

fn mark_changes(marks: &mut [bool], changes: &Changes<'_>, base: &Section, new: &Section) {
    marks.iter_mut().zip(changes.brought_by(base, new)).for_each(|(mark, it)| *mark |= it);
}
