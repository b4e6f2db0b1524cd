//! Who has changed which memory since the last push. What to push is found by comparing, so this
//! only names the commits, and tells a verdict from a mark that came from the branch.

use imbl::OrdMap;

use crate::store::{ChangeNo, MemPath, Record, Via};

#[derive(Clone, Default)]
pub struct Edit {
    pub change: ChangeNo,
    pub actor: String,
    pub has_review_change: bool,
    /// The last thing that happened to it was a verdict that left its text as it is.
    pub is_accepted: bool,
    pub moved_to: Option<MemPath>,
}

#[derive(Clone, Default)]
pub struct Unsent(OrdMap<MemPath, Edit>);

impl Unsent {
    /// Says whether the record has anything to push.
    pub fn add(&mut self, record: &Record) -> bool {
        if record.author.via == Via::Remote {
            return false;
        }
        let is_news = |step: &&crate::store::Step| {
            step.is_version() && step.entries().any(|it| it.is_memory())
        };
        let steps = Vec::from_iter(record.steps.iter().filter(is_news));
        for step in &steps {
            let edit = self.0.entry(step.path.clone()).or_default();
            (edit.change, edit.moved_to) = (record.change, None);
            // To pin a memory is not to write it.
            if edit.actor.is_empty()
                || step.before.map(|it| it.body) != step.after.map(|it| it.body)
            {
                edit.actor.clone_from(&record.author.actor);
            }
        }
        for (from, step) in steps.iter().filter_map(|step| Some((step.from.as_ref()?, step))) {
            self.0
                .get_mut(from)
                .into_iter()
                .for_each(|edit| edit.moved_to = Some(step.path.clone()));
        }
        for step in &record.reviews {
            let edit = self
                .0
                .entry(step.path.clone())
                .or_insert_with(|| Edit { actor: record.author.actor.clone(), ..Edit::default() });
            (edit.change, edit.has_review_change, edit.is_accepted) =
                (record.change, true, steps.is_empty());
        }
        !steps.is_empty() || !record.reviews.is_empty()
    }

    pub fn forget_up_to(&mut self, change: ChangeNo) {
        self.0 = self
            .0
            .iter()
            .filter(|(_, edit)| edit.change > change)
            .map(|(path, edit)| (path.clone(), edit.clone()))
            .collect();
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn paths(&self) -> impl Iterator<Item = &MemPath> {
        self.0.keys()
    }

    pub fn is_accepted(&self, path: &MemPath) -> bool {
        self.0.get(path).is_some_and(|edit| edit.is_accepted)
    }

    pub fn has_review_change(&self, path: &MemPath) -> bool {
        self.0.get(path).is_some_and(|edit| edit.has_review_change)
    }

    /// Where its renames lead, so that both ends of one go into one commit.
    pub fn last_name<'a>(&'a self, path: &'a MemPath) -> &'a MemPath {
        let names = std::iter::successors(Some(path), |name| self.0.get(*name)?.moved_to.as_ref());
        names.take(100).last().unwrap_or(path)
    }

    pub fn actor(&self, path: &MemPath) -> Option<&str> {
        self.0.get(self.last_name(path)).map(|edit| &*edit.actor)
    }
}
