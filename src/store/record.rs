//! What the journal keeps of one transaction. The order of fields and variants is part of the
//! store's format.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Author, Body, ChangeNo, Content, Entry, MemPath, Time};

/// One path's part of a change. It holds both sides, so history can be read from either end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub path: MemPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
    /// The path that `after` was renamed from.
    pub from: Option<MemPath>,
}

impl Step {
    /// The step as history sees it, where scratch files do not exist.
    pub fn without_scratch(mut self) -> Self {
        self.before = self.before.filter(|entry| !entry.scratch);
        self.after = self.after.filter(|entry| !entry.scratch);
        self
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> + use<> {
        [self.before, self.after].into_iter().flatten()
    }

    /// Whether the path names another inode afterwards.
    pub fn relinks(&self) -> bool {
        self.before.map(|entry| entry.ino) != self.after.map(|entry| entry.ino)
    }

    /// Whether it pins or unpins a memory that stays where it is.
    pub fn changes_pin(&self) -> bool {
        let pin = |entry: Option<Entry>| Some(entry.filter(Entry::is_memory)?.pinned);
        self.from.is_none() && pin(self.before).zip(pin(self.after)).is_some_and(|(a, b)| a != b)
    }

    /// Like [`Step::is_version`], but a folder does not count.
    pub fn changes_memory(&self) -> bool {
        self.is_version() && self.entries().any(|entry| entry.is_memory())
    }

    /// Whether a memory differs afterwards.
    pub fn is_version(&self) -> bool {
        let version = |entry: Option<Entry>| Some(entry.filter(|entry| !entry.scratch)?.version());
        version(self.before) != version(self.after)
    }
}

/// What agents have done to one path since a person last accepted it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewState {
    /// The memory without their changes. None if they made it.
    pub accepted: Option<Entry>,
    pub actors: Vec<String>,
    pub since: Time,
    /// Their version, once a person has rejected or removed it. Then nothing is pending. It is
    /// kept so that an editor that still holds it cannot save it as the person's own text.
    pub withdrawn: Option<Body>,
}

impl ReviewState {
    pub fn accepted_body(&self) -> Option<Body> {
        self.accepted.map(|entry| entry.body)
    }

    pub fn with_accepted(&self, body: Option<Body>, now: Time) -> Self {
        let entry = |body| Entry { body, ..self.accepted.unwrap_or_else(|| Entry::new(body, now)) };
        Self { accepted: body.map(entry), withdrawn: None, ..self.clone() }
    }

    pub fn accepted_content(&self) -> Option<Content> {
        self.accepted?.content()
    }
}

/// What one record does to the review of one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewStep {
    pub path: MemPath,
    pub before: Option<ReviewState>,
    pub after: Option<ReviewState>,
}

/// Fingerprints of the sentences that a person has rejected, and of those that they allow after all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lessons {
    pub learned: Vec<u64>,
    pub unlearned: Vec<u64>,
}

impl Lessons {
    pub fn is_empty(&self) -> bool {
        self.learned.is_empty() && self.unlearned.is_empty()
    }

    pub fn reversed(self) -> Self {
        Self { learned: self.unlearned, unlearned: self.learned }
    }
}

/// What one record teaches, and the fingerprints of the versions that it marks as repeats or clears.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RejectionStep {
    pub lessons: Lessons,
    pub marked: Vec<u64>,
    pub unmarked: Vec<u64>,
}

impl RejectionStep {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Its place in the journal, which is not among its bytes.
    #[serde(skip)]
    pub change: ChangeNo,
    pub time: Time,
    pub author: Author,
    /// The machine that made the change, in a store that several share.
    pub host: Option<String>,
    /// What was asked for, such as `str_replace`, `save` or `undo`.
    pub command: String,
    /// Earlier records that are part of the same save or delete. History shows them and this as one.
    pub folds: Vec<ChangeNo>,
    /// Paths where this change met another one to the same lines.
    pub conflicts: Vec<MemPath>,
    pub erases: Option<Erasure>,
    /// Sorted by path, one for each.
    pub steps: Vec<Step>,
    /// How many bytes of its [`Record::arriving`] contents were stored already. It is encoded
    /// after the other fields, and format 1 lacks it.
    #[serde(skip)]
    pub reused: Option<u64>,
    /// Sorted by path, and encoded after `reused`.
    #[serde(skip)]
    pub reviews: Vec<ReviewStep>,
    /// Encoded last.
    #[serde(skip)]
    pub rejections: RejectionStep,
}

impl Record {
    /// The contents that it brings into the memories.
    pub fn arriving(&self) -> HashSet<Content> {
        &self.contents(|step| step.after) - &self.contents(|step| step.before)
    }

    /// The contents that it takes out of the memories.
    pub fn leaving(&self) -> HashSet<Content> {
        &self.contents(|step| step.before) - &self.contents(|step| step.after)
    }

    /// The accepted texts that it names. Some were never a version of any memory.
    pub fn accepted_contents(&self) -> impl Iterator<Item = Content> {
        let states = self.reviews.iter().flat_map(|step| step.before.iter().chain(&step.after));
        states.filter_map(|state| state.accepted_content())
    }

    /// The contents that the history needs of it.
    pub fn kept_contents(&self) -> impl Iterator<Item = Content> {
        self.kept_pairs().flatten().flatten()
    }

    /// The same, each as it was before and is after.
    pub fn kept_pairs(&self) -> impl Iterator<Item = [Option<Content>; 2]> {
        let kept = |entry: Option<Entry>| entry.filter(|entry| !entry.scratch)?.content();
        let accepted = |state: &Option<ReviewState>| state.as_ref()?.accepted_content();
        let memories = self.steps.iter().map(move |step| [step.before, step.after].map(kept));
        memories
            .chain(self.reviews.iter().map(move |step| [&step.before, &step.after].map(accepted)))
    }

    fn contents(&self, side: fn(&Step) -> Option<Entry>) -> HashSet<Content> {
        let memories = self.steps.iter().filter_map(side).filter(|entry| !entry.scratch);
        memories.filter_map(|entry| entry.content()).collect()
    }
}

/// What a record removed from the journal for good.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Erasure {
    Redact(MemPath),
    Prune,
    /// Earlier records were written anew, without some text.
    Text,
}

/// The step for `path` among steps sorted by path.
pub fn step_at<'a>(steps: &'a [Step], path: &str) -> Option<&'a Step> {
    let index = steps.binary_search_by(|step| step.path.relative().cmp(path));
    steps.get(index.ok()?)
}

/// The steps for `path` and all below it, among steps sorted by path.
pub fn steps_within<'a>(
    steps: &'a [Step],
    path: &MemPath,
) -> impl Iterator<Item = &'a Step> + use<'a> {
    if path.is_root() {
        return None.into_iter().chain(steps);
    }
    let inside = path.inside();
    let [start, end] =
        [inside.start, inside.end].map(|it| steps.partition_point(|step| step.path < it));
    step_at(steps, path.relative()).into_iter().chain(&steps[start..end])
}
