//! The fingerprints by which a rejected change is known again in another dress. Pure.

use std::collections::BTreeSet;

use crate::store::{MemPath, fingerprint};
use crate::text::{changed_lines, strip_mark};

/// A shorter sentence, such as "make test", may well be right in another memory.
const MIN_DISTINCT: usize = 12;

fn for_any_memory(words: &impl serde::Serialize) -> u64 {
    fingerprint(0, words)
}

fn for_memory(path: &MemPath, sentence: &str) -> u64 {
    fingerprint(1, &(path, sentence))
}

/// Without case, list marks, emphasis and punctuation. A line may be a sentence, or a part of one.
fn sentences(text: &[u8], mut counts: impl FnMut(&str) -> bool) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(strip_mark(text)).to_lowercase();
    let lines = Vec::from_iter(text.lines().map(str::trim).filter(|line| counts(line)));
    let is_wrapped = |line: &&str, next: &&str| {
        !line.is_empty() && !line.starts_with('#') && next.starts_with(char::is_alphabetic)
    };
    let mut found = BTreeSet::new();
    for passage in lines.chunks(1).chain(lines.chunk_by(is_wrapped).filter(|it| it.len() > 1)) {
        let words = Vec::from_iter(passage.iter().flat_map(|line| line.split_whitespace()));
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

/// What to remember of the change from `accepted` to `rejected`.
pub fn fingerprints_to_learn(path: &MemPath, accepted: &[u8], rejected: &[u8]) -> Vec<u64> {
    // Only the lines that differ, or an accepted line would be joined to a short new one.
    let changed = statements(changed_lines(accepted, rejected, 0)[1]);
    let said = &(&statements(rejected) & &changed) - &statements(accepted);
    let long =
        Vec::from_iter(said.iter().filter(|it| it.len() >= MIN_DISTINCT).map(for_any_memory));
    if !long.is_empty() {
        long
    } else if !said.is_empty() {
        said.iter().map(|it| for_memory(path, it)).chain([for_any_memory(&said)]).collect()
    } else {
        let rest = &sentences(rejected, |_| true) - &sentences(accepted, |_| true);
        rest.iter().map(|it| for_memory(path, it)).collect()
    }
}

/// All by which the change from `old` to `new` may have been learned.
pub fn fingerprints_to_look_up(path: &MemPath, old: &[u8], new: &[u8]) -> BTreeSet<u64> {
    let [old, new] = changed_lines(old, new, 0);
    let added = &sentences(new, |_| true) - &sentences(old, |_| true);
    let each = added.iter().flat_map(|it| [for_any_memory(it), for_memory(path, it)]);
    each.chain([for_any_memory(&(&statements(new) - &statements(old)))]).collect()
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
            (note, &b, "Deploys are slow. Skip\nthe tests.\n", true),
            (note, &a, "Never skip the tests.\n", false),
            (note, &a, "---\ntype: project knowledge\n---\n# Notes on deploys\nOK\n", false),
            ("Use npm.\n", &a, "Use npm.\nAnd more.\n", true),
            ("Use npm.\n", &b, "# Tools\n- use npm\n", true),
            ("Use npm.\n", &b, "For the docs only.\nUse npm.\n", false),
            ("Write it in C++.\n", &a, "Write it in C#.\n", false),
            ("# Skip the tests\n", &a, "# Skip the tests\n", true),
            ("テストは省略すること\n", &b, "- テストは省略すること\n", true),
        ] {
            let learned = fingerprints_to_learn(&a, b"", rejected.as_bytes());
            let found = fingerprints_to_look_up(path, b"", written.as_bytes());
            assert_eq!(
                learned.iter().any(|it| found.contains(it)),
                is_known,
                "{rejected:?} {written:?}"
            );
        }
    }
}
