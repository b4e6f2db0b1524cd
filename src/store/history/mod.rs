//! Reading the past: the versions of a path, and what it held as of a change.

mod change;
mod check;
mod diff;
mod erase;
mod index;
mod past;
mod restore;
mod undo;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{
    ChangeNo, Commit, Entry, Error, MemPath, Result, Step, Store, Tree, Via, View, step_at,
};
pub use change::Action;
pub use check::Report;
pub use diff::{Diff, Mark};
pub use erase::Redaction;
pub(super) use index::Index;
pub use past::{Past, fingerprint};

/// One line of a path's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub change: ChangeNo,
    pub time: jiff::Timestamp,
    pub actor: String,
    pub via: Via,
    pub action: Action,
    pub command: String,
    /// What changed: the path under its name at that time, or the first of several below it.
    pub path: String,
    /// How many paths changed, not counting those inside a folder that did.
    pub paths: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
    pub conflict: bool,
}

/// Of `steps`, the ones that name what happened: not the far end of a rename, not the inside of a
/// folder that was moved or deleted, and not a folder that was made for a file.
pub(super) fn headlines<'a>(steps: &[&'a Step]) -> Vec<&'a Step> {
    let sources: HashSet<&MemPath> = steps.iter().filter_map(|step| step.from.as_ref()).collect();
    let parents: HashSet<&str> = steps.iter().map(|step| step.path.split().0).collect();
    let actions = steps.iter().map(|step| (step.path.relative(), Action::of(step)));
    let actions: HashMap<&str, Action> = actions.collect();
    let implied = |step: &Step| match Action::of(step) {
        Action::Create => parents.contains(step.path.relative()),
        Action::Delete if sources.contains(&step.path) => true,
        action @ (Action::Delete | Action::Rename) => {
            actions.get(step.path.split().0) == Some(&action)
        }
        _ => false,
    };
    steps.iter().copied().filter(|step| !implied(step)).collect()
}

impl Version {
    /// Such as `edit /memories/a.md`.
    pub fn summary(&self) -> String {
        let from = self.from.as_ref().map(|from| format!("{from} to ")).unwrap_or_default();
        let mut text = format!("{} {from}{}", self.action, self.path);
        if self.paths > 1 {
            text += &format!(" and {} more", self.paths - 1);
        }
        if let Some(worktree) = &self.worktree {
            text += &format!(" (from {worktree})");
        }
        if self.conflict {
            text += " (won a conflict)";
        }
        text
    }

    /// Describes what `save` did to `steps`, or nothing if there are none.
    pub(super) fn new(save: &Commit, steps: &[&Step]) -> Option<Self> {
        let headlines = headlines(steps);
        let (first, record) = (headlines.first()?, &save.record);
        Some(Self {
            change: save.change,
            time: record.time.into(),
            actor: record.author.actor.clone(),
            via: record.author.via,
            action: Action::of(first),
            command: record.command.clone(),
            path: first.path.to_string(),
            paths: headlines.len(),
            from: first.from.as_ref().map(MemPath::to_string),
            host: record.host.clone(),
            worktree: record.author.worktree.clone(),
            conflict: steps.iter().any(|step| record.conflicts.contains(&step.path)),
        })
    }
}

impl Store {
    /// Visits the saves that changed `path` or anything below it, newest first and across renames,
    /// with the steps that concern it, until `visit` returns false.
    pub(super) fn trace(
        &self,
        path: &MemPath,
        mut visit: impl FnMut(&Commit, &[&Step]) -> Result<bool>,
    ) -> Result<()> {
        let saves_touching = |path: &MemPath, before: ChangeNo| -> Result<Vec<ChangeNo>> {
            let mut index = self.index()?;
            let saves = index.touching(path).into_iter().map(|change| index.last_of_save(change));
            Ok(saves.filter(|change| *change < before).collect())
        };
        let mut names = vec![path.clone()];
        let mut pending = BTreeSet::from_iter(saves_touching(path, ChangeNo(u64::MAX))?);
        while let Some(change) = pending.pop_last() {
            let save = self.save_at(change)?;
            let mut steps: Vec<&Step> = save.record.steps.iter().collect();
            steps.retain(|step| names.iter().any(|name| step.path.is_within(name)));
            if !steps.is_empty() && !visit(&save, &steps)? {
                break;
            }
            // A former name counts only while it was this file's: from its creation to the rename.
            for name in std::mem::take(&mut names) {
                let step = step_at(&save.record.steps, name.relative());
                if let Some(from) = step.and_then(|step| step.from.as_ref()) {
                    pending.extend(saves_touching(from, change)?);
                    names.push(from.clone());
                }
                if name == *path || step.is_none_or(|step| step.before.is_some()) {
                    names.push(name);
                }
            }
            names.sort();
            names.dedup();
        }
        Ok(())
    }

    /// The newest `limit` changes to `path` or anything below it.
    pub fn history(&self, path: &MemPath, limit: usize) -> Result<Vec<Version>> {
        let mut versions = Vec::new();
        self.trace(path, |save, steps| {
            versions.extend(Version::new(save, steps));
            Ok(versions.len() < limit)
        })?;
        Ok(versions)
    }

    /// Fails unless the tree as of `change` can still be known.
    pub(super) fn check_known(&self, change: ChangeNo) -> Result<()> {
        let known = self.index().map(|index| (index.floor..=index.head).contains(&change))?;
        if known { Ok(()) } else { Err(self.unknown(change)) }
    }

    fn unknown(&self, asked: ChangeNo) -> Error {
        match &*self.index.lock() {
            index if index.head == index.floor => Error::NoHistory,
            index => Error::NoSuchChange { asked, first: index.floor.next(), last: index.head },
        }
    }

    /// The memories at `path` and below as of `change`, found by going back from `tree`.
    pub(super) fn subtree_at(
        &self,
        tree: &Tree,
        path: &MemPath,
        change: ChangeNo,
    ) -> Result<BTreeMap<MemPath, Entry>> {
        self.check_known(change)?;
        let mut past: BTreeMap<MemPath, Option<Entry>> = BTreeMap::new();
        let later = self.index()?.touching(path);
        for number in later.into_iter().filter(|number| *number > change) {
            for step in self.commit_at(number)?.record.steps {
                if step.path.is_within(path) {
                    past.entry(step.path).or_insert(step.before);
                }
            }
            // Nothing was below a file, so later records have nothing to add.
            if let Some(Some(entry)) = past.get(path)
                && !entry.is_folder()
            {
                let file = Some((path.clone(), *entry)).filter(|_| !entry.scratch);
                return Ok(BTreeMap::from_iter(file));
            }
        }
        for (path, entry) in tree.walk(path) {
            past.entry(path).or_insert(Some(entry));
        }
        let existing = past.into_iter().filter_map(|(path, entry)| Some((path, entry?)));
        Ok(existing.filter(|(_, entry)| !entry.scratch).collect())
    }

    /// The name that what is now `path` had as of `change`.
    fn former_name(&self, path: &MemPath, change: ChangeNo) -> Result<MemPath> {
        let mut name = path.clone();
        self.trace(path, |save, _| {
            let step = step_at(&save.record.steps, name.relative());
            if let Some(from) = step.and_then(|step| step.from.clone())
                && save.change > change
            {
                name = from;
            }
            Ok(save.change > change)
        })?;
        Ok(name)
    }

    /// Like [`Store::subtree_at`], but if `path` did not exist then, what was later renamed to it.
    pub fn as_of(
        &self,
        tree: &Tree,
        path: &MemPath,
        change: ChangeNo,
    ) -> Result<BTreeMap<MemPath, Entry>> {
        let found = self.subtree_at(tree, path, change)?;
        if !found.is_empty() {
            return Ok(found);
        }
        let name = self.former_name(path, change)?;
        let found = self.subtree_at(tree, &name, change)?.into_iter();
        found.map(|(old, entry)| Ok((old.moved(&name, path)?, entry))).collect()
    }
}
