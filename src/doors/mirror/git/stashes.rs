//! Stashes. One mostly holds changes that the store has, which must not count again at its pop.

use super::incoming::Incoming;
use super::versions::section_at;
use super::{GitRound, LastRound, Repository, blocks_fingerprint};
use crate::doors::mirror::parse::{Block, Section};
use crate::doors::mirror::report::Effect;
use crate::store::{Content, MemPath};

const MAX_STASHES: usize = 20;

impl GitRound<'_> {
    /// The store's own changes that git has put aside, each as the section before and after.
    fn stashed(&self, before: &LastRound) -> anyhow::Result<Vec<[Section; 2]>> {
        let (file, mut stashed) = (&self.repository.file, Vec::new());
        for (stash, _) in self.notes.stashes.iter().filter(|(_, absorbed)| absorbed.is_some()) {
            let both = [section_at(file, &format!("{stash}^"))?, section_at(file, stash)?];
            stashed.push(both.map(Option::unwrap_or_default));
        }
        // A stash that came and went since the last round held what the file did then.
        if let Some((_, blocks)) = before.last.as_ref().filter(|_| before.was_absorbed) {
            let base = before.head.as_ref().map(|it| section_at(file, it)).transpose()?.flatten();
            let block = |(path, content): (&MemPath, &Content)| {
                let bytes = self.store.contents.read(*content).ok()?;
                Some((path.clone(), Block { text: str::from_utf8(&bytes).ok()?.into(), line: 1 }))
            };
            let blocks = blocks.iter().filter_map(block).collect();
            stashed.push([base.unwrap_or_default(), Section { blocks, ..Section::default() }]);
        }
        Ok(stashed)
    }

    /// Leaves out the stashed changes, which git now brings back.
    pub(super) fn skip_stashed(
        &self,
        incoming: &mut Incoming,
        before: &LastRound,
    ) -> anyhow::Result<()> {
        incoming.skip_repeats(|changes| {
            let mut repeats = vec![false; changes.count()];
            for [base, new] in self.stashed(before)? {
                for (repeat, is_brought) in repeats.iter_mut().zip(changes.brought_by(&base, &new))
                {
                    *repeat |= is_brought;
                }
            }
            Ok(repeats)
        })
    }

    /// Whoever removes a memory after a pop has seen the lines that the stash brought back.
    pub(super) fn delete_stashed_too(
        &self,
        incoming: &mut Incoming,
        before: &LastRound,
    ) -> anyhow::Result<()> {
        for [_, new] in self.stashed(before)? {
            incoming.widen_deletes(&new);
        }
        Ok(())
    }

    /// Notes the new stashes, and takes an edit that was stashed before a round saw it. Call this
    /// before taking commits, which clears the `absorbed` states.
    pub(super) fn note_stashes(&mut self, before: &LastRound) -> anyhow::Result<Effect> {
        let (file, mut effect) = (&self.repository.file, Effect::default());
        let autostashes = self.repository.autostashes.iter().cloned();
        for stash in file.stashes(MAX_STASHES).into_iter().rev().chain(autostashes) {
            if self.notes.stashes.iter().any(|(known, _)| *known == stash) {
                continue;
            }
            let section = section_at(file, &stash)?;
            let last = before
                .last
                .as_ref()
                .filter(|_| before.was_absorbed)
                .map(|it| blocks_fingerprint(&it.1));
            let held = section.as_ref().map(|it| blocks_fingerprint(&it.contents()));
            let mut absorbed =
                held.filter(|held| self.notes.absorbed.contains(held) || Some(*held) == last);
            if self.store.is_on_several_machines()?
                && section.as_ref().is_some_and(Section::is_unedited)
            {
                absorbed = held;
            }
            let parent = file.resolve(&[format!("{stash}^")])?.pop().flatten();
            if let Some(parent) = parent.filter(|it| Some(it) == before.head.as_ref()) {
                let committed = section_at(file, &parent)?;
                // An earlier state is news too, if a person has edited the file back to it.
                let is_news = absorbed.is_none() || (held != last && !before.is_unchanged);
                if let Some(section) = section.filter(|_| is_news)
                    && self.continues_absorbed(&section, committed.as_ref())?
                    && self.is_settled(&parent)?
                {
                    effect.add(self.take_save(&section, committed.as_ref())?);
                    absorbed = held;
                }
                self.note_checkout(Some(&parent))?;
            }
            self.notes.stashes.push((stash, absorbed));
        }
        Ok(effect)
    }

    pub(super) fn has_popped(&self) -> bool {
        let left = self.repository.file.stashes(MAX_STASHES);
        self.notes.stashes.iter().any(|(stash, _)| !left.contains(stash))
    }

    pub(super) fn forget_popped_stashes(&mut self) -> anyhow::Result<()> {
        let Repository { file, autostashes, .. } = self.repository;
        if !self.notes.stashes.is_empty() {
            let left = file.stashes(MAX_STASHES);
            // If the file has changed, a stash may just have been popped. The next round needs it.
            if (self.is_current)() {
                self.notes.stashes.retain(|(stash, _)| left.contains(stash));
                for stash in autostashes {
                    file.forget_autostash(stash)?;
                }
            }
        }
        Ok(())
    }
}
