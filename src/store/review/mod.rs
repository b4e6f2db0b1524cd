//! Review: a person accepts or rejects what agents have changed. No write waits for that.
//!
//! The tree has the memories as they are. `ReviewStates` has, for each one that agents have changed, the
//! **accepted** version: what it would be with only the people's edits.

mod carry;
mod effects;
mod pins;
#[cfg(test)]
mod tests;
mod trusted;

use serde::{Deserialize, Serialize};

use super::{
    AuthorKind, Body, Diff, Entry, MemPath, OnConflict, Result, ReviewState, Step, Store, Tree,
    Txn, View, merge,
};
pub(super) use effects::effects_of;
pub(super) use pins::settle_pins;
pub use trusted::Trust;

/// Whether the brief and the mirror carry what is pending.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    #[default]
    Optional,
    Required,
}

impl Review {
    /// Whether the changes of such an author become pending.
    pub(super) fn holds_back(self, author: AuthorKind) -> bool {
        author == AuthorKind::Agent || (author == AuthorKind::Unknown && self == Self::Required)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ReviewStatus {
    New,
    Changed,
    Deleted,
}

impl std::fmt::Display for ReviewStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The two versions of a memory that a person is shown. The order of the fields is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sides {
    pub accepted: Option<Body>,
    pub current: Option<Body>,
}

/// A memory that waits for review.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pending {
    pub path: MemPath,
    pub actors: Vec<String>,
    pub since: jiff::Timestamp,
    pub sides: Sides,
}

impl Pending {
    /// Such as `/memories/a.md: changed, by codex since 2026-03-01 14:00:00`.
    pub fn summary(&self) -> String {
        let (actors, since) = (self.actors.join(", "), crate::text::time(self.since));
        format!("{}: {}, by {actors} since {since}", self.path, self.status())
    }

    pub fn status(&self) -> ReviewStatus {
        match self.sides {
            Sides { accepted: None, .. } => ReviewStatus::New,
            Sides { current: None, .. } => ReviewStatus::Deleted,
            _ => ReviewStatus::Changed,
        }
    }
}

impl Tree {
    pub fn sides(&self, path: &MemPath) -> Option<Sides> {
        let accepted = self.review_states.get(path)?.accepted_body();
        Some(Sides { accepted, current: self.memory(path).map(|entry| entry.body) })
    }

    /// What is pending at `folder` or below it.
    pub fn pending(&self, folder: &MemPath) -> Vec<Pending> {
        let pending = |(path, it): (&MemPath, &ReviewState)| {
            let (actors, since) = (it.actors.clone(), it.since.into());
            Some(Pending { path: path.clone(), actors, since, sides: self.sides(path)? })
        };
        self.review_states.within(folder).filter_map(pending).collect()
    }
}

impl Store {
    pub fn review_diff(&self, path: &MemPath, sides: Sides) -> Result<Diff> {
        let entry = |body: Option<Body>| body.map(|body| Entry::new(body, Default::default()));
        let (before, after) = (entry(sides.accepted), entry(sides.current));
        let (step, mut diff) =
            (Step { path: path.clone(), before, after, from: None }, Diff::default());
        diff.push(&step, &step, |content| self.contents.read_uncached(content)).map(|()| diff)
    }
}

impl Txn<'_> {
    /// What is pending or was withdrawn at `path`, after any [`Txn::set_review_state`].
    pub fn review_state(&self, path: &MemPath) -> Option<ReviewState> {
        self.staged
            .reviews
            .get(path)
            .cloned()
            .unwrap_or_else(|| self.base().review_states.state(path).cloned())
    }

    /// Says what is pending at `path` afterwards, whoever the author is.
    pub fn set_review_state(&mut self, path: &MemPath, state: Option<ReviewState>) {
        let is_news = self.base().review_states.state(path) != state.as_ref();
        if is_news || self.staged.steps.contains_key(path) {
            self.staged.reviews.insert(path.clone(), state);
        } else {
            self.staged.reviews.remove(path);
        }
    }

    /// Accepts the version that was `shown`. Says whether a later one is still pending.
    pub fn accept(&mut self, path: &MemPath, shown: Sides) -> Result<bool> {
        let tree = self.base();
        let Some((pending, now)) = tree.review_states.get(path).zip(tree.sides(path)) else {
            return Ok(false);
        };
        let accepted = match (shown.accepted, now.accepted, shown.current) {
            _ if shown.current == now.current || shown.accepted == now.accepted => shown.current,
            // A person has edited it since, which is accepted too.
            (base, Some(Body::File(edited)), Some(Body::File(seen))) => {
                let base = base.and_then(Body::content).map(|it| self.read(it)).transpose()?;
                let (seen, edited) = (self.read(seen)?, self.read(edited)?);
                let base = base.unwrap_or_default();
                let both = merge(Some(&base), &seen, &edited, OnConflict::KeepTheirs);
                Some(Body::File(self.add_content(path, both.bytes)?))
            }
            _ => now.accepted,
        };
        if let Some(content) = accepted.and_then(Body::content) {
            self.check_readable(content)?;
        }
        let rest = (accepted != now.current).then(|| pending.with_accepted(accepted, self.time()));
        self.set_review_state(path, rest);
        Ok(accepted != now.current)
    }

    /// Makes each of `paths` what was last accepted there.
    pub fn reject(&mut self, paths: &[MemPath]) -> Result<()> {
        let tree = self.base();
        let pending =
            || paths.iter().filter_map(|path| Some((path, tree.review_states.get(path)?)));
        // First, since a new file or its folder may have the name of a deleted one.
        for (path, _) in pending().filter(|(_, it)| it.accepted.is_none()) {
            self.remove(path)?;
        }
        self.remove_emptied_folders();
        for (path, state) in pending() {
            let current = tree.memory(path);
            if let Some(accepted) = state.accepted {
                let pinned = current.unwrap_or(accepted).pinned;
                self.put_version(path, Entry { pinned, ..accepted })?;
            }
            let withdrawn = |it: Entry| ReviewState { withdrawn: Some(it.body), ..state.clone() };
            self.set_review_state(path, current.map(withdrawn));
        }
        Ok(())
    }
}
