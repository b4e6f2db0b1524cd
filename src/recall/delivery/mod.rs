//! The memories that reach an agent through its tool hooks, at the moment when they apply.

mod conversations;

use std::sync::Arc;
use std::time::Instant;

use super::Recall;
use super::catalog::{Facts, Needed, Topic};
use super::citations::Kind;
use super::shown::Text;
use super::staleness::AGENT_CITING_TIMEOUT;
use crate::protocol::{Answer, Applicable, Cause, Conversation, Delivery, Listed, ToolCall};
use crate::store::{Author, Event, MemPath, Review, Time, Trust, View};
use crate::workspace::personal::inward;
pub use conversations::Conversations;

/// How many memories that only name a file are told of, for each file.
const MAX_CITING: usize = 3;
/// About this many fit into one call. The others come with a later one.
const MAX_FOR_FILES: usize = 10;
/// What the log calls it.
const DELIVER: &str = "deliver";

struct Candidate {
    memory: Listed,
    facts: Arc<Facts>,
    cause: Cause,
}

impl Recall {
    /// What `conversation` has not had yet of the memories for `call`. Most calls get nothing, and
    /// only the others need to know their `agent`.
    pub fn deliver(
        &self,
        conversation: &Conversation,
        call: &ToolCall,
        agent: impl Fn() -> Author,
    ) -> Option<Delivery> {
        let review = self.store.options.review;
        let mut candidates = self.candidates(call, review);
        candidates.retain(|it| self.conversations.wants(conversation, &it.memory.path, it.cause));
        let for_commands = candidates.partition_point(|it| it.cause == Cause::Command);
        candidates.truncate(for_commands + MAX_FOR_FILES);
        let mut other = self.personal.running_or_woken();
        let theirs = other.as_mut().and_then(|it| it.applicable(call.clone(), review).ok());
        let mut applicable = theirs.unwrap_or_default();
        if candidates.is_empty() && applicable.is_empty() {
            return None;
        }
        let agent = agent();
        let mut own = self.applicable(candidates, agent.worktree.as_deref());
        if self.personal.is_itself() {
            own.turn_outward();
        }
        applicable.splice(..0, own);
        let (delivery, paths) = self.conversations.deliver(conversation, applicable)?;
        // A personal name stays out of the project's log.
        let (personal, own): (Vec<_>, _) = paths.into_iter().partition(MemPath::is_personal);
        self.log_delivered(&agent, &own);
        match other {
            Some(mut other) if !personal.is_empty() => {
                _ = other.note_delivered(agent.actor, personal)
            }
            _ => self.log_delivered(&agent, &Vec::from_iter(personal.iter().filter_map(inward))),
        }
        Some(delivery)
    }

    /// The personal store's part. The project keeps track of the conversation.
    pub fn applicable_for_project(&self, call: &ToolCall, asked: Review) -> Vec<Applicable> {
        self.applicable(self.candidates(call, asked), None)
    }

    pub fn log_delivered(&self, agent: &Author, paths: &[MemPath]) {
        for path in paths {
            self.store.activity.log(Event::new(agent, DELIVER, &path.to_string(), None));
            self.store.accesses.set_used(path, Time::now());
        }
    }

    /// Each memory once, with its strongest cause, and the most important first.
    fn candidates(&self, call: &ToolCall, asked: Review) -> Vec<Candidate> {
        self.catalog.catch_up(Needed::NewCitations, Instant::now() + AGENT_CITING_TIMEOUT);
        let cause = |facts: &Facts| {
            if call.commands.iter().any(|command| facts.scope.has_command(command)) {
                Some(Cause::Command)
            } else if call.files.iter().any(|file| facts.scope.has_file(file)) {
                Some(Cause::Path)
            } else {
                call.files.iter().any(|file| cites(facts, file)).then_some(Cause::Citation)
            }
        };
        let (all, mut found) = (self.catalog.all(), Vec::new());
        for topic in call.files.iter().cloned().map(Topic::Citing).chain([Topic::Scoped]) {
            found.extend(
                all.about(&topic)
                    .filter_map(|(path, it)| Some((cause(it)?, path.clone(), it.clone()))),
            );
        }
        drop(all);
        let tree = self.store.tree();
        // What an unreviewed text says of paths and commands does not count either.
        let candidate = |(cause, path, facts): (_, _, Arc<Facts>)| {
            let current = tree.memory(&path);
            let memory = self.list(&tree, (path, current), asked)?;
            let is_trusted = memory.content == facts.content && memory.trust != Trust::Unreviewed;
            is_trusted.then_some(Candidate { memory, facts, cause })
        };
        let mut candidates = Vec::from_iter(found.into_iter().filter_map(candidate));
        candidates.sort_by(|a, b| (a.cause, a.memory.order()).cmp(&(b.cause, b.memory.order())));
        candidates.dedup_by(|a, b| a.memory.path == b.memory.path);
        // Before anything is left out as delivered, or each call would bring the next three.
        let mut counts = vec![0; call.files.len()];
        candidates
            .retain(|it| it.cause != Cause::Citation || claim_slot(&mut counts, call, &it.facts));
        candidates
    }

    fn applicable(&self, candidates: Vec<Candidate>, worktree: Option<&str>) -> Vec<Applicable> {
        let texts = Vec::from_iter(candidates.iter().map(|it| (&it.memory.path, it.facts.clone())));
        let labels = self.labels_of(&texts, worktree);
        let mut all = Vec::new();
        for (Candidate { memory, cause, .. }, label) in candidates.into_iter().zip(labels) {
            let text = Text::of(&memory, || self.store.contents.read_uncached(memory.content).ok());
            all.push(Applicable {
                path: memory.path,
                cause,
                // A label quotes the text.
                label: text.shown().map(|_| format!(" ({})", label.text)).unwrap_or_default(),
                summary: text.summary(),
                text: text.shown().filter(|_| cause != Cause::Citation).map(str::to_owned),
            });
        }
        all
    }
}

fn cites(facts: &Facts, file: &str) -> bool {
    facts.citations.iter().any(|it| it.kind == Kind::Path && it.file == file)
}

/// Counts a memory for each of the call's files that it cites, if all of those have a slot left.
fn claim_slot(counts: &mut [usize], call: &ToolCall, facts: &Facts) -> bool {
    let cited = counts.iter_mut().zip(&call.files).filter(|(_, file)| cites(facts, file));
    let cited = Vec::from_iter(cited.map(|(count, _)| count));
    let has_slot = cited.iter().all(|count| **count < MAX_CITING);
    if has_slot {
        cited.into_iter().for_each(|count| *count += 1);
    }
    has_slot
}
