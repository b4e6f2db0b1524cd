//! Review: a person accepts or rejects what agents have changed. No write waits for that.
//!
//! The tree has the memories as they are. `ReviewStates` has, for each one that agents have changed, the
//! **accepted** version: what it would be with only the people's edits.

mod carry;
mod effects;
mod pins;
mod rejections;
mod sentences;
#[cfg(test)]
mod tests;
mod trusted;
mod verdicts;

use serde::{Deserialize, Serialize};

use super::{
    AuthorKind, Body, Diff, Entry, MemPath, Result, ReviewState, Step, Store, Tree, Txn, View,
};
pub(super) use effects::{effects_of, text_of};
pub(super) use pins::settle_pins;
pub(super) use rejections::{Rejections, SavedRejections, rejection_step};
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

impl Sides {
    /// A verdict on these decides nothing.
    pub fn without_changes(self) -> Self {
        Self { current: self.accepted, ..self }
    }

    pub fn status(self) -> ReviewStatus {
        match self {
            Self { accepted: None, .. } => ReviewStatus::New,
            Self { current: None, .. } => ReviewStatus::Deleted,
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
    pub fn pending(&self, folder: &MemPath) -> Vec<(MemPath, Sides)> {
        let paths = self.review_states.within(folder).map(|(path, _)| path);
        paths.filter_map(|path| Some((path.clone(), self.sides(path)?))).collect()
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
}
