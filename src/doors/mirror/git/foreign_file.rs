//! A file whose stamp is from elsewhere, with no taken commit to compare it with.

use super::by_hand::HandEdits;
use super::former_names::follow_renames;
use super::incoming::{Incoming, apply_all};
use super::repository::Repository;
use super::versions::{self, Node};
use crate::doors::mirror::OtherMachines;
use crate::doors::mirror::inbound::{GitContext, Inbound};
use crate::doors::mirror::parse::Section;
use crate::doors::mirror::renders::Renders;
use crate::doors::mirror::report::Effect;
use crate::store::Store;

/// Takes the edits in a saved file. With a remote, a stamp from elsewhere brings only hand edits.
pub fn take_section(
    store: &Store,
    inbound: &mut Inbound,
    section: &Section,
    committed: Option<&Section>,
) -> anyhow::Result<Effect> {
    if section.is_stamped() && has_remote(store)? && !inbound.knows(store, section)? {
        let file = ForeignFile { store, renders: &inbound.renders, repository: None, section };
        let effect = file.take_hand_edits(&*inbound.others)?;
        inbound.note_section(store, section)?;
        return Ok(effect);
    }
    inbound.take(store, section, GitContext { by_git: false, committed })
}

pub(super) fn has_remote(store: &Store) -> anyhow::Result<bool> {
    Ok(store.is_on_several_machines()? && !store.is_shared())
}

pub struct ForeignFile<'a> {
    pub store: &'a Store,
    pub renders: &'a Renders,
    pub repository: Option<&'a Repository>,
    pub section: &'a Section,
}

impl ForeignFile<'_> {
    fn ask<T>(&self, question: impl FnOnce(HandEdits<'_>) -> T) -> anyhow::Result<T> {
        let mut nodes = Vec::<Node>::new();
        if let Some(Repository { file, head, .. }) = self.repository
            && let Some(commit) = &head.commit
        {
            let versions = versions::recent(file, commit, &[], &[], self.section.span.len())?;
            nodes.extend(versions.into_iter().map(|(_, node)| node));
        }
        Ok(question(HandEdits { store: self.store, renders: self.renders, nodes: &nodes }))
    }

    /// Whether it has no edit, or some daemon has taken those that it has.
    fn is_accounted_for(&self) -> anyhow::Result<bool> {
        let section = self.section;
        Ok(section.is_unedited() || self.store.taken_edits()?.contains_key(&section.fingerprint()))
    }

    /// On several machines. What the `others` have done may include these edits.
    pub fn take_hand_edits(&self, others: &dyn OtherMachines) -> anyhow::Result<Effect> {
        if self.is_accounted_for()? {
            return Ok(Effect::default());
        }
        others.catch_up();
        let mut edits = self.ask(|it| it.in_file(self.section))??;
        follow_renames(&mut edits, self.store, others)?;
        apply_all(&edits, self.store)
    }

    /// On several machines, the blocks that can neither be taken unasked nor be written over.
    fn ambiguous_edits(&self) -> anyhow::Result<Option<Incoming>> {
        if !self.store.is_on_several_machines()? || self.is_accounted_for()? {
            return Ok(None);
        }
        self.ask(|it| it.ambiguous_edits(self.section))?
    }

    pub fn has_ambiguous_edits(&self) -> anyhow::Result<bool> {
        Ok(self.ambiguous_edits()?.is_some())
    }

    pub fn take_ambiguous_edits(&self) -> anyhow::Result<Effect> {
        apply_all(self.ambiguous_edits()?.as_slice(), self.store)
    }

    /// On one machine, takes the memories that are new to the store as a copy of their render, and
    /// then their hand edits. A remote that is added later tells the two apart.
    pub fn take_render_and_edits(&self) -> anyhow::Result<Effect> {
        let (store, section, none) = (self.store, self.section, Section::default());
        if section.stamp.is_none() || section.blocks.is_empty() || section.is_unedited() {
            return Ok(Effect::default());
        }
        let render = self.ask(|it| {
            let mut earlier = it.nodes.iter().rev().flat_map(|node| &node.section);
            it.render(section, earlier.find(|it| it.stamp != section.stamp))
        })??;
        let Some(render) = render else { return Ok(Effect::default()) };
        let mut incoming = Incoming::between(&none, section, |_| None);
        incoming.keep_unknown_paths(store)?;
        incoming.mark_copied(store, [&none, &render, section]);
        incoming.apply(store)
    }
}
