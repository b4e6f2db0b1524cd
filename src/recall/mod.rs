//! A project's memories and the personal ones, seen as one tree.
//!
//! Each store has its own daemon. This one asks the other for what it shows and keeps none of it,
//! so personal text reaches nothing of the project's. If the other fails, the project goes on.

pub mod brief;
pub mod model;
pub mod search;
pub mod tidy;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use parking_lot::Mutex;

use crate::protocol::start;
use crate::protocol::{BriefOptions, Control, Finding, Match, Query};
use crate::store::{self, Item, MemPath, Store, Trusted};
use crate::workspace::personal::{self, SHORT_TIMEOUT, unavailable};
use crate::workspace::{Config, Workspace};
use brief::Source;
use search::Search;
use tidy::Tidy;

/// How long a brief waits for each answer of git. A hook has two seconds in all.
const GIT_TIMEOUT: Duration = Duration::from_millis(200);

/// What a workspace sees of the personal store.
pub enum PersonalStore {
    /// There is none.
    Absent,
    /// This is the personal store.
    Itself,
    /// The setting `personal` is off.
    Off,
    Shown(Workspace),
}

pub struct Recall {
    store: Arc<Store>,
    pub search: Arc<Search>,
    pub tidy: Tidy,
    is_wanted: bool,
    is_personal: bool,
    /// Why the personal store could not be reached the last time.
    problem: Mutex<Option<String>>,
}

/// The brief of the memories in `own`, if there is such a store, and of the personal ones.
fn brief_with(
    own: Option<&Recall>,
    other: Option<anyhow::Result<Control>>,
    advice: &str,
    terms: &BriefOptions,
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
    brief::brief(items, &source, &note, terms)
}

/// The brief of a folder that has no store, if there is a personal one.
pub fn brief_without_store(advice: &str, terms: &BriefOptions) -> Option<String> {
    let other = Control::of_personal_briefly(&personal::existing()?);
    Some(brief_with(None, Some(other), advice, terms))
}

impl Recall {
    /// The working directory is the workspace.
    pub fn new(store: &Arc<Store>, tidy: Tidy, config: &Config) -> Self {
        Self {
            store: store.clone(),
            search: Search::open(store, config.search),
            tidy,
            is_wanted: config.personal,
            is_personal: personal::is_at(".".as_ref()),
            problem: Mutex::default(),
        }
    }

    /// What deserves a look in both stores.
    pub fn findings(&self) -> store::Result<Vec<Finding>> {
        let mut findings = self.tidy.findings(&self.search)?;
        findings.extend(
            self.reach_personal().and_then(|other| other.ok()?.tidy().ok()).into_iter().flatten(),
        );
        findings.sort_by_key(|finding| finding.kind);
        Ok(findings)
    }

    /// Asked each time, since the personal store may be made while this daemon runs.
    pub fn personal_store(&self) -> PersonalStore {
        if self.is_personal {
            return PersonalStore::Itself;
        }
        match personal::existing() {
            None => PersonalStore::Absent,
            Some(_) if !self.is_wanted => PersonalStore::Off,
            Some(workspace) => PersonalStore::Shown(workspace),
        }
    }

    pub fn is_personal_store(&self) -> bool {
        self.is_personal
    }

    pub fn shown(&self) -> Option<Workspace> {
        match self.personal_store() {
            PersonalStore::Shown(workspace) => Some(workspace),
            _ => None,
        }
    }

    /// Keeps for `status` how an attempt to reach the personal daemon went.
    pub fn noted(&self, reached: anyhow::Result<Control>) -> anyhow::Result<Control> {
        *self.problem.lock() = reached.as_ref().err().map(unavailable);
        reached
    }

    fn reach_personal(&self) -> Option<anyhow::Result<Control>> {
        Some(self.noted(Control::of_personal_briefly(&self.shown()?)))
    }

    /// What `status` should say. It starts nothing.
    pub fn warning(&self) -> Option<String> {
        let workspace = self.shown()?;
        self.problem.lock().clone().filter(|_| !start::is_running(&workspace))
    }

    pub fn brief(&self, terms: &BriefOptions) -> String {
        brief_with(Some(self), self.reach_personal(), personal::ADVICE, terms)
    }

    /// The personal memories, under this project's names for them, if they are shown.
    pub fn personal_items(&self) -> Option<anyhow::Result<Vec<Item>>> {
        Some(self.reach_personal()?.and_then(|mut other| other.list(personal::top())))
    }

    /// Also returns a remark: why the personal memories were left out, or what would find more.
    pub fn search(&self, query: &Query) -> anyhow::Result<(Vec<Match>, Option<String>)> {
        let (matches, problem) = self.search_both(query)?;
        let wants_advice = matches.is_empty() && !query.unfinished;
        Ok((matches, problem.or_else(|| wants_advice.then(|| self.search.advice())?)))
    }

    fn search_both(&self, query: &Query) -> anyhow::Result<(Vec<Match>, Option<String>)> {
        let own = self.search.find(query)?;
        let Some(other) = query.folder.is_root().then(|| self.reach_personal()).flatten() else {
            return Ok((own, None));
        };
        let there = Query { folder: personal::top(), ..query.clone() };
        Ok(match other.and_then(|mut other| other.search(there)) {
            Ok((theirs, _)) if own.iter().chain(&theirs).all(|it| it.is_hybrid) => {
                let mut all = Vec::from_iter(own.into_iter().chain(theirs));
                all.sort_by(|a, b| b.score.total_cmp(&a.score));
                all.truncate(query.limit());
                (all, None)
            }
            Ok((theirs, _)) => (interleave(own, theirs, query), None),
            Err(error) => (own, Some(unavailable(&error))),
        })
    }

    /// The folder that the mount's link leads to. While there is none, the link leads nowhere.
    pub fn link_target(&self) -> Option<PathBuf> {
        let workspace = self.shown()?;
        let nowhere = workspace.path(".memmount/not-mounted/memories");
        let Ok(config) = Config::load(&workspace) else { return Some(nowhere) };
        let started = start::start(&workspace, SHORT_TIMEOUT);
        let mountpoint = workspace.path(&config.mountpoint);
        match config.plain_files() {
            Some(plain) => Some(workspace.path(plain)),
            None if started.is_ok() && config.fuse => Some(mountpoint),
            None => {
                let error = started.err().unwrap_or_else(|| anyhow!("they are not mounted"));
                *self.problem.lock() = Some(unavailable(&error));
                Some(nowhere)
            }
        }
    }
}

/// Scores by words alone do not compare, so the lists take turns, and the one whose next file has
/// more of the query's words goes first.
fn interleave(own: Vec<Match>, theirs: Vec<Match>, query: &Query) -> Vec<Match> {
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
