//! One order from the two kinds of evidence.

use std::collections::HashMap;

use super::bm25::WordMatch;
use super::meaning::Similarity;
use super::ranked::{Ranked, is_in_scope};
use crate::store::MemPath;

/// What having all of the words adds to a cosine.
const WORDS_WEIGHT: f32 = 0.5;
const RUNNER_UP_TO_FLOOR: f32 = 0.7;
const RUNNER_UP_TO_BEST: f32 = 0.5;

/// The `limit` best, best first. A file that has one of the words counts however far its meaning is.
pub fn rank<'a>(
    mut words: Vec<WordMatch<'a>>,
    near: Option<&'a Similarity>,
    folder: &MemPath,
    limit: usize,
) -> Vec<Ranked<'a>> {
    words.retain(|it| is_in_scope(it.path, folder));
    let mut all = match near {
        None => {
            words.iter().map(|it| Ranked::new(it.path, it.score, it.passage.unwrap_or(0))).collect()
        }
        Some(near) => with_meaning(words, near, folder),
    };
    let order = |a: &Ranked<'_>, b: &Ranked<'_>| {
        b.score.total_cmp(&a.score).then_with(|| a.path.cmp(b.path))
    };
    if all.len() > limit {
        all.select_nth_unstable_by(limit, order);
        all.truncate(limit);
    }
    all.sort_by(order);
    all
}

fn with_meaning<'a>(
    words: Vec<WordMatch<'a>>,
    near: &'a Similarity,
    folder: &MemPath,
) -> Vec<Ranked<'a>> {
    let mut words: HashMap<&MemPath, WordMatch<'_>> =
        words.into_iter().map(|it| (it.path, it)).collect();
    let cosines = Vec::from_iter(near.best_passages().filter(|it| is_in_scope(it.path, folder)));
    let nearest = cosines.iter().fold(0.0, |most, it| it.score.max(most));
    // Once the query is about something here, the runners-up are worth a look too.
    let least = match nearest >= near.floor {
        true => (RUNNER_UP_TO_FLOOR * near.floor).max(RUNNER_UP_TO_BEST * nearest),
        false => near.floor,
    };
    let mut all = Vec::new();
    for by_meaning @ Ranked { path, score: cosine, .. } in cosines {
        let Some(found) = words.remove(path) else {
            if cosine >= least {
                all.push(by_meaning);
            }
            continue;
        };
        let bonus = WORDS_WEIGHT * found.score;
        // A stray word does not outweigh a passage that answers the question.
        let is_better = |with_words: &usize| {
            cosine < near.floor
                || near.cosine(path, *with_words).is_none_or(|it| it + bonus >= cosine)
        };
        let passage = found.passage.filter(is_better).unwrap_or(by_meaning.passage);
        let with_words = found.passage.filter(|it| *it != passage);
        all.push(Ranked { path, score: cosine + bonus, passage, with_words });
    }
    for WordMatch { path, score, passage } in words.into_values() {
        // A new memory must not come last because its vectors are still to be made.
        let guess =
            if near.has_vectors(path) { 0.0 } else { nearest.max(near.floor) * score.min(1.0) };
        all.push(Ranked::new(path, guess + WORDS_WEIGHT * score, passage.unwrap_or(0)));
    }
    all
}
