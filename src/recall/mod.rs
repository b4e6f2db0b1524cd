//! What is made of the memories for a reader: the brief, what tool hooks deliver, search and `tidy`,
//! each over a project's memories and the personal ones together.

pub mod brief;
pub mod catalog;
pub mod citations;
mod delivery;
mod front_matter;
pub mod handoff;
mod label;
mod listing;
pub mod model;
mod personal;
mod scope;
pub mod search;
mod shown;
mod staleness;
mod summary;
pub mod tidy;

use std::sync::Arc;

use crate::protocol::{Match, Query};
use crate::store::Store;
use crate::workspace::personal::{top, unavailable};
use crate::workspace::{Config, Workspace};
use catalog::Catalog;
use delivery::Conversations;
use handoff::Trails;
pub use personal::{PersonalStore, Visibility};
use search::Search;
pub use summary::summary;

/// A larger text is data. It is not looked into, and never shown unasked.
const MAX_TEXT: u64 = 1 << 20;

pub struct Recall {
    store: Arc<Store>,
    pub search: Arc<Search>,
    pub catalog: Arc<Catalog>,
    pub conversations: Conversations,
    pub trails: Arc<Trails>,
    pub personal: PersonalStore,
}

impl Recall {
    pub fn new(
        store: &Arc<Store>,
        catalog: Arc<Catalog>,
        workspace: &Workspace,
        config: &Config,
    ) -> Self {
        Self {
            store: store.clone(),
            search: Search::open(store, config),
            catalog,
            conversations: Conversations::load(store),
            trails: Trails::open(store),
            personal: PersonalStore::seen_from(workspace, config),
        }
    }

    pub fn stop(&self) {
        self.catalog.stop();
        self.search.stop();
        self.conversations.save(&self.store);
        self.trails.stop();
    }

    /// Also returns a remark: why the personal memories were left out, or what would find more.
    /// The labels are those for a reader in `worktree`.
    pub fn search(
        &self,
        query: &Query,
        worktree: Option<&str>,
    ) -> anyhow::Result<(Vec<Match>, Option<String>)> {
        let (mut matches, problem) = self.search_both(query)?;
        if !query.unfinished {
            let mut labels =
                self.labels(&Vec::from_iter(matches.iter().map(|it| &it.path)), worktree);
            // A personal one has its label already.
            for found in matches.iter_mut().filter(|found| found.label.is_none()) {
                found.label = labels.remove(&found.path);
            }
        }
        let wants_advice = matches.is_empty() && !query.unfinished;
        Ok((matches, problem.or_else(|| wants_advice.then(|| self.search.advice())?)))
    }

    fn search_both(&self, query: &Query) -> anyhow::Result<(Vec<Match>, Option<String>)> {
        let own = self.search.find(query)?;
        let Some(other) = query.folder.is_root().then(|| self.personal.reach()).flatten() else {
            return Ok((own, None));
        };
        let there = Query { folder: top(), ..query.clone() };
        Ok(match other.and_then(|mut other| other.search(there)) {
            Ok((theirs, _)) if own.iter().chain(&theirs).all(|it| it.is_hybrid) => {
                let mut all = Vec::from_iter(own.into_iter().chain(theirs));
                all.sort_by(|a, b| b.score.total_cmp(&a.score));
                all.truncate(query.limit());
                (all, None)
            }
            Ok((theirs, _)) => (take_turns(own, theirs, query), None),
            Err(error) => (own, Some(unavailable(&error))),
        })
    }
}

/// Scores by words alone do not compare, so the lists take turns, and the one whose next file has
/// more of the query's words goes first.
fn take_turns(own: Vec<Match>, theirs: Vec<Match>, query: &Query) -> Vec<Match> {
    let words = Vec::from_iter(query.words.split_whitespace().map(str::to_lowercase));
    let coverage = |found: &Match| {
        let lines = found.lines.iter().map(|(_, line)| line.as_str());
        let text = Vec::from_iter(lines.chain([found.path.relative()])).join(" ").to_lowercase();
        words.iter().filter(|word| text.contains(*word)).count()
    };
    let mut lists = [own, theirs].map(|list| list.into_iter().enumerate().peekable());
    let mut merged: Vec<Match> = Vec::new();
    while merged.len() < query.limit() {
        let [own, theirs] = lists.each_mut().map(|list| {
            list.peek().map(|(rank, found)| (coverage(found), std::cmp::Reverse(*rank)))
        });
        let Some((_, mut next)) = lists[usize::from(theirs > own)].next() else { break };
        next.score = merged.last().map_or(next.score, |last| last.score.min(next.score));
        merged.push(next);
    }
    merged
}
