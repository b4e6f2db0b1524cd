//! Where the plain difference of two sections would lose a line or bring one back. Each correction
//! names the case that needs it.

use std::collections::{BTreeSet, HashSet};

use super::{Incoming, bytes};
use crate::doors::mirror::git::facts::Changes;
use crate::doors::mirror::git::versions::{Node, taken_before};
use crate::doors::mirror::likely_base;
use crate::doors::mirror::parse::Section;
use crate::store::{
    self, Content, MemPath, OnConflict, Store, Texts, View, merge, renames, worded_lines,
};

impl Incoming {
    /// For a memory that the store took from one branch, and that the untaken `nodes` gain, as by a
    /// squash, and then delete or rename. Neither section has it, so it is added to the base.
    pub fn add_short_lived(&mut self, new: &Section, nodes: &[Node]) {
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
    pub fn add_rename_bases(&mut self, store: &Store, nodes: &[Node]) -> store::Result<()> {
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

    /// For an old buffer that is compared with HEAD: it lacks the newer memories, which must stay.
    pub fn skip_deletes(&mut self) {
        let moved = BTreeSet::from_iter(renames(&self.base, &self.new).into_keys().cloned());
        self.base.retain(|path, _| self.new.contains_key(path) || moved.contains(path));
    }

    /// Lets each delete cover the lines that its memory has in `seen` too. Otherwise lines that a
    /// stash brought back would count as an edit, which beats a delete.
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

    /// Leaves out the texts that their paths have had before. It `applies` where the base is
    /// unknown, so that an outdated text cannot be told from a change back to it.
    pub fn skip_old(
        &mut self,
        store: &Store,
        applies: impl Fn(&MemPath) -> bool,
    ) -> store::Result<()> {
        let history = store.history()?;
        for (path, text) in self.new.clone() {
            if applies(&path) && history.had(&path, Content::of(&text))? {
                self.base.remove(&path);
                self.new.remove(&path);
            }
        }
        Ok(())
    }

    /// Leaves out the paths that have a history, since a first mirror never overrides a memory.
    pub fn keep_unknown_paths(&mut self, store: &Store) -> store::Result<()> {
        for path in self.new.clone().into_keys() {
            if !store.history()?.changes(&path, 1)?.is_empty() {
                self.new.remove(&path);
            }
        }
        self.skip_old(store, |_| true)
    }

    /// Compares each changed text with a version from the history, where that is nearer to it. A
    /// base that is too new would make the text undo what was written since.
    pub fn use_likely_bases(&mut self, store: &Store) -> store::Result<()> {
        for (path, base) in &mut self.base {
            let Some(text) = self.new.get(path) else { continue };
            let candidates = [base.clone()].into_iter().chain(likely_base::versions(store, path)?);
            *base = likely_base::nearest(text, candidates).unwrap_or_default();
        }
        Ok(())
    }

    /// Leaves out the changes that `select` finds to have arrived before. They may have been undone
    /// since, and must not return.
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
}
