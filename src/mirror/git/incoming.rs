//! What a commit or a stash changed in the section, and applying that to the memories.

use std::collections::{BTreeSet, HashSet};

use anyhow::Context;

use super::combine::{Combined, Merge, combine};
use super::facts::Changes;
use super::replay::{Node, taken_before};
use crate::mirror::likely_base;
use crate::mirror::parse::{Section, is_mirrored};
use crate::mirror::report::{Conflicts, Effect};
use crate::store::{
    self, Author, Bytes, Content, MemPath, Store, Texts, Txn, Via, View, overrule, renames, union,
    worded_lines,
};

/// The memories that differ between two sections.
pub struct Incoming {
    base: Texts,
    new: Texts,
    /// Every path of the older section, changed or not.
    listed: HashSet<MemPath>,
}

fn bytes(text: &str) -> Bytes {
    text.as_bytes().into()
}

impl Incoming {
    /// `last_shown` has the text of a memory that `base` does not show, if an earlier version did.
    pub fn between<'a>(
        base: &'a Section,
        new: &Section,
        last_shown: impl Fn(&MemPath) -> Option<&'a str>,
    ) -> Self {
        let listed = HashSet::from_iter(base.items().into_keys().cloned());
        let (mut old_texts, mut new_texts) = (Texts::new(), Texts::new());
        // Taking out every block by hand is clearing the section, not the memory.
        let is_wiped = new.items().is_empty() && listed.len() > 1 && !new.is_unedited();
        for path in BTreeSet::from_iter(listed.iter().chain(new.blocks.keys())) {
            let old = if base.hides(path) { last_shown(path) } else { base.text(path) };
            if !is_wiped && !new.hides(path) && old != new.text(path) {
                old_texts.extend(old.map(|text| (path.clone(), bytes(text))));
                new_texts.extend(new.text(path).map(|text| (path.clone(), bytes(text))));
            }
        }
        Self { base: old_texts, new: new_texts, listed }
    }

    /// A person's edits of a section that had the `listed` paths.
    pub fn edits(base: Texts, new: Texts, listed: HashSet<MemPath>) -> Self {
        Self { base, new, listed }
    }

    /// Adds the memories that came and went in the untaken `nodes`, as far as they were taken from
    /// another branch. Neither end shows that those were deleted or renamed.
    pub fn add_passing(&mut self, new: &Section, nodes: &[Node]) {
        let sections = |is_taken: bool| {
            let nodes = nodes.iter().filter(move |it| it.is_taken == is_taken);
            nodes.filter(|it| it.is_taken || it.is_ancestor).flat_map(|it| &it.section)
        };
        let paths = BTreeSet::from_iter(sections(false).flat_map(|it| it.blocks.keys()));
        let is_absent = |path: &&MemPath| new.text(path).is_none() && !new.hides(path);
        for path in paths.into_iter().filter(is_absent).filter(|it| !self.listed.contains(*it)) {
            let Some(taken) = sections(true).rev().find_map(|it| it.text(path)) else { continue };
            let seen = sections(false).filter_map(|it| it.text(path));
            let seen = HashSet::<&[u8]>::from_iter(seen.flat_map(|it| worded_lines(it.as_bytes())));
            let is_seen = |line: &&str| seen.contains(line.trim_end_matches('\n').as_bytes());
            let text = String::from_iter(taken.split_inclusive('\n').filter(is_seen));
            self.base.extend((!text.is_empty()).then(|| (path.clone(), bytes(&text))));
        }
    }

    /// Adds the last common text of a deleted memory that both sides have kept, one of them under
    /// a new name. Without it they would pass for two new memories.
    pub fn add_returning(&mut self, store: &Store, nodes: &[Node]) -> store::Result<()> {
        let tree = store.tree();
        let mut created = self.new.clone();
        created.retain(|path, _| !self.listed.contains(path) && tree.get(path).is_none());
        if created.is_empty() {
            return Ok(());
        }
        let own = self.newer(&*tree).filter(|path| !self.new.contains_key(path));
        let own = texts(&*tree, own, |content| store.contents.read(content))?;
        for (theirs, ours) in renames(&created, &own) {
            let common = |section: &Section| {
                [(theirs, ours, &own), (ours, theirs, &created)].into_iter().find_map(
                    |(old, new, side)| {
                        let base = Texts::from([(old.clone(), bytes(section.text(old)?))]);
                        (renames(&base, side).get(old) == Some(&new)).then_some(base)
                    },
                )
            };
            self.base.extend(taken_before(nodes, theirs).find_map(common).unwrap_or_default());
        }
        Ok(())
    }

    pub fn skip_deletes(&mut self) {
        let moved = BTreeSet::from_iter(renames(&self.base, &self.new).into_keys().cloned());
        self.base.retain(|path, _| self.new.contains_key(path) || moved.contains(path));
    }

    /// Lets each delete cover the lines that its memory has in `seen` too.
    pub fn widen_deletes(&mut self, seen: &Section) {
        let moved = BTreeSet::from_iter(renames(&self.base, &self.new).into_keys().cloned());
        for (path, text) in &mut self.base {
            let is_deleted = !self.new.contains_key(path) && !moved.contains(path);
            if let Some(seen) = seen.text(path).filter(|_| is_deleted) {
                *text = union(b"", text, seen.as_bytes()).bytes.into();
            }
        }
    }

    /// Leaves out the texts that their paths have had before, of the paths where `doubt` holds.
    pub fn skip_old(
        &mut self,
        store: &Store,
        doubt: impl Fn(&MemPath) -> bool,
    ) -> store::Result<()> {
        let history = store.history()?;
        for (path, text) in self.new.clone() {
            if doubt(&path) && history.had(&path, Content::of(&text))? {
                self.base.remove(&path);
                self.new.remove(&path);
            }
        }
        Ok(())
    }

    /// Compares each changed text with a version from the history, where that is nearer to it.
    pub fn use_likely_bases(&mut self, store: &Store) -> store::Result<()> {
        for (path, base) in &mut self.base {
            let Some(text) = self.new.get(path) else { continue };
            let candidates = [base.clone()].into_iter().chain(likely_base::versions(store, path)?);
            *base = likely_base::nearest(text, candidates).unwrap_or_default();
        }
        Ok(())
    }

    /// Leaves out the changes that `select` picks.
    pub fn skip_repeats(
        &mut self,
        select: impl FnOnce(&Changes<'_>) -> anyhow::Result<Vec<bool>>,
    ) -> anyhow::Result<()> {
        let changes = Changes::between(&self.base, &self.new, &self.listed);
        if changes.count() > 0 {
            self.base = changes.base_after(&select(&changes)?);
        }
        Ok(())
    }

    /// The memories that these changes can meet.
    fn live(
        &self,
        view: &impl View,
        read: impl Fn(Content) -> store::Result<Bytes>,
    ) -> store::Result<Texts> {
        let mut paths = BTreeSet::from_iter(self.base.keys().chain(self.new.keys()).cloned());
        if self.base.keys().any(|path| view.get(path).is_none()) {
            // It may have been renamed to any of the newer ones.
            paths.extend(self.newer(view));
        }
        texts(view, paths.into_iter(), read)
    }

    /// The paths that the older section lacks.
    fn newer(&self, view: &impl View) -> impl Iterator<Item = MemPath> {
        let all = view.walk(&MemPath::root()).into_iter().filter(|(_, entry)| !entry.scratch);
        all.map(|(path, _)| path).filter(|path| !self.listed.contains(path) && is_mirrored(path))
    }

    pub fn would_change(&self, store: &Store) -> store::Result<bool> {
        let live = self.live(&*store.tree(), |content| store.contents.read(content))?;
        Ok(combine(&self.base, &live, &self.new, union).texts != live)
    }

    /// Stages a person's edits. Returns the memories where they won a conflict.
    pub fn stage_edits(&self, txn: &mut Txn<'_>) -> store::Result<Vec<MemPath>> {
        self.stage_with(txn, overrule)
    }

    fn stage_with(&self, txn: &mut Txn<'_>, merge: Merge) -> store::Result<Vec<MemPath>> {
        let live = self.live(&*txn.base(), |content| txn.read(content))?;
        stage(txn, &live, combine(&self.base, &live, &self.new, merge))
    }

    /// Commits the changes, all or nothing.
    pub fn apply(&self, store: &Store) -> anyhow::Result<Effect> {
        let done = store
            .writer()
            .transact(&Author::user(Via::Mirror), "git", |txn| self.stage_with(txn, union));
        let done =
            done.context("a commit's changes do not fit the memories; rename what is in the way")?;
        store.acknowledge()?;
        let conflicts = Conflicts { both_kept: done.value, ..Conflicts::default() };
        Ok(Effect { changed: done.change.is_some(), conflicts })
    }
}

fn texts(
    view: &impl View,
    paths: impl Iterator<Item = MemPath>,
    read: impl Fn(Content) -> store::Result<Bytes>,
) -> store::Result<Texts> {
    let files = paths.filter_map(|path| Some((view.get(&path)?.file()?, path)));
    files.map(|(content, path)| Ok((path, read(content)?))).collect()
}

fn stage(txn: &mut Txn<'_>, live: &Texts, combined: Combined) -> store::Result<Vec<MemPath>> {
    let gone = Vec::from_iter(live.keys().filter(|path| !combined.texts.contains_key(*path)));
    for path in &gone {
        txn.remove(path)?;
        // The mirror has no folders, so the other clone has none left here.
        for folder in path.ancestors().skip(1).filter(|folder| !folder.is_root()) {
            let is_needed = || combined.texts.keys().any(|path| path.is_within(&folder));
            if !txn.children(&folder).is_empty() || is_needed() {
                break;
            }
            txn.remove(&folder)?;
        }
    }
    for (path, text) in combined.texts.iter().filter(|(path, text)| live.get(*path) != Some(text)) {
        let from = combined.moved.get(path).filter(|_| !live.contains_key(path));
        // As a rename, so that the pin and the history follow.
        if let Some((from, entry)) = from.and_then(|from| Some((from, txn.base().get(from)?))) {
            txn.put_moved(from, path, entry)?;
        }
        txn.write(path, text.clone())?;
    }
    combined.conflicts.keys().for_each(|path| txn.conflict(path));
    Ok(combined.conflicts.into_keys().collect())
}
