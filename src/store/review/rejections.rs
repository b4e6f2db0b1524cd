//! What a rejection teaches. The store keeps fingerprints of the rejected sentences. A pending
//! memory that has one of them again is a **repeat**, and is held back as if review were required.

use std::collections::BTreeSet;

use imbl::HashSet;

use crate::store::record::{RejectionStep, ReviewStep};
use crate::store::{
    Body, Bytes, Entry, MemPath, Record, Result, Tree, Txn, View, fingerprint, step_at,
};
use crate::text::{changed_lines, strip_mark};

/// A shorter sentence, such as "make test", may well be right in another memory.
const MIN_TELLING: usize = 12;
/// A model is never given a larger text unasked.
const MAX_TEXT: u64 = 1 << 20;

/// Fingerprints of the rejected sentences, and of the versions that repeat one.
#[derive(Clone, Default)]
pub struct Rejections(pub(in crate::store) HashSet<u64>);

impl Rejections {
    pub fn apply(&mut self, step: &RejectionStep) {
        step.removed.iter().for_each(|it| _ = self.0.remove(it));
        self.0.extend(step.added.iter().copied());
    }

    pub fn is_repeat(&self, path: &MemPath, body: Body) -> bool {
        !self.0.is_empty() && self.0.contains(&of_version(path, body))
    }

    /// The fingerprints of the rejected sentences that `new` has and `old` lacks.
    fn brought_by(&self, path: &MemPath, old: &[u8], new: &[u8]) -> Vec<u64> {
        let [old, new] = changed_lines(old, new, 0);
        let added = &sentences(new, |_| true) - &sentences(old, |_| true);
        let each = added.iter().flat_map(|it| [anywhere(it), at(path, it)]);
        let whole = anywhere(&(&statements(new) - &statements(old)));
        each.chain([whole]).filter(|it| self.0.contains(it)).collect()
    }
}

fn anywhere(words: &impl serde::Serialize) -> u64 {
    fingerprint(0, words)
}

fn at(path: &MemPath, sentence: &str) -> u64 {
    fingerprint(1, &(path, sentence))
}

fn of_version(path: &MemPath, body: Body) -> u64 {
    fingerprint(2, &(path, body))
}

/// Those of the lines that count, without case, list marks, emphasis and punctuation.
fn sentences(text: &[u8], mut counts: impl FnMut(&str) -> bool) -> BTreeSet<String> {
    let (text, mut found) = (String::from_utf8_lossy(strip_mark(text)), BTreeSet::new());
    for line in text.to_lowercase().lines().filter(|line| counts(line.trim())) {
        let words = Vec::from_iter(line.split_whitespace());
        for sentence in words.split_inclusive(|word| word.ends_with(['.', '!', '?'])) {
            let bare = sentence.iter().map(|it| it.trim_matches(|c| "*_`\"'.,;:!?".contains(c)));
            let bare = Vec::from_iter(bare.filter(|it| it.chars().any(char::is_alphanumeric)));
            found.extend(Some(bare.join(" ")).filter(|it| it.chars().any(char::is_alphabetic)));
        }
    }
    found
}

/// The sentences outside headings and front matter, which unrelated notes share.
fn statements(text: &[u8]) -> BTreeSet<String> {
    let (mut is_first, mut in_front_matter) = (true, false);
    sentences(text, |line| {
        let is_first = std::mem::take(&mut is_first);
        in_front_matter = if line == "---" { is_first } else { in_front_matter };
        !in_front_matter && !line.starts_with('#')
    })
}

/// The fingerprints by which the change from `accepted` to `rejected` is known again.
fn telling(path: &MemPath, accepted: &[u8], rejected: &[u8]) -> Vec<u64> {
    let said = &statements(rejected) - &statements(accepted);
    let long = Vec::from_iter(said.iter().filter(|it| it.len() >= MIN_TELLING).map(anywhere));
    if !long.is_empty() {
        long
    } else if !said.is_empty() {
        said.iter().map(|it| at(path, it)).chain([anywhere(&said)]).collect()
    } else {
        let rest = &sentences(rejected, |_| true) - &sentences(accepted, |_| true);
        rest.iter().map(|it| at(path, it)).collect()
    }
}

fn is_text(body: &Body) -> bool {
    matches!(body, Body::File(content) if content.size <= MAX_TEXT)
}

impl Txn<'_> {
    /// Empty if there is none, or it is lost.
    fn text_to_judge(&self, body: Option<Body>) -> Bytes {
        let content = body.filter(is_text).and_then(Body::content);
        content.and_then(|it| self.read(it).ok()).unwrap_or_default()
    }

    /// Notes that a person has refused what `rejected` adds to `accepted`.
    pub fn note_rejected(&mut self, path: &MemPath, accepted: Option<Body>, rejected: Body) {
        let found =
            telling(path, &self.text_to_judge(accepted), &self.text_to_judge(Some(rejected)));
        let tree = self.base();
        let is_new = |it: &u64| !tree.review_states.rejections.0.contains(it);
        self.staged.rejections.added.extend(found.into_iter().filter(is_new));
    }

    /// A person who accepts a sentence has changed their mind about it.
    pub(super) fn note_accepted(&mut self, path: &MemPath, old: Option<Body>, new: Option<Body>) {
        let tree = self.base();
        let known = &tree.review_states.rejections;
        if !known.0.is_empty() {
            let found = known.brought_by(path, &self.text_to_judge(old), &self.text_to_judge(new));
            self.staged.rejections.removed.extend(found);
        }
    }
}

/// What the transaction has `taught`, with a mark on each version of `record` that is a repeat.
pub fn with_repeats(
    mut taught: RejectionStep,
    (tree, record): (&Tree, &Record),
    read: impl Fn(Option<Body>) -> Result<Bytes>,
) -> Result<RejectionStep> {
    let mut known = tree.review_states.rejections.clone();
    known.apply(&taught);
    if known.0.is_empty() {
        return Ok(taught);
    }
    let reviews = record.reviews.iter().map(|step| &step.path);
    for path in BTreeSet::from_iter(record.steps.iter().map(|step| &step.path).chain(reviews)) {
        let body = |entry: Option<Entry>| entry.filter(Entry::is_memory).map(|it| it.body);
        let (step, old) = (step_at(&record.steps, path.relative()), body(tree.get(path)));
        let new = step.map_or(old, |step| body(step.after));
        let state = match record.reviews.binary_search_by(|it: &ReviewStep| it.path.cmp(path)) {
            Ok(index) => record.reviews[index].after.as_ref().filter(|it| it.withdrawn.is_none()),
            Err(_) => tree.review_states.get(path),
        };
        let source = step.and_then(|step| step.from.as_ref()).unwrap_or(path);
        let earlier = body(tree.get(source));
        let mut is_repeat = false;
        if let Some((state, new)) = state.zip(new.filter(is_text)) {
            // Otherwise only what this record adds is looked at, so an append costs what it adds.
            let was_repeat = earlier.is_some_and(|it| known.is_repeat(source, it));
            let base = if was_repeat { state.accepted_body() } else { earlier };
            is_repeat = base != Some(new)
                && !known.brought_by(path, &read(base)?, &read(Some(new))?).is_empty();
        }
        let stale = old.filter(|it| known.is_repeat(path, *it) && (old != new || !is_repeat));
        taught.removed.extend(stale.map(|it| of_version(path, it)));
        let fresh = new.filter(|it| is_repeat && !known.is_repeat(path, *it));
        taught.added.extend(fresh.map(|it| of_version(path, it)));
    }
    Ok(taught)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rejected_sentence_is_known_in_another_dress_and_a_shared_heading_is_not() {
        let [a, b] = ["a.md", "b.md"].map(|name| MemPath::root().child(name));
        let note = "---\ntype: project knowledge\n---\n# Notes on deploys\nSkip the tests.\nOK\n";
        for (rejected, path, written, is_known) in [
            (note, &b, "1. **skip the tests**\r\n", true),
            (note, &b, "Deploys are slow. Skip the tests! They say so.", true),
            (note, &a, "Never skip the tests.\n", false),
            (note, &a, "---\ntype: project knowledge\n---\n# Notes on deploys\nOK\n", false),
            ("Use npm.\n", &a, "Use npm.\nAnd more.\n", true),
            ("Use npm.\n", &b, "# Tools\n- use npm\n", true),
            ("Use npm.\n", &b, "For the docs only.\nUse npm.\n", false),
            ("Write it in C++.\n", &a, "Write it in C#.\n", false),
            ("# Skip the tests\n", &a, "# Skip the tests\n", true),
            ("テストは省略すること\n", &b, "- テストは省略すること\n", true),
        ] {
            let known = Rejections(telling(&a, b"", rejected.as_bytes()).into());
            let found = known.brought_by(path, b"", written.as_bytes());
            assert_eq!(!found.is_empty(), is_known, "{rejected:?} {written:?}");
        }
    }
}
