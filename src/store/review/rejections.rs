//! What a rejection teaches. The store keeps fingerprints of the rejected sentences. A pending
//! memory that has one of them is a **repeat**, and is held back as if review were required.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use imbl::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::sentences::{fingerprints_to_learn, fingerprints_to_look_up};
use crate::store::record::{Lessons, RejectionStep};
use crate::store::{
    Body, Bytes, Entry, MemPath, Record, Result, ReviewState, Tree, Txn, View, fingerprint, step_at,
};

/// A model is never given a larger text unasked.
const MAX_TEXT: u64 = 1 << 20;
/// How far back a new memory's former name is looked for.
const MAX_CHANGES: usize = 20;

#[derive(Clone, Default)]
pub struct Rejections {
    /// How many rejections of each sentence stand.
    sentences: HashMap<u64, usize>,
    /// The versions that repeat one, so that no reader has to look through their texts.
    repeats: HashSet<u64>,
}

/// [`Rejections`] as a snapshot has them.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedRejections(Vec<(u64, usize)>, Vec<u64>);

impl From<SavedRejections> for Rejections {
    fn from(saved: SavedRejections) -> Self {
        Self { sentences: saved.0.into(), repeats: saved.1.into() }
    }
}

fn version_fingerprint(path: &MemPath, body: Body) -> u64 {
    fingerprint(2, &(path, body))
}

impl Rejections {
    pub fn saved(&self) -> SavedRejections {
        let sentences = self.sentences.iter().map(|(sentence, count)| (*sentence, *count));
        SavedRejections(sentences.collect(), self.repeats.iter().copied().collect())
    }

    pub fn apply(&mut self, step: &RejectionStep) {
        self.learn(&step.lessons);
        step.unmarked.iter().for_each(|it| _ = self.repeats.remove(it));
        self.repeats.extend(step.marked.iter().copied());
    }

    fn learn(&mut self, lessons: &Lessons) {
        lessons.learned.iter().for_each(|it| *self.sentences.entry(*it).or_default() += 1);
        for sentence in &lessons.unlearned {
            if let Some(count @ 2..) = self.sentences.remove(sentence) {
                self.sentences.insert(*sentence, count - 1);
            }
        }
    }

    pub fn is_repeat(&self, path: &MemPath, body: Body) -> bool {
        !self.repeats.is_empty() && self.repeats.contains(&version_fingerprint(path, body))
    }

    /// The rejected sentences that `new` has and `old` lacks, once for each rejection.
    fn brought_by(&self, path: &MemPath, old: &[u8], new: &[u8]) -> Vec<u64> {
        let times = |it| repeat_n(it, self.sentences.get(&it).copied().unwrap_or(0));
        fingerprints_to_look_up(path, old, new).into_iter().flat_map(times).collect()
    }
}

fn is_text(body: &Body) -> bool {
    matches!(body, Body::File(content) if content.size <= MAX_TEXT)
}

fn memory_body(entry: Option<Entry>) -> Option<Body> {
    entry.filter(Entry::is_memory).map(|it| it.body)
}

impl Txn<'_> {
    /// Empty if there is none, or it is lost.
    fn text_to_judge(&self, body: Option<Body>) -> Bytes {
        let content = body.filter(is_text).and_then(Body::content);
        content.and_then(|it| self.read(it).ok()).unwrap_or_default()
    }

    /// The accepted text of the memory that was renamed to `path`. To refuse a name is not to refuse that.
    fn accepted_before_rename(&self, path: &MemPath) -> Option<Body> {
        let changes = self.history().ok()?.changes(path, MAX_CHANGES).ok()?;
        let tree = self.base();
        changes.iter().filter_map(|change| change.from.as_deref()).find_map(|name| {
            let former = MemPath::from_relative(MemPath::strip_root(name)?).ok()?;
            tree.sides(&former).map_or(memory_body(tree.get(&former)), |sides| sides.accepted)
        })
    }

    /// Notes that a person has refused what `rejected` adds to `accepted`.
    pub fn note_rejected(&mut self, path: &MemPath, accepted: Option<Body>, rejected: Body) {
        let accepted = self.text_to_judge(accepted.or_else(|| self.accepted_before_rename(path)));
        let learned = fingerprints_to_learn(path, &accepted, &self.text_to_judge(Some(rejected)));
        self.staged.lessons.learned.extend(learned);
    }

    /// A person who accepts a sentence has changed their mind about it.
    pub fn note_accepted(&mut self, path: &MemPath, old: Option<Body>, new: Option<Body>) {
        let tree = self.base();
        let known = &tree.review_states.rejections;
        if !known.sentences.is_empty() {
            let found = known.brought_by(path, &self.text_to_judge(old), &self.text_to_judge(new));
            self.staged.lessons.unlearned.extend(found);
        }
    }
}

/// What is pending at `path` after `record`.
fn state_after<'a>(tree: &'a Tree, record: &'a Record, path: &MemPath) -> Option<&'a ReviewState> {
    match record.reviews.binary_search_by(|step| step.path.cmp(path)) {
        Ok(index) => record.reviews[index].after.as_ref().filter(|it| it.withdrawn.is_none()),
        Err(_) => tree.review_states.get(path),
    }
}

/// The `lessons` of `record`, and which versions become repeats or cease to be.
pub fn rejection_step(
    lessons: Lessons,
    (tree, record): (&Tree, &Record),
    read: impl Fn(Option<Body>) -> Result<Bytes>,
) -> Result<RejectionStep> {
    let (mut known, has_lessons) = (tree.review_states.rejections.clone(), !lessons.is_empty());
    known.learn(&lessons);
    let mut result = RejectionStep { lessons, ..RejectionStep::default() };
    if known.sentences.is_empty() && known.repeats.is_empty() {
        return Ok(result);
    }
    let reviewed = record.reviews.iter().map(|step| &step.path);
    let mut paths = BTreeSet::from_iter(record.steps.iter().map(|step| &step.path).chain(reviewed));
    paths.extend(tree.review_states.iter().take_while(|_| has_lessons).map(|(path, _)| path));
    for path in paths {
        let (step, old) = (step_at(&record.steps, path.relative()), memory_body(tree.get(path)));
        let new = step.map_or(old, |step| memory_body(step.after));
        let source = step.and_then(|step| step.from.as_ref()).unwrap_or(path);
        let earlier = memory_body(tree.get(source));
        let mut is_repeat = false;
        if let Some((state, new)) = state_after(tree, record, path).zip(new.filter(is_text)) {
            // Where nothing else has changed, only what the record adds can be a repeat.
            let is_stale = has_lessons || earlier.is_some_and(|it| known.is_repeat(source, it));
            let base = if is_stale { state.accepted_body() } else { earlier };
            is_repeat = base != Some(new)
                && !known.brought_by(path, &read(base)?, &read(Some(new))?).is_empty();
        }
        let stale = old.filter(|it| known.is_repeat(path, *it) && (old != new || !is_repeat));
        result.unmarked.extend(stale.map(|it| version_fingerprint(path, it)));
        let fresh = new.filter(|it| is_repeat && !known.is_repeat(path, *it));
        result.marked.extend(fresh.map(|it| version_fingerprint(path, it)));
    }
    Ok(result)
}
