//! The memories that a model may be given unasked, and how much each matters.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::Recall;
use super::brief::OVERVIEW;
use super::catalog::{Facts, Needed};
use crate::protocol::{Listed, Rank};
use crate::store::{Body, Entry, MemPath, PINNERS_NOTE, Review, Time, Tree, Trust, View};

/// Only the first start after an upgrade, or a large import, leaves that much to read.
const READING_TIMEOUT: Duration = Duration::from_millis(400);
const RULES_FOLDER: &str = "rules/";

impl Listed {
    /// What matters most comes first, and then the newest.
    pub(super) fn order(&self) -> (Reverse<Rank>, Reverse<Time>, &MemPath) {
        (Reverse(self.rank), Reverse(self.written), &self.path)
    }
}

fn is_rule(path: &MemPath, facts: Option<&Facts>) -> bool {
    path.relative().starts_with(RULES_FOLDER) || facts.is_some_and(|it| it.is_rule)
}

impl Recall {
    /// Call before [`Recall::is_rule`] and [`Recall::author`], for what has just been written.
    pub fn read_new_texts(&self, timeout: Duration) {
        self.catalog.catch_up(Needed::Texts, Instant::now() + timeout);
    }

    pub fn is_rule(&self, path: &MemPath, body: Body) -> bool {
        is_rule(path, body.content().and_then(|it| self.catalog.get(path, it)).as_deref())
    }

    pub fn author(&self, path: &MemPath, body: Body) -> Option<String> {
        self.catalog.get(path, body.content()?)?.provenance.author.clone()
    }

    /// The stricter of `asked` and this store's own setting holds.
    pub fn listed(&self, asked: Review) -> Vec<Listed> {
        self.read_new_texts(READING_TIMEOUT);
        let tree = self.store.tree();
        let pinners: BTreeMap<MemPath, String> =
            self.store.note(PINNERS_NOTE).ok().flatten().unwrap_or_default();
        let current = tree.walk(&MemPath::root()).into_iter().filter(|it| it.1.is_memory());
        // One that an agent has deleted may still be there in its accepted version.
        let accepted = tree.review_states().iter().filter(|(_, state)| state.accepted.is_some());
        let deleted = accepted.filter(|(path, _)| tree.memory(path).is_none());
        let all = current
            .map(|(path, entry)| (path, Some(entry)))
            .chain(deleted.map(|it| (it.0.clone(), None)));
        let listed = |(path, current): (MemPath, _)| {
            Some(Listed {
                pinner: pinners.get(&path).cloned(),
                ..self.list(&tree, (path, current), asked)?
            })
        };
        all.filter_map(listed).collect()
    }

    /// Hidden files, such as an editor's trash, count only if they are pinned.
    pub(super) fn list(
        &self,
        tree: &Tree,
        (path, current): (MemPath, Option<Entry>),
        asked: Review,
    ) -> Option<Listed> {
        let (entry, trust) = tree.trusted(&path, current, asked.max(self.store.options.review))?;
        let content = entry.file().filter(|_| entry.pinned || !path.is_hidden())?;
        let facts = self.catalog.get(&path, content);
        let written = facts.as_ref().map_or(entry.mtime, |facts| facts.provenance.time);
        let rank = self.rank(&path, entry, trust, facts.as_deref());
        Some(Listed { path, content, trust, rank, written, pinner: None })
    }

    fn rank(&self, path: &MemPath, entry: Entry, trust: Trust, facts: Option<&Facts>) -> Rank {
        let is_rule = is_rule(path, facts);
        if entry.pinned {
            Rank::Pinned
        } else if trust == Trust::Unreviewed {
            // Or an agent could crowd out what is accepted.
            Rank::Ordinary
        } else if path.relative() == OVERVIEW {
            Rank::Overview
        } else if is_rule && facts.is_some_and(|it| !it.scope.is_empty()) {
            Rank::ScopedRule
        } else if is_rule {
            Rank::Rule
        } else if self.personal.is_itself() {
            Rank::Personal
        } else if facts.is_some_and(|it| it.provenance.is_by_person) {
            Rank::ByPerson
        } else {
            Rank::Ordinary
        }
    }
}
