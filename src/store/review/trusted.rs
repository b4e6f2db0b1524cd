//! What a model may be given unasked, while agents' changes are pending.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Review;
use crate::store::{Entry, MemPath, Tree, View};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trust {
    Full,
    /// A pinned memory with its accepted text, since a change to it is pending.
    HeldBack,
    /// Nothing of it is accepted yet, and only its path may be shown.
    Unreviewed,
}

impl Tree {
    /// Whether an agent has written here again what a person has rejected.
    pub fn is_repeat(&self, path: &MemPath) -> bool {
        let states = &self.review_states;
        states.get(path).is_some()
            && self.memory(path).is_some_and(|it| states.rejections.is_repeat(path, it.body))
    }

    /// A repeat needs a review, whatever the setting.
    fn review_at(&self, path: &MemPath, review: Review) -> Review {
        if self.is_repeat(path) { Review::Required } else { review }
    }

    /// Every memory, in its accepted version if review is required. One that has none is as it is.
    pub fn reviewed(&self, review: Review) -> BTreeMap<MemPath, Entry> {
        let memories = self.walk(&MemPath::root()).into_iter().filter(|(_, it)| it.is_memory());
        let mut entries = BTreeMap::from_iter(memories);
        for (path, state) in self.review_states.iter() {
            if let Some(accepted) = state.accepted
                && self.review_at(path, review) == Review::Required
            {
                entries.entry(path.clone()).or_insert(accepted).body = accepted.body;
            }
        }
        entries
    }

    /// Whether only the path of this memory may be shown.
    pub fn is_pending(&self, path: &MemPath, review: Review) -> bool {
        self.review_at(path, review) == Review::Required
            && self.review_states.get(path).is_some_and(|it| it.accepted.is_none())
    }

    /// The version of a memory that a model may be given. A pin vouches only for accepted text,
    /// whatever the setting. `current` is the memory at `path`.
    pub fn trusted(
        &self,
        path: &MemPath,
        current: Option<Entry>,
        review: Review,
    ) -> Option<(Entry, Trust)> {
        let review = self.review_at(path, review);
        if let Some(entry) = current.filter(|it| review == Review::Optional && !it.pinned) {
            return Some((entry, Trust::Full));
        }
        let accepted = self.review_states.get(path).and_then(|state| state.accepted);
        let accepted = accepted.map(|it| Entry { body: it.body, ..current.unwrap_or(it) });
        Some(match accepted {
            Some(entry) if entry.pinned => (entry, Trust::HeldBack),
            Some(entry) if review == Review::Required => (entry, Trust::Full),
            _ if self.is_pending(path, review) => (current?, Trust::Unreviewed),
            _ => (current?, Trust::Full),
        })
    }
}
