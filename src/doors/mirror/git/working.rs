//! The file in the working tree: who changed it, and whether it may be written over.

use anyhow::ensure;

use super::incoming::Incoming;
use super::versions::section_at;
use super::{ChangedMeanwhile, GitRound, LastRound, Repository, blocks_fingerprint};
use crate::doors::mirror::parse::Section;
use crate::doors::mirror::report::Effect;

const BRANCH_IS_AHEAD: &str = "it is not written, because this branch changes it in ways that the \
    memories lack; merge the branch, or take its changes with `memmount sync --take`";
const STAGED_IS_AHEAD: &str = "it is not written, because git has staged changes to it that the \
    memories lack; commit them, or drop them with `git restore --staged --worktree`";

enum Source {
    /// git put it there: a checkout, a reset, a stash, a squash that is not committed yet.
    Git,
    /// A stash of changes that the store had.
    AbsorbedStash,
    /// A person saved it, and its stamp says from what, or nothing can.
    Edit,
    /// git merged a stash or an autostash into HEAD's text, so it is compared with that.
    MergedStash,
    /// Its stamp was never seen or has expired, so HEAD is only a guess at what it was made from.
    Unknown,
}

impl GitRound<'_> {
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
            return Ok(match () {
                () if is_edit => Source::Edit,
                // The merge driver stamped it, and a person edited that before a round saw it.
                () if self.has_popped() => Source::MergedStash,
                () => Source::Unknown,
            });
        };
        let last_stamp = self.inbound.last(self.store)?.map(|(stamp, _)| stamp);
        let (is_staged, absorbed) =
            (file.is_untouched(), Some(blocks_fingerprint(&section.contents())));
        Ok(match () {
            // With the same stamp and a new time, a person has edited it back to that text.
            () if head.blob.as_ref() == Some(&blob)
                && (is_staged || last_stamp != section.stamp) =>
            {
                Source::Git
            }
            () if self.notes.stashes.iter().any(|(_, state)| *state == absorbed) => {
                Source::AbsorbedStash
            }
            () if is_staged && !is_known => Source::Git,
            () if (is_staged || !is_known) && file.is_committed(&blob) => Source::Git,
            // A merged stash can give the very text, and so the stamp, of an earlier write.
            () if is_known && !self.has_popped() => Source::Edit,
            () => Source::MergedStash,
        })
    }

    pub(super) fn take_file(
        &mut self,
        section: &Section,
        before: &LastRound,
    ) -> anyhow::Result<Effect> {
        let store = self.store;
        if before.is_unchanged {
            self.inbound.note_section(store, section)?;
            self.notes.file_is_absorbed = false;
            if before.was_absorbed {
                self.notes.absorb(&section.contents());
            }
            return Ok(Effect::default());
        }
        let source = self.source(section)?;
        ensure!((self.is_current)(), ChangedMeanwhile);
        let committed = if matches!(source, Source::Git) { None } else { self.committed()? };
        let is_on_several = store.is_on_several_machines()?;
        let (effect, is_absorbed) = match (&source, &committed) {
            (Source::Git, _) => (Effect::default(), false),
            (Source::AbsorbedStash, _) => (Effect::default(), true),
            // Unless git has merged it, the file is the very text that somebody saved.
            (Source::MergedStash | Source::Unknown, _)
                if is_on_several
                    && (matches!(source, Source::Unknown)
                        || self.repository.file.stored_blob()?.is_some()) =>
            {
                (self.foreign(section).take_hand_edits(&*self.inbound.others)?, true)
            }
            (Source::MergedStash | Source::Unknown, Some(committed)) => {
                let mut incoming = self.uncommitted(committed, section, before)?;
                if matches!(source, Source::Unknown) {
                    incoming.skip_deletes();
                    incoming.skip_old(store, |_| true)?;
                    incoming.use_likely_bases(store)?;
                    if section.is_unedited() {
                        incoming.mark_copied(store, [committed, section, section]);
                    }
                } else {
                    if is_on_several {
                        incoming.skip_repeats(|changes| Ok(changes.made_in(store)?))?;
                    }
                    self.delete_stashed_too(&mut incoming, before)?;
                }
                (incoming.apply(store)?, true)
            }
            (Source::Edit | Source::MergedStash | Source::Unknown, _) => {
                self.notice_restore(section, committed.as_ref())?;
                let continues = self.continues_absorbed(section, committed.as_ref())?;
                let effect = self.take_save(section, committed.as_ref())?;
                let base = committed.unwrap_or_default();
                (
                    effect,
                    continues || !self.uncommitted(&base, section, before)?.would_change(store)?,
                )
            }
        };
        self.inbound.note_section(store, section)?;
        self.notes.file_is_absorbed = false;
        if is_absorbed {
            self.notes.absorb(&section.contents());
        }
        Ok(effect)
    }

    /// Whether `section` is an edit of what the file last held, and that was no news to the store.
    pub(super) fn continues_absorbed(
        &self,
        section: &Section,
        committed: Option<&Section>,
    ) -> anyhow::Result<bool> {
        let Some((stamp, blocks)) = self.inbound.last(self.store)? else { return Ok(false) };
        let was_clean = || committed.is_some_and(|committed| committed.contents() == blocks);
        Ok(section.stamp == Some(stamp) && (self.notes.file_is_absorbed || was_clean()))
    }

    fn uncommitted(
        &self,
        committed: &Section,
        section: &Section,
        before: &LastRound,
    ) -> anyhow::Result<Incoming> {
        let mut incoming = Incoming::between(committed, section, |_| None);
        incoming.skip_old(self.store, |path| committed.hides(path))?;
        self.skip_stashed(&mut incoming, before).map(|()| incoming)
    }

    /// Why writing the memories over `section` would undo a change that they lack.
    pub fn reason_to_hold(
        &mut self,
        section: Option<&Section>,
    ) -> anyhow::Result<Option<&'static str>> {
        let Repository { file, head, .. } = self.repository;
        if let Some(commit) = &head.commit
            && !self.is_settled(commit)?
        {
            return Ok(Some(BRANCH_IS_AHEAD));
        }
        let Some(section) = section.filter(|_| !self.notes.file_is_absorbed && file.is_untouched())
        else {
            return Ok(None);
        };
        let incoming = self.uncommitted(
            &self.committed()?.unwrap_or_default(),
            section,
            &LastRound::default(),
        )?;
        Ok(incoming.would_change(self.store)?.then_some(STAGED_IS_AHEAD))
    }
}
