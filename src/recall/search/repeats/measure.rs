//! When a new memory is near enough to another to say so.

use std::collections::HashMap;

use crate::recall::model::Vector;
use crate::recall::search::meaning::Meaning;
use crate::recall::search::words::{each_word, fold, is_stop_word, stem};
use crate::store::MemPath;

/// A larger text is not compared by its words.
pub const MAX_SIZE: u64 = 64 << 10;
pub const MIN_WORDS: usize = 3;
/// The share of their words that two must have in common.
const SAME_WORDS: f32 = 0.7;
/// The cosine that makes the nearest memory worth comparing.
pub const LIKELY: f32 = 0.55;
/// The cosine of two texts that say one thing in other words.
const SAME_MEANING: f32 = 0.8;

/// The stems of each text as sorted numbers, without the stop words.
pub fn stem_sets<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<Vec<u32>> {
    let (mut by_spelling, mut by_stem) = (foldhash::HashMap::default(), HashMap::new());
    let mut sets = Vec::new();
    for text in texts {
        let set: &mut Vec<u32> = sets.push_mut(Vec::new());
        each_word(if text.len() as u64 <= MAX_SIZE { text } else { "" }, |word, role| {
            if !role.is_whole() {
                return;
            }
            set.extend(*by_spelling.entry(word).or_insert_with(|| {
                let (mut folded, next) = (String::new(), by_stem.len() as u32);
                fold(word, &mut folded);
                if is_stop_word(&folded) {
                    None
                } else {
                    Some(*by_stem.entry(stem(&folded)).or_insert(next))
                }
            }));
        });
        set.sort_unstable();
        set.dedup();
    }
    sets
}

/// The Jaccard index of two [`stem_sets`] of one call, if it makes them repeats.
pub fn same_words(one: &[u32], other: &[u32]) -> Option<f32> {
    let (mut rest, mut common) = (other.iter().peekable(), 0);
    for word in one {
        while rest.next_if(|it| *it < word).is_some() {}
        common += usize::from(rest.peek() == Some(&word));
    }
    let share = common as f32 / (one.len() + other.len() - common) as f32;
    (share >= SAME_WORDS).then_some(share)
}

/// The cosine of `lines` and a passage of the memory `other`, if it makes them repeats. It runs the
/// model: a vector includes the path, so `lines` are embedded as if they were in `other`.
pub fn same_meaning(
    meaning: &Meaning,
    lines: &[(usize, &str)],
    other: &MemPath,
    passage: &Vector,
) -> Option<f32> {
    let cosine = meaning.vector_of(other, lines)?.cosine(passage);
    (cosine >= SAME_MEANING).then_some(cosine)
}
