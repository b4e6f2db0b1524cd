//! What is made of the memories for a reader: the brief, search and `tidy`, each over a project's
//! memories and the personal ones together.

pub mod brief;
pub mod model;
mod personal;
pub mod search;
pub mod tidy;

use std::sync::Arc;
use std::time::Duration;

use crate::protocol::{BriefOptions, Control, Finding, Match, Query};
use crate::store::{self, MemPath, Store, Trusted};
use crate::workspace::personal::{ADVICE, existing, top, unavailable};
use crate::workspace::{Config, Workspace};
use brief::Source;
pub use personal::{PersonalStore, Visibility};
use search::Search;
use tidy::Tidy;

/// How long a brief waits for each answer of git. A hook has two seconds in all.
const GIT_TIMEOUT: Duration = Duration::from_millis(200);

pub struct Recall {
    store: Arc<Store>,
    pub search: Arc<Search>,
    pub tidy: Tidy,
    pub personal: PersonalStore,
}

/// The brief of the memories in `own`, if there is such a store, and of the personal ones.
fn brief_with(
    own: Option<&Recall>,
    other: Option<anyhow::Result<Control>>,
    advice: &str,
    options: &BriefOptions,
) -> String {
    let review = own.map(|own| own.store.options.review).unwrap_or_default();
    let listed = other.map(|other| other.and_then(|mut other| Ok((other.trusted(review)?, other))));
    let (mut trusted, other, note) = match listed {
        Some(Ok((theirs, other))) => (theirs, Some(other), advice.to_owned()),
        Some(Err(error)) => (Trusted::default(), None, unavailable(&error)),
        None => (Trusted::default(), None, String::new()),
    };
    trusted.extend(own.map(|own| own.store.trusted(review)).unwrap_or_default());
    let other = std::cell::RefCell::new(other);
    let read = |path: &MemPath, content| {
        let mut other = other.borrow_mut();
        match other.as_mut().filter(|_| path.is_personal()) {
            Some(other) => other.read(path, content, usize::MAX).ok(),
            None => own?.store.contents.read_uncached(content).ok(),
        }
    };
    let survey =
        own.and_then(|it| Some(it.tidy.project.as_ref()?.survey(it.store.tree(), GIT_TIMEOUT)));
    let outdated = |path: &MemPath, text: &str| {
        let survey = survey.as_ref().filter(|_| !path.is_personal())?;
        survey.missing_files(path, text).first().map(ToString::to_string)
    };
    let Trusted { items, pending, held_back, pinners } = trusted;
    let source = Source { read: &read, outdated: &outdated, pending, held_back, pinners };
    brief::brief(items, &source, &note, options)
}

/// The brief of a folder that has no store, if there is a personal one.
pub fn brief_without_store(advice: &str, options: &BriefOptions) -> Option<String> {
    let other = Control::of_personal_briefly(&existing()?);
    Some(brief_with(None, Some(other), advice, options))
}

impl Recall {
    pub fn new(store: &Arc<Store>, tidy: Tidy, workspace: &Workspace, config: &Config) -> Self {
        Self {
            store: store.clone(),
            search: Search::open(store, config.search),
            tidy,
            personal: PersonalStore::seen_from(workspace, config),
        }
    }

    /// What deserves a look in both stores.
    pub fn findings(&self) -> store::Result<Vec<Finding>> {
        let mut findings = self.tidy.findings(&self.search)?;
        findings.extend(
            self.personal.reach().and_then(|other| other.ok()?.tidy().ok()).into_iter().flatten(),
        );
        findings.sort_by_key(|finding| finding.kind);
        Ok(findings)
    }

    pub fn brief(&self, options: &BriefOptions) -> String {
        brief_with(Some(self), self.personal.reach(), ADVICE, options)
    }

    /// Also returns a remark: why the personal memories were left out, or what would find more.
    pub fn search(&self, query: &Query) -> anyhow::Result<(Vec<Match>, Option<String>)> {
        let (matches, problem) = self.search_both(query)?;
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
