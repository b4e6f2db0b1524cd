//! An edit that was made after `git restore` or the like, with no round in between.
//!
//! A hand edit keeps the stamp, and the reflog does not show a restore. So the next edit would
//! seem to take back all that git discarded.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::facts::Changes;
use super::foreign_file::take_section;
use super::{GitRound, Repository};
use crate::doors::mirror::parse::Section;
use crate::doors::mirror::report::Effect;
use crate::store::{Texts, worded_lines};

impl GitRound<'_> {
    fn has_git_touched(&self) -> bool {
        self.repository.staged.entry != self.notes.staged
    }

    /// Goes on from HEAD's text if the index says that the file has had it since the last round.
    pub(super) fn notice_restore(
        &mut self,
        section: &Section,
        committed: Option<&Section>,
    ) -> anyhow::Result<()> {
        let Repository { head, staged, .. } = self.repository;
        if let Some(committed) = committed.filter(|it| it.stamp == section.stamp)
            && self.has_git_touched()
            && staged.seen == head.blob
        {
            self.inbound.note_section(self.store, committed)?;
        }
        Ok(())
    }

    /// Takes a person's edits. A later commit or stash wipes the index's trace of a restore, and
    /// then only the text can tell.
    pub(super) fn take_save(
        &mut self,
        section: &Section,
        committed: Option<&Section>,
    ) -> anyhow::Result<Effect> {
        if let Some(committed) = committed.filter(|it| it.stamp == section.stamp)
            && self.has_git_touched()
            && let Some(last) = self.last_texts(committed)?
            && starts_over(committed, &last, section)
        {
            self.inbound.note_section(self.store, committed)?;
        }
        take_section(self.store, self.inbound, section, committed)
    }

    /// What the file last held, if that was an edit of `committed` whose texts are all known.
    fn last_texts(&self, committed: &Section) -> anyhow::Result<Option<Texts>> {
        let last = self.inbound.last(self.store)?;
        let contents = committed.contents();
        let last = last.filter(|it| committed.stamp.as_ref() == Some(&it.0) && it.1 != contents);
        let Some((_, blocks)) = last else { return Ok(None) };
        let text = |(path, content)| {
            let same = committed.text(&path).filter(|_| contents.get(&path) == Some(&content));
            let text = same.map(|it| it.as_bytes().into());
            Some((path, text.or_else(|| self.store.contents.read(content).ok())?))
        };
        Ok(blocks.into_iter().map(text).collect())
    }
}

/// Whether `new` has none of the changes from `committed` to `last`, not even reworded, but others.
pub(super) fn starts_over(committed: &Section, last: &Texts, new: &Section) -> bool {
    let base = committed.texts();
    let listed = base.keys().cloned().collect();
    let changes = Changes::between(&base, last, &listed);
    let is_reworded = |(path, text): (_, &[u8])| {
        let known = base.get(path).map(|it| worded_lines(it)).unwrap_or_default();
        let [old, new] = [text, new.text(path).unwrap_or_default().as_bytes()]
            .map(|text| Vec::from_iter(text.split(|byte| *byte == b'\n')));
        let ops = capture_diff_slices(Algorithm::Myers, &old, &new);
        ops.iter().map(|op| op.as_tag_tuple()).any(|(tag, removed, added)| {
            let has_news = |lines: &[&[u8]]| lines.iter().any(|line| !known.contains(line));
            tag == DiffTag::Replace && has_news(&old[removed]) && has_news(&new[added])
        })
    };
    changes.count() > 0
        && new.texts() != base
        && changes.look_up(new) == changes.look_up(committed)
        && !last.iter().map(|(path, text)| (path, &**text)).any(is_reworded)
}

impl Section {
    pub(super) fn texts(&self) -> Texts {
        self.blocks.iter().map(|(path, it)| (path.clone(), it.text.as_bytes().into())).collect()
    }
}
