//! What a model may be given unasked, while agents' changes are pending.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Review;
use crate::store::{Entry, Item, MemPath, PINNERS_NOTE, Store, Tree, View};

/// The memories as a brief shows them.
#[derive(Default, Serialize, Deserialize)]
pub struct Trusted {
    pub items: Vec<Item>,
    /// Those of which nothing is accepted yet, and only the path may be shown.
    pub pending: BTreeSet<MemPath>,
    /// The pinned ones that have their accepted text here, since a change to them is pending.
    pub held_back: BTreeSet<MemPath>,
    /// Who has pinned those that the user has not.
    pub pinners: BTreeMap<MemPath, String>,
}

impl Trusted {
    pub fn extend(&mut self, other: Self) {
        self.items.extend(other.items);
        self.pending.extend(other.pending);
        self.held_back.extend(other.held_back);
        self.pinners.extend(other.pinners);
    }
}

impl Tree {
    /// Every memory, in its accepted version if review is required. One that has none is as it is.
    pub fn reviewed(&self, review: Review) -> BTreeMap<MemPath, Entry> {
        let memories = self.walk(&MemPath::root()).into_iter().filter(|(_, it)| it.is_memory());
        let mut entries = BTreeMap::from_iter(memories);
        for (path, state) in self.review_states.iter().filter(|_| review == Review::Required) {
            if let Some(accepted) = state.accepted {
                entries.entry(path.clone()).or_insert(accepted).body = accepted.body;
            }
        }
        entries
    }

    /// Whether only the path of this memory may be shown.
    pub fn is_pending(&self, path: &MemPath, review: Review) -> bool {
        review == Review::Required
            && self.review_states.get(path).is_some_and(|it| it.accepted.is_none())
    }
}

impl Store {
    /// The stricter of `asked` and this store's own setting holds. A pin vouches only for accepted
    /// text, whatever the setting.
    pub fn trusted(&self, asked: Review) -> Trusted {
        let (tree, review) = (self.tree(), asked.max(self.options.review));
        let (mut entries, mut trusted) = (tree.reviewed(review), Trusted::default());
        for (path, state) in tree.review_states.iter() {
            let is_pinned = tree.memory(path).or(state.accepted).is_some_and(|it| it.pinned);
            if tree.is_pending(path, review) {
                trusted.pending.insert(path.clone());
            } else if let Some(accepted) = state.accepted.filter(|_| is_pinned) {
                entries.entry(path.clone()).or_insert(accepted).body = accepted.body;
                trusted.held_back.insert(path.clone());
            }
        }
        trusted.pinners = self.note(PINNERS_NOTE).ok().flatten().unwrap_or_default();
        trusted.items =
            entries.iter().map(|(path, entry)| Item::new(path.clone(), entry)).collect();
        trusted
    }
}
