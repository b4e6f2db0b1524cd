//! What a commit or a stash changed in the section, and applying that to the memories.

mod corrections;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Context;

use crate::doors::mirror::parse::{Section, is_mirrored};
use crate::doors::mirror::report::Effect;
use crate::store::{
    self, Author, Bytes, COPY, ChangeNo, Changeset, MemPath, OnConflict, Store, Texts, Txn,
    Version, Via, View, worded_lines,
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
    /// Of the section whose hand edits are all taken once this is applied.
    pub fingerprint: Option<u64>,
    /// It may bring outdated texts, and so waits until a person asks for it.
    pub is_ambiguous: bool,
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

    pub fn base(&self) -> &Texts {
        &self.base
    }

    /// Makes the changes at each old path apply to the new one. No two get the same path.
    pub fn move_paths(&mut self, mut moves: BTreeMap<MemPath, MemPath>) {
        let paths = BTreeSet::from_iter(self.base.keys().chain(self.new.keys()));
        // A move that is dropped keeps its old path, which may be in the way of another.
        loop {
            let staying = paths.iter().filter(|path| !moves.contains_key(**path));
            let (mut taken, count) =
                (BTreeSet::from_iter(staying.map(|it| (*it).clone())), moves.len());
            moves.retain(|_, new| taken.insert(new.clone()));
            if moves.len() == count {
                break;
            }
        }
        let moved =
            |(path, text): (MemPath, Bytes)| (moves.get(&path).cloned().unwrap_or(path), text);
        for texts in [&mut self.base, &mut self.new] {
            *texts = std::mem::take(texts).into_iter().map(moved).collect();
        }
    }

    /// Notes that a daemon made the changes from `base` to `render`, and a person the rest.
    pub fn mark_copied(&mut self, store: &Store, [base, render, new]: [&Section; 3]) {
        let tree = store.tree();
        // A block that came and went changes no memory here, but may on another machine.
        let is_short_lived = |path: &MemPath| {
            let is_absent = |it: &Section| it.text(path).is_none() && !it.hides(path);
            is_absent(base) && is_absent(new) && tree.get(path).is_none() && !path.is_personal()
        };
        let short_lived =
            render.blocks.keys().filter(|it| is_short_lived(it) && !new.blocks.is_empty());
        let paths = self.base.keys().chain(self.new.keys()).chain(short_lived);
        let paths = paths.filter(|path| render.text(path) != new.text(path));
        let edited = |path: &MemPath| {
            let [base, rendered] = [base, render].map(|it| it.text(path).map(bytes));
            (path.clone(), Edited { base, rendered })
        };
        self.edited = Some(paths.map(edited).collect());
        self.fingerprint = (!new.is_unedited() && render != new).then(|| new.fingerprint());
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
        // A widened base may have lines that the memory lacks. That must not count as an edit.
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
        let Some(fingerprint) = self.fingerprint else { return Ok(()) };
        store.add_taken_edits([(fingerprint, change)].into())
    }
}

pub fn apply_all(all: &[Incoming], store: &Store) -> anyhow::Result<Effect> {
    let mut effect = Effect::default();
    for incoming in all.iter().filter(|it| !it.is_ambiguous) {
        effect.add(incoming.apply(store)?);
    }
    Ok(effect)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_change_is_lost_to_a_move() {
        let path = |name| MemPath::root().child(name);
        let texts = Texts::from(["a", "b", "c"].map(|name| (path(name), name.as_bytes().into())));
        let mut incoming = Incoming { new: texts.clone(), ..Incoming::default() };
        incoming.move_paths([(path("a"), path("c")), (path("b"), path("a"))].into());
        assert_eq!(incoming.new, texts);
    }
}
