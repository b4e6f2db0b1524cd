//! The second half of a round: writing the memories to the file, if that is due and safe.

use anyhow::{Context, ensure};

use super::{Outcome, Reading, Rounds};
use crate::doors::mirror::file::{self, MAX_SIZE};
use crate::doors::mirror::git::{ChangedMeanwhile, GitRound};
use crate::doors::mirror::render::{Page, stamp_line};
use crate::doors::mirror::renders::section_fingerprint;
use crate::store::{BlobId, Content};
use crate::text;

const UNKNOWN_EDITS: &str = "it is not written, because it was edited by hand, and this machine \
    cannot tell the edits from outdated texts; make the edits in the memories and remove the \
    section, or take all of its new texts with `memmount sync --take`";

impl Rounds {
    fn reason_to_hold(&mut self, reading: &Reading<'_>) -> anyhow::Result<Option<&'static str>> {
        if let Some(reason_to_hold) = self.reason_in_git(reading)? {
            return Ok(Some(reason_to_hold));
        }
        let Some(file) = self.foreign(reading) else { return Ok(None) };
        Ok(file.has_ambiguous_edits()?.then_some(UNKNOWN_EDITS))
    }

    fn reason_in_git(&mut self, reading: &Reading<'_>) -> anyhow::Result<Option<&'static str>> {
        let Some(repository) = &reading.repository else { return Ok(None) };
        let (inbound, notes, is_current) =
            (&mut self.inbound, &mut self.git, &|| reading.is_current());
        let mut round = GitRound { store: &self.store, repository, inbound, notes, is_current };
        let reason_to_hold = round.reason_to_hold(reading.section.as_ref())?;
        ensure!(reading.is_current(), ChangedMeanwhile);
        Ok(reason_to_hold)
    }

    pub(super) fn write(&mut self, reading: &Reading<'_>) -> anyhow::Result<Outcome> {
        let Reading { path, found, text, section, .. } = reading;
        let span = section.as_ref().map(|section| section.span.clone());
        let own = (text.len() - span.as_ref().map_or(0, |span| span.len())) as u64;
        let name = self.options.path.as_os_str().as_encoded_bytes();
        let page =
            Page { text, section: span, wants_front_matter: name.ends_with(b".instructions.md") };
        let room = self.options.budget.unwrap_or(u64::MAX).min(MAX_SIZE.saturating_sub(own + 100));
        let withheld = self.git.withheld(&self.store, section.as_ref());
        let rendering = self.viewer.render(&self.store, room, page.newline(), &withheld)?;
        let (stamp, old_stamp) =
            (rendering.body.stamp(), section.as_ref().and_then(|it| it.stamp.clone()));
        let same =
            old_stamp.as_ref().filter(|old| page.with(&rendering.body.section(old)) == *text);
        self.report.credentials = rendering.credentials;
        for (path, block) in
            section.iter().flat_map(|it| &it.blocks).filter(|it| it.0.is_personal())
        {
            // If an older release stored this block, its memory was renamed and needs no warning.
            if !self.store.history()?.had(path, Content::of(block.text.as_bytes()))? {
                self.report.personal.insert(path.clone());
            }
        }
        (self.report.behind, self.report.held, self.report.size) =
            (same.is_none(), None, text.len());

        if reading.is_merging() {
            return match section.as_ref().and_then(|section| section.stamp_conflict.clone()) {
                // Only the conflict goes, so that the rest of the merge finds what it expects.
                Some(conflict) => {
                    let line = stamp_line(&BlobId::of(text.as_bytes()).to_string()[..stamp.len()]);
                    let mended = [&text[..conflict.start], &line, &text[conflict.end..]].concat();
                    file::replace(path, found, &mended, &self.options.workspace)
                        .map(|_| Outcome::Again("git is merging"))
                }
                None if self.due && same.is_none() => Ok(Outcome::Again(
                    "git is in a merge or a rebase; it is written when that ends",
                )),
                None => Ok(Outcome::Done),
            };
        } else if let Some(old) = same {
            // Only the stamp would change, so the old one now stands for these blocks.
            if *old != stamp {
                self.store.add_taken_edits(
                    [(section_fingerprint(old, &rendering.blocks), None)].into(),
                )?;
            }
            self.inbound.renders.save(&self.store, &stamp, &rendering.blocks)?;
            if reading.repository.is_some() {
                self.git.absorb(&rendering.blocks);
            }
            self.inbound.set_last(
                &self.store,
                Some((old.clone(), (*old != stamp).then_some(rendering.blocks))),
            )?;
            self.due = false;
            return Ok(Outcome::Done);
        }
        self.report.held = self.reason_to_hold(reading)?;
        if self.due && self.report.held.is_none() {
            let new = page.with(&rendering.body.section(&stamp));
            ensure!(
                new.len() as u64 <= MAX_SIZE,
                "the section does not fit in {}",
                text::size(MAX_SIZE)
            );
            self.inbound.renders.save(&self.store, &stamp, &rendering.blocks)?;
            // After a power cut, an edit under a stamp that the store has lost would be a conflict.
            self.store.sync()?;
            let written = file::replace(path, found, &new, &self.options.workspace);
            ensure!(written.context("cannot write it")?, ChangedMeanwhile);
            (self.due, self.report.behind, self.report.size) = (false, false, new.len());
            self.taken = Some(BlobId::of(new.as_bytes()));
            if reading.repository.is_some() {
                self.git.absorb(&rendering.blocks);
            }
            self.inbound.set_last(&self.store, Some((stamp, None)))?;
        }
        Ok(Outcome::Done)
    }
}
