//! What an agent should know as a conversation starts. This gathers it from both stores, and
//! `layout.rs` fits it into the budget.

mod index;
mod layout;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Instant;

use super::Recall;
use super::catalog::Needed;
use super::citations::Inquiry;
use super::staleness::{AGENT_CITING_TIMEOUT, AGENT_JUDGING_TIMEOUT, warnings};
use crate::protocol::{BriefOptions, Control, Listed};
use crate::store::{MemPath, Trust};
use crate::text;
use crate::workspace::personal::{ADVICE, NO_PROJECT, existing, unavailable};
use layout::{Brief, Source};

pub const DEFAULT_BUDGET: usize = 8000;
/// What the short introduction and a fully folded index need.
pub const MIN_BUDGET: usize = 400;
/// Claude Code's own name for the file that every conversation starts with.
pub const OVERVIEW: &str = "MEMORY.md";
/// Lines of the index are rarely shorter, so the budget says how many memories can have one.
const MIN_LINE_BYTES: usize = 25;

impl Recall {
    /// Citations are judged in `worktree`.
    pub fn brief(&self, options: &BriefOptions, worktree: Option<&str>) -> String {
        self.catalog.catch_up(Needed::AllCitations, Instant::now() + AGENT_CITING_TIMEOUT);
        let warnings = |memories: &[Listed]| self.warnings(memories, worktree);
        gather(Some(self), self.personal.reach(), ADVICE, options, &warnings).text
    }

    /// What `status` says if the brief has no room for some rule. It starts no personal daemon,
    /// and does not look at the project.
    pub fn brief_warning(&self) -> Option<String> {
        let (other, options) = (self.personal.running(), BriefOptions::within(DEFAULT_BUDGET));
        let cut =
            gather(Some(self), other.map(Ok), ADVICE, &options, &|_| HashMap::new()).shortened;
        (!cut.is_empty()).then(|| {
            format!(
                "the brief has no room for all of {}, which agents should start with; shorten or \
                 merge some rules, or give them `paths:` or `commands:`",
                text::some(cut)
            )
        })
    }

    /// What is wrong with each of `memories`, where something is.
    fn warnings(&self, memories: &[Listed], worktree: Option<&str>) -> HashMap<MemPath, String> {
        // An unreviewed text must not get into the brief through what it cites.
        let shown = memories.iter().filter(|it| it.trust != Trust::Unreviewed);
        let known =
            shown.filter_map(|it| Some((&it.path, self.catalog.get(&it.path, it.content)?)));
        let known = Vec::from_iter(known);
        let inquiry = Inquiry { wants_changes: false, timeout: AGENT_JUDGING_TIMEOUT };
        let verdicts = self.judge(known.iter().map(|it| &it.1), worktree, inquiry);
        let (conflicts, mut all) = (self.conflict_lines(), HashMap::new());
        for ((path, _), verdict) in known.into_iter().zip(verdicts) {
            let found = warnings(&verdict, conflicts.get(path).copied(), 1);
            if !found.is_empty() {
                all.insert(path.clone(), found.join("; "));
            }
        }
        all
    }
}

/// The brief of a folder that is no project, if there is a personal store.
pub fn without_project(options: &BriefOptions) -> Option<String> {
    let other = Control::of_personal_briefly(&existing()?);
    Some(gather(None, Some(other), NO_PROJECT, options, &|_| HashMap::new()).text)
}

/// The brief of the memories in `own`, if there is such a store, and of the personal ones.
fn gather(
    own: Option<&Recall>,
    other: Option<anyhow::Result<Control>>,
    advice: &str,
    options: &BriefOptions,
    warnings: &dyn Fn(&[Listed]) -> HashMap<MemPath, String>,
) -> Brief {
    let review = own.map(|own| own.store.options.review).unwrap_or_default();
    let listed = other.map(|other| other.and_then(|mut other| Ok((other.listed(review)?, other))));
    let (mut memories, other, advice) = match listed {
        Some(Ok((theirs, other))) => (theirs, Some(other), advice.to_owned()),
        Some(Err(error)) => (Vec::new(), None, unavailable(&error)),
        None => (Vec::new(), None, String::new()),
    };
    memories.extend(own.map(|own| own.listed(review)).unwrap_or_default());
    memories.sort_unstable_by(|a, b| a.order().cmp(&b.order()));
    let likely = &memories[..memories.len().min(options.budget / MIN_LINE_BYTES)];
    let warnings = warnings(likely);
    let other = RefCell::new(other);
    let read = |Listed { path, content, .. }: &Listed| {
        let mut other = other.borrow_mut();
        match other.as_mut().filter(|_| path.is_personal()) {
            Some(other) => other.read(path, *content, usize::MAX).ok(),
            None => own?.store.contents.read_uncached(*content).ok(),
        }
    };
    layout::brief(memories, &Source { read: &read, warnings }, &advice, options)
}
