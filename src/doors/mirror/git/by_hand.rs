//! What people edited by hand in the versions of a section. On several machines nothing else in
//! them is news: what a daemon rendered arrives through the store, and may be outdated by now.

use std::collections::{BTreeSet, HashSet};

use super::facts::Changes;
use super::incoming::Incoming;
use super::versions::Node;
use crate::doors::mirror::parse::{Block, Section, is_mirrored};
use crate::doors::mirror::renders::Renders;
use crate::store::{self, Content, MemPath, Store, View};

/// How many blocks are tried as the one that was edited.
const MAX_GUESSES: usize = 20;

pub struct HandEdits<'a> {
    pub store: &'a Store,
    pub renders: &'a Renders,
    /// The versions that git has, oldest first.
    pub nodes: &'a [Node],
}

impl Section {
    fn set_text(&mut self, path: &MemPath, text: Option<&str>) {
        match text {
            Some(text) => self.blocks.insert(path.clone(), Block { text: text.into(), line: 1 }),
            None => self.blocks.remove(path),
        };
    }

    /// The paths at which `other` has another block, or only one of the two has any.
    fn differences<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a MemPath> {
        let paths = self.blocks.keys().chain(other.blocks.keys());
        paths.filter(|path| !self.hides(path) && self.text(path) != other.text(path)).collect()
    }
}

impl HandEdits<'_> {
    /// The edits in the untaken versions that lead from `base` to `tip`, oldest first. The merge
    /// driver stamps what it merges, so an edit that was squashed or picked shows only on its branch.
    pub fn between(&self, base: &Section, tip: &Section) -> anyhow::Result<Vec<Incoming>> {
        let (mut taken, mut edits) = (self.taken()?, Vec::new());
        for node in self.nodes.iter().filter(|node| !node.is_taken) {
            let Some(section) = &node.section else { continue };
            let parents = Vec::from_iter(self.parents(node));
            let mut edit = self.edit(section, &parents, &mut taken, node.is_ancestor)?;
            // Under another stamp, the file no longer shows that it may hold a hand edit.
            let is_unaccounted = !section.is_unedited() && !taken.contains(&section.fingerprint());
            if edit.is_none() && node.is_ancestor && is_unaccounted && tip.stamp != section.stamp {
                edit = self.ambiguous_since(parents.first().copied(), section)?;
                if let Some(edit) = &mut edit {
                    edit.is_ambiguous = true;
                }
            }
            let Some(mut edit) = edit else { continue };
            edit.skip_repeats(|changes| {
                let [made, before, now] = [section, base, tip].map(|it| changes.look_up(it));
                let is_absent = |index: usize| match node.is_ancestor {
                    true => now[index].is_some() && now[index] != made[index],
                    false => now[index] != made[index] || before[index] == made[index],
                };
                Ok((0..changes.count()).map(is_absent).collect())
            })?;
            edits.push(edit);
        }
        Ok(edits)
    }

    /// The edits in a file that this store meets for the first time, which were made since its render.
    pub fn in_file(&self, file: &Section) -> anyhow::Result<Vec<Incoming>> {
        let (mut taken, mut edits) = (self.taken()?, Vec::new());
        if file.is_unedited() || taken.contains(&file.fingerprint()) {
            return Ok(edits);
        }
        // From the last version that needs no taking, so that each edit meets its own base.
        let mut steps =
            Vec::from_iter(self.sections().rev().take_while(|it| it.stamp == file.stamp));
        let known =
            steps.iter().position(|it| it.is_unedited() || taken.contains(&it.fingerprint()));
        steps.truncate(known.map_or(steps.len(), |index| index + 1));
        let mut parent = self.sections().rev().nth(steps.len());
        for section in steps.into_iter().rev().chain([file]) {
            if !section.is_unedited() {
                edits.extend(self.edit(section, parent.as_slice(), &mut taken, true)?);
            }
            parent = Some(section);
        }
        Ok(edits)
    }

    /// The blocks that may hold a hand edit, or an outdated text, since nothing says which.
    pub fn ambiguous_edits(&self, file: &Section) -> anyhow::Result<Option<Incoming>> {
        let mut earlier = self.sections().rev().filter(|it| it.contents() != file.contents());
        self.ambiguous_since(earlier.next(), file)
    }

    fn ambiguous_since(
        &self,
        earlier: Option<&Section>,
        file: &Section,
    ) -> anyhow::Result<Option<Incoming>> {
        let (live, history) = (self.live()?, self.store.history()?);
        let (none, mut ambiguous) = (Section::default(), BTreeSet::new());
        let earlier = earlier.unwrap_or(&none);
        for path in file.differences(&live) {
            let is_ambiguous = match file.text(path) {
                Some(text) => !history.had(path, Content::of(text.as_bytes()))?,
                None => earlier.text(path) == live.text(path),
            };
            if is_ambiguous && !path.is_personal() {
                ambiguous.insert(path);
            }
        }
        let mut base = file.clone();
        for path in &ambiguous {
            let is_changed = earlier.text(path) != file.text(path);
            base.set_text(
                path,
                earlier.text(path).filter(|_| is_changed && live.text(path).is_some()),
            );
        }
        let mut incoming = Incoming::between(&base, file, |_| None);
        incoming.use_likely_bases(self.store)?;
        incoming.fingerprint = Some(file.fingerprint());
        Ok((!ambiguous.is_empty()).then_some(incoming))
    }

    /// What a daemon wrote under the stamp of `section`, from git, the store, or a guess whose
    /// hash is that stamp. `parent` is the version before it.
    pub fn render(
        &self,
        section: &Section,
        parent: Option<&Section>,
    ) -> store::Result<Option<Section>> {
        if section.stamp.is_none() {
            return Ok(self.sections().all(|it| it.stamp.is_none()).then(Section::default));
        }
        let mut known = self.sections().chain([section]);
        if let Some(render) = known.find(|it| it.stamp == section.stamp && it.is_unedited()) {
            return Ok(Some(render.clone()));
        } else if let Some(render) = self.saved_render(section)? {
            return Ok(Some(render));
        }
        let live = self.live()?;
        let sources = Vec::from_iter(parent.into_iter().chain([&live]));
        let mut guesses = sources.iter().flat_map(|other| {
            let all = Vec::from_iter(section.differences(other));
            let singles = Vec::from_iter(all.iter().take(MAX_GUESSES).map(|path| vec![*path]));
            singles.into_iter().chain([all]).flat_map(|paths| {
                sources.iter().map(move |source| {
                    let mut guess = section.clone();
                    for path in &paths {
                        guess.set_text(path, source.text(path));
                    }
                    guess
                })
            })
        });
        Ok(guesses.find(Section::is_unedited))
    }

    /// None if the history no longer has one of its texts.
    fn saved_render(&self, section: &Section) -> store::Result<Option<Section>> {
        let stamp = section.stamp.as_deref().unwrap_or_default();
        let Some(blocks) = self.renders.get(self.store, stamp)? else { return Ok(None) };
        let (mut render, contents) = (section.clone(), section.contents());
        render.blocks.retain(|path, _| blocks.contains_key(path));
        for (path, content) in blocks.iter().filter(|(path, it)| contents.get(*path) != Some(it)) {
            let Ok(bytes) = self.store.contents.read(*content) else { return Ok(None) };
            render.set_text(path, Some(&String::from_utf8_lossy(&bytes)));
        }
        Ok(Some(render))
    }

    /// What was edited in one version and no daemon has taken. `is_whole` says that the caller
    /// applies all of it, so that the version counts as taken.
    fn edit(
        &self,
        section: &Section,
        parents: &[&Section],
        taken: &mut HashSet<u64>,
        is_whole: bool,
    ) -> anyhow::Result<Option<Incoming>> {
        let continued = parents.iter().copied().find(|it| it.stamp == section.stamp);
        // Back at its render, a section has had its edits taken out again. With required review, a
        // daemon does that while they wait.
        let takes_back = parents.len() == 1
            && continued.is_some_and(|it| !it.is_unedited())
            && self.store.options.review == store::Review::Optional;
        if taken.contains(&section.fingerprint()) || (section.is_unedited() && !takes_back) {
            return Ok(None);
        }
        let start = match continued {
            Some(parent) => Some(parent.clone()),
            None => self.render(section, parents.first().copied())?,
        };
        let Some(start) = start else { return Ok(None) };
        let mut edit = Incoming::between(&start, section, |_| None);
        edit.skip_old(self.store, |path| start.hides(path) || self.store.is_shared())?;
        edit.skip_repeats(|changes| {
            let (made, mut skipped) =
                (changes.look_up(section), self.already_made(changes, &start)?);
            for parent in parents.iter().filter(|_| parents.len() > 1) {
                let inherited = changes.look_up(parent).into_iter().zip(&made);
                for (skip, (was, is)) in skipped.iter_mut().zip(inherited) {
                    *skip |= was == *is;
                }
            }
            Ok(skipped)
        })?;
        let is_known = |it: &Section| it.is_unedited() || taken.contains(&it.fingerprint());
        if is_whole && !section.is_unedited() && continued.is_none_or(is_known) {
            edit.fingerprint = Some(section.fingerprint());
            taken.insert(section.fingerprint());
        }
        Ok(Some(edit))
    }

    /// The changes that the store's history has. Not those that git shows as made and undone before
    /// `start`, which a person has now made anew.
    fn already_made(&self, changes: &Changes<'_>, start: &Section) -> store::Result<Vec<bool>> {
        let mut made = changes.made_in(self.store)?;
        let ancestors = self.nodes.iter().filter(|it| it.is_ancestor).flat_map(|it| &it.section);
        let mut earlier = Vec::from_iter(ancestors);
        earlier.truncate(earlier.iter().rposition(|it| *it == start).unwrap_or(0));
        let mut has_held = vec![false; made.len()];
        for section in earlier.into_iter().filter(|it| it.is_unedited()) {
            for (index, holds) in changes.look_up(section).into_iter().enumerate() {
                has_held[index] |= holds == Some(true);
                made[index] &= !(has_held[index] && holds == Some(changes.is_addition(index)));
            }
        }
        Ok(made)
    }

    fn taken(&self) -> store::Result<HashSet<u64>> {
        Ok(self.store.taken_edits()?.into_keys().collect())
    }

    fn sections(&self) -> impl DoubleEndedIterator<Item = &Section> {
        self.nodes.iter().flat_map(|node| &node.section)
    }

    fn parents(&self, node: &Node) -> impl Iterator<Item = &Section> {
        node.parents.iter().flat_map(|index| &self.nodes[*index].section)
    }

    /// The memories as blocks.
    fn live(&self) -> store::Result<Section> {
        let mut live = Section::default();
        for (path, entry) in self.store.tree().walk(&MemPath::root()) {
            if let Some(content) = entry.file().filter(|_| !entry.scratch && is_mirrored(&path)) {
                live.set_text(&path, str::from_utf8(&self.store.contents.read(content)?).ok());
            }
        }
        Ok(live)
    }
}
