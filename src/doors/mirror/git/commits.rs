//! Taking the commits that the current branch gains. The reflog says which those are, so it does
//! not matter how many commands ran since the last round, or whether the daemon was running.

use std::cell::LazyCell;

use super::by_hand::HandEdits;
use super::former_names::follow_renames;
use super::incoming::{Incoming, apply_all};
use super::versions::{self, section_at, section_of_bases};
use super::{GitRound, LastRound, Repository, blocks_fingerprint, repeats};
use crate::doors::mirror::parse::Section;
use crate::doors::mirror::report::Effect;
use crate::git::{Action, Id, Move};
use crate::store::{self, Awaited, Store};

/// How many lines of the reflog mark a place in it. Lines of one second can be equal.
const MARK: usize = 3;
const MAX_TAKEN: usize = 200;

/// Where a commit was made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CommitOrigin {
    /// On this machine.
    Local,
    /// On this machine, and perhaps from the commits of another branch: by a rebase or a squash.
    Replayed,
    /// Perhaps on another machine.
    Unknown,
}

/// A commit's section, that of its merge base with the taken commits, and what differs.
pub(super) struct Untaken {
    base: Section,
    new: Section,
    incoming: Vec<Incoming>,
}

impl Untaken {
    fn would_change(&self, store: &Store) -> store::Result<bool> {
        for incoming in &self.incoming {
            if incoming.would_change(store)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<'a> GitRound<'a> {
    pub(super) fn new_moves(&self) -> &'a [Move] {
        let (moves, mark) = (&*self.repository.moves, &self.notes.moves);
        // The earliest match, since a commit that is taken twice changes nothing.
        let after = |mark: &[String]| {
            let is_mark = |moves: &[Move]| moves.iter().map(|it| &it.line).eq(mark);
            moves.windows(mark.len()).position(is_mark).map(|start| &moves[start + mark.len()..])
        };
        // The oldest lines expire first. Without any of the mark, all that is left is newer.
        (0..mark.len()).find_map(|expired| after(&mark[expired..])).unwrap_or(moves)
    }

    pub(super) fn note_position(&mut self) {
        let Repository { head, moves, .. } = self.repository;
        let last = &moves[moves.len().saturating_sub(MARK)..];
        self.notes.moves = last.iter().map(|it| it.line.clone()).collect();
        (self.notes.head, self.notes.branch) = (head.commit.clone(), head.branch.clone());
    }

    pub(super) fn take_commits(
        &mut self,
        moves: &[Move],
        before: &LastRound,
    ) -> anyhow::Result<Effect> {
        let Repository { file, head, .. } = self.repository;
        let (mut effect, mut branch) = (Effect::default(), self.notes.branch.clone());
        // Where HEAD was, not counting the inside of a rebase.
        let mut previous = self.notes.head.clone();
        let mut previous_blob = file.blobs(previous.iter())?.pop().flatten();
        let (mut placed, mut rebasing, mut onto) = (None, false, None);
        for (Move { commit, action, .. }, blob) in
            moves.iter().zip(file.blobs(moves.iter().map(|it| &it.commit))?)
        {
            match action {
                Action::Checkout(to) | Action::Rebased(to) => {
                    (branch, rebasing) = (Some(to.clone()), false)
                }
                Action::Rebasing => (rebasing, onto) = (true, Some(commit)),
                _ => {}
            }
            if rebasing || *action == Action::Other {
                continue;
            }
            // A commit that its branch no longer has was aborted, or was made on no branch.
            let is_kept =
                LazyCell::new(|| branch.as_ref().is_some_and(|it| file.is_on_branch(commit, it)));
            let changed = blob != previous_blob;
            match action {
                _ if !changed => {}
                Action::Commit => {
                    self.note_checkout(placed.take())?;
                    effect.add(self.take_local_commit(
                        previous.as_ref(),
                        commit,
                        *is_kept,
                        before,
                    )?);
                }
                Action::Revert if *is_kept => {
                    effect.add(self.take_commit(commit, CommitOrigin::Local)?)
                }
                Action::Rebased(_) if *is_kept => {
                    for side in previous.iter().chain(onto) {
                        effect.add(self.take_commit(side, CommitOrigin::Unknown)?);
                    }
                    effect.add(self.take_commit(commit, CommitOrigin::Replayed)?);
                }
                Action::Receive if *is_kept => {
                    // With no taken commit, as after the reflog expired, this is the only base.
                    if let Some(previous) =
                        previous.as_ref().filter(|_| self.notes.taken.is_empty())
                    {
                        self.is_settled(previous)?;
                    }
                    effect.add(self.take_commit(commit, CommitOrigin::Unknown)?);
                }
                _ => {}
            }
            if changed && *action != Action::Commit {
                placed = Some(commit);
            }
            (previous, previous_blob) = (Some(commit.clone()), blob);
        }
        self.note_checkout(placed)?;

        self.notes.home = self.notes.home.take().or(head.branch.clone());
        let has_moved = (&head.commit, &head.branch) != (&self.notes.head, &self.notes.branch);
        // The branch moved without a reflog line, or with one that another program worded.
        let has_grown = head.blob != previous_blob && head.branch == branch;
        if let (Some(commit), Some(_)) = (&head.commit, &head.branch)
            && has_moved
            && (head.branch == self.notes.home || has_grown)
        {
            effect.add(self.take_commit(commit, CommitOrigin::Unknown)?);
        }
        self.note_position();
        Ok(effect)
    }

    /// Notes that git has put the file of this commit in the working tree.
    pub(super) fn note_checkout(&mut self, commit: Option<&Id>) -> anyhow::Result<()> {
        if let Some(commit) = commit
            && let Some(section) = section_at(&self.repository.file, commit)?
        {
            self.inbound.note_section(self.store, &section)?;
            self.notes.absorbed.clear();
            self.notes.file_is_absorbed = false;
        }
        Ok(())
    }

    /// A commit of the working tree, which mostly holds what the store has already.
    fn take_local_commit(
        &mut self,
        previous: Option<&Id>,
        commit: &Id,
        is_kept: bool,
        before: &LastRound,
    ) -> anyhow::Result<Effect> {
        let file = &self.repository.file;
        let Some(section) = section_at(file, commit)? else { return Ok(Effect::default()) };
        let mut effect = Effect::default();
        if let Some(previous) = previous.filter(|_| is_kept) {
            effect = self.take_commit(previous, CommitOrigin::Unknown)?;
        }
        let committed = previous.map(|it| section_at(file, it)).transpose()?.flatten();
        let state = blocks_fingerprint(&section.contents());
        let place = self.notes.absorbed.iter().position(|absorbed| *absorbed == state);
        // The states up to this one are committed now. A later commit of one of them is a revert.
        self.notes.absorbed.drain(..place.map_or(self.notes.absorbed.len(), |place| place + 1));
        // Unless it was staged back then, an earlier state is one that a person has edited back to.
        let blob = file.blobs([commit].into_iter())?.pop().flatten();
        let is_earlier = place.is_some() && blob.is_some_and(|it| self.notes.staged.contains(&it));
        if self.notes.stashes.iter().any(|(_, absorbed)| *absorbed == Some(state)) {
            // The store has all of it.
        } else if !is_earlier
            && !before.is_unchanged
            && self.continues_absorbed(&section, committed.as_ref())?
        {
            // An edit that was committed before a round saw it.
            effect.add(self.take_save(&section, committed.as_ref())?);
        } else if place.is_none()
            && is_kept
            && let Some(mut untaken) = self.still_untaken(commit, CommitOrigin::Replayed)?
        {
            for incoming in &mut untaken.incoming {
                self.skip_stashed(incoming, before)?;
            }
            effect.add(apply_all(&untaken.incoming, self.store)?);
        }
        self.inbound.note_section(self.store, &section)?;
        self.notes.file_is_absorbed = true;
        let is_taken = match previous {
            Some(previous) if !is_kept => self.is_settled(previous)?,
            _ => is_kept,
        };
        if is_taken {
            self.mark_taken(commit)?;
        }
        Ok(effect)
    }

    pub fn take_head(&mut self) -> anyhow::Result<Effect> {
        let Some(commit) = &self.repository.head.commit else { return Ok(Effect::default()) };
        let mut untaken = self.still_untaken(commit, CommitOrigin::Unknown)?;
        for incoming in untaken.iter_mut().flat_map(|it| &mut it.incoming) {
            incoming.is_ambiguous = false;
        }
        self.take_untaken(commit, untaken)
    }

    fn take_commit(&mut self, commit: &Id, origin: CommitOrigin) -> anyhow::Result<Effect> {
        self.take_untaken(commit, self.still_untaken(commit, origin)?)
    }

    fn take_untaken(&mut self, commit: &Id, untaken: Option<Untaken>) -> anyhow::Result<Effect> {
        let Some(Untaken { base, new, incoming }) = untaken else { return Ok(Effect::default()) };
        let effect = apply_all(&incoming, self.store)?;
        self.notes.note_withheld(self.store, &base, &new);
        if !incoming.iter().any(|it| it.is_ambiguous) {
            self.mark_taken(commit)?;
        }
        Ok(effect)
    }

    /// Whether the memories have all that `commit` would bring. If so, it counts as taken.
    pub(super) fn is_settled(&mut self, commit: &Id) -> anyhow::Result<bool> {
        let Some(untaken) = self.untaken(commit, CommitOrigin::Unknown)? else { return Ok(true) };
        if untaken.would_change(self.store)? {
            return Ok(false);
        }
        for incoming in &untaken.incoming {
            incoming.note_taken(self.store, None)?;
        }
        self.notes.note_withheld(self.store, &untaken.base, &untaken.new);
        self.mark_taken(commit).map(|()| true)
    }

    fn mark_taken(&mut self, commit: &Id) -> anyhow::Result<()> {
        let taken = &mut self.notes.taken;
        taken.retain(|it| it != commit);
        taken.push(commit.clone());
        let tips = self.repository.file.tips(taken)?;
        taken.retain(|it| tips.contains(it));
        taken.drain(..taken.len().saturating_sub(MAX_TAKEN));
        Ok(())
    }

    /// Like `untaken`, after catching up with the other machines. One of them may have taken the
    /// commit first, and corrected what it brought.
    fn still_untaken(&self, commit: &Id, origin: CommitOrigin) -> anyhow::Result<Option<Untaken>> {
        match self.untaken(commit, origin)? {
            Some(it) if self.store.is_on_several_machines()? && it.would_change(self.store)? => {
                self.inbound.others.catch_up();
                self.untaken(commit, origin)
            }
            untaken => Ok(untaken),
        }
    }

    /// None if the file is as in a taken commit before it, or has no section.
    fn untaken(&self, commit: &Id, origin: CommitOrigin) -> anyhow::Result<Option<Untaken>> {
        let (file, store) = (&self.repository.file, self.store);
        let bases = file.merge_bases(commit, &self.notes.taken)?;
        if let [blob, base] = &*file.blobs([commit].into_iter().chain(&bases))?
            && blob == base
        {
            return Ok(None);
        }
        let Some(new) = section_at(file, commit)? else { return Ok(None) };
        let base = section_of_bases(file, &bases)?;
        let (is_unrelated, base) = (base.is_none(), base.unwrap_or_default());
        let is_by_hand_only = store.is_on_several_machines()? && origin != CommitOrigin::Local;
        let other = if origin == CommitOrigin::Replayed || is_by_hand_only {
            file.recent_branches()
        } else {
            Vec::new()
        };
        let nodes = versions::recent(file, commit, &self.notes.taken, &other, new.span.len())?;
        let nodes = Vec::from_iter(nodes.into_iter().map(|(_, node)| node));

        store.subscribers.refresh(Awaited::All);
        let edits = HandEdits { store, renders: &self.inbound.renders, nodes: &nodes };
        if is_by_hand_only {
            let mut incoming = edits.between(&base, &new)?;
            follow_renames(&mut incoming, store, &*self.inbound.others)?;
            return Ok(Some(Untaken { incoming, base, new }));
        }
        let shown = || nodes.iter().rev().filter(|it| it.is_taken).flat_map(|it| &it.section);
        let mut incoming =
            Incoming::between(&base, &new, |path| shown().find_map(|it| it.text(path)));
        incoming.skip_old(store, |path| is_unrelated || base.hides(path))?;
        incoming.add_short_lived(&new, &nodes);
        incoming.add_rename_bases(store, &nodes)?;
        incoming.skip_repeats(|changes| {
            Ok(repeats::repeated(changes, &nodes, origin == CommitOrigin::Replayed))
        })?;
        if origin != CommitOrigin::Local && new.stamp.is_some() {
            let is_edit_of_base = base.stamp == new.stamp && !new.is_unedited();
            let render = if is_edit_of_base {
                Some(base.clone())
            } else {
                edits.render(&new, Some(&base))?
            };
            incoming.mark_copied(store, [&base, render.as_ref().unwrap_or(&new), &new]);
        }
        Ok(Some(Untaken { base, new, incoming: vec![incoming] }))
    }
}
