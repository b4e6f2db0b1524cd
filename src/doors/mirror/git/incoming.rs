//! What a commit or a stash changed in the section, and applying that to the memories.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Context;

use super::facts::Changes;
use super::versions::{Node, taken_before};
use crate::doors::mirror::likely_base;
use crate::doors::mirror::parse::{Section, is_mirrored};
use crate::doors::mirror::report::Effect;
use crate::store::{
    self, Author, Bytes, COPY, ChangeNo, Changeset, Content, MemPath, OnConflict, Store, Texts,
    Txn, Version, Via, View, merge, renames, worded_lines,
};

/// The memories that differ between two sections.
#[derive(Clone, Default)]
pub struct Incoming {
    base: Texts,
    new: Texts,
    /// Every path of the older section, changed or not.
    listed: HashSet<MemPath>,
    /// The deleted memories whose base was pieced together, and may have lines to spare.
    widened: HashSet<MemPath>,
    /// Set if it is a copy of what a daemon rendered, but for the hand edits at these paths.
    edited: Option<BTreeMap<MemPath, Edited>>,
    /// The section whose hand edits are all taken once this is.
    pub print: Option<u64>,
    /// It may bring outdated texts, and so waits until a person asks for it.
    pub is_doubtful: bool,
}

/// What a hand-edited block was in the older section, and in its own render.
#[derive(Clone)]
struct Edited {
    base: Option<Bytes>,
    rendered: Option<Bytes>,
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
            // A commit cannot be refused, so what is personal in it is passed over.
            if !is_wiped && !path.is_personal() && !new.hides(path) && old != new.text(path) {
                old_texts.extend(old.map(|text| (path.clone(), bytes(text))));
                new_texts.extend(new.text(path).map(|text| (path.clone(), bytes(text))));
            }
        }
        Self { base: old_texts, new: new_texts, listed, ..Self::default() }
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
            if !text.is_empty() {
                self.base.insert(path.clone(), bytes(&text));
                self.widened.insert(path.clone());
            }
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
        let mut own = Texts::new();
        for (path, entry) in tree.walk(&MemPath::root()) {
            let is_own = !entry.scratch && self.is_unseen(&path) && !self.new.contains_key(&path);
            if let Some(content) = entry.file().filter(|_| is_own) {
                own.insert(path, store.contents.read(content)?);
            }
        }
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

    pub fn base(&self) -> &Texts {
        &self.base
    }

    /// Makes the changes at each old path apply to the new one. No two get the same path.
    pub fn move_paths(&mut self, mut moves: BTreeMap<MemPath, MemPath>) {
        let mut taken = BTreeSet::from_iter(self.base.keys().chain(self.new.keys()).cloned());
        taken.retain(|path| !moves.contains_key(path));
        moves.retain(|_, new| taken.insert(new.clone()));
        let moved =
            |(path, text): (MemPath, Bytes)| (moves.get(&path).cloned().unwrap_or(path), text);
        for texts in [&mut self.base, &mut self.new] {
            *texts = std::mem::take(texts).into_iter().map(moved).collect();
        }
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
                *text = merge(None, text, seen.as_bytes(), OnConflict::KeepBoth).bytes.into();
                self.widened.insert(path.clone());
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

    /// Leaves out the paths that have a history.
    pub fn keep_unknown_paths(&mut self, store: &Store) -> store::Result<()> {
        for path in self.new.clone().into_keys() {
            if !store.history()?.changes(&path, 1)?.is_empty() {
                self.new.remove(&path);
            }
        }
        self.skip_old(store, |_| true)
    }

    /// Says that the way from `base` to `render` is a daemon's, and that on to `new` a person's.
    pub fn mark_copied(&mut self, store: &Store, [base, render, new]: [&Section; 3]) {
        let tree = store.tree();
        // A block that came and went changes no memory here, but may on another machine.
        let is_passing = |path: &MemPath| {
            let is_absent = |it: &Section| it.text(path).is_none() && !it.hides(path);
            is_absent(base) && is_absent(new) && tree.get(path).is_none() && !path.is_personal()
        };
        let passing = render.blocks.keys().filter(|it| is_passing(it) && !new.blocks.is_empty());
        let paths = self.base.keys().chain(self.new.keys()).chain(passing);
        let paths = paths.filter(|path| render.text(path) != new.text(path));
        let edited = |path: &MemPath| {
            let [base, rendered] = [base, render].map(|it| it.text(path).map(bytes));
            (path.clone(), Edited { base, rendered })
        };
        self.edited = Some(paths.map(edited).collect());
        self.print = (!new.is_unedited() && render != new).then(|| new.print());
    }

    /// The copy, and the hand edits on top of it.
    fn split(&self, edited: &BTreeMap<MemPath, Edited>) -> [Self; 2] {
        let (mut copy, mut by_hand) = (self.clone(), self.clone());
        by_hand.base.clear();
        by_hand.new.retain(|path, _| edited.contains_key(path));
        by_hand.listed.extend(self.new.keys().chain(edited.keys()).cloned());
        for (path, Edited { base, rendered }) in edited {
            // Where repeats were left out, the render would bring them in again.
            let now = self.base.get(path);
            let between = if now == base.as_ref() { rendered.as_ref() } else { now };
            copy.new.remove(path);
            for texts in [&mut copy.new, &mut by_hand.base] {
                texts.extend(between.map(|text| (path.clone(), text.clone())));
            }
        }
        [copy, by_hand]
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

    fn is_unseen(&self, path: &MemPath) -> bool {
        !self.listed.contains(path) && is_mirrored(path)
    }

    fn stage(&self, store: &Store, txn: &mut Txn<'_>) -> store::Result<()> {
        // A commit may still have what was redacted here.
        let redacted = store.redacted()?;
        let version = |(path, text): (&MemPath, &Bytes)| {
            let text = redacted.removed_from(text).map_or_else(|| text.clone(), Bytes::from);
            (redacted.masked_path(path), Version::text(text))
        };
        let mut changes = Changeset {
            base: self.base.iter().map(version).collect(),
            theirs: self.new.iter().map(version).collect(),
            is_unseen: &|path| self.is_unseen(path),
        };
        // To lack some of those lines is no edit.
        for (path, base) in self.base.iter().filter(|(path, _)| self.widened.contains(*path)) {
            let live =
                txn.memory(path).and_then(|it| it.file()).map(|it| txn.read(it)).transpose()?;
            if let Some(live) = live.filter(|it| worded_lines(it).is_subset(&worded_lines(base))) {
                changes.base.insert(path.clone(), Version::text(live));
            }
        }
        txn.merge(&changes, OnConflict::KeepBoth)?;
        txn.remove_emptied_folders();
        Ok(())
    }

    pub fn would_change(&self, store: &Store) -> store::Result<bool> {
        store.dry_run(&Author::user(Via::Mirror), |txn| {
            self.stage(store, txn).map(|()| txn.touched().next().is_some())
        })
    }

    fn commit(&self, store: &Store, command: &str) -> anyhow::Result<(Effect, Option<ChangeNo>)> {
        let done = store.writer().transact(&Author::user(Via::Mirror), command, |txn| {
            self.stage(store, txn).map(|()| txn.conflicts().to_vec())
        });
        let done = done.context("a commit's changes cannot be saved")?;
        Ok((Effect { changed: done.change.is_some(), conflicts: done.value }, done.change))
    }

    /// Commits the changes. A copy and the hand edits on top of it get a record each.
    pub fn apply(&self, store: &Store) -> anyhow::Result<Effect> {
        let mut effect = Effect::default();
        let (edits, change) = match self.edited.as_ref().map(|edited| self.split(edited)) {
            Some([copy, by_hand]) => {
                effect = copy.commit(store, COPY)?.0;
                by_hand.commit(store, "git")?
            }
            None => self.commit(store, "git")?,
        };
        effect.add(edits);
        self.note_taken(store, change)?;
        store.acknowledge()?;
        Ok(effect)
    }

    pub fn note_taken(&self, store: &Store, change: Option<ChangeNo>) -> store::Result<()> {
        let Some(print) = self.print else { return Ok(()) };
        store.add_taken_edits([(print, change)].into())
    }
}

pub fn apply_all(all: &[Incoming], store: &Store) -> anyhow::Result<Effect> {
    let mut effect = Effect::default();
    for incoming in all.iter().filter(|it| !it.is_doubtful) {
        effect.add(incoming.apply(store)?);
    }
    Ok(effect)
}
