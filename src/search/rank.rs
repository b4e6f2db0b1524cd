//! One order from the two kinds of evidence.

use std::collections::HashMap;

use super::bm25::WordMatch;
use super::meaning::Nearness;
use crate::store::MemPath;

/// What having all of the words adds to a cosine.
const WORDS_WEIGHT: f32 = 0.5;
const RUNNER_UP_TO_FLOOR: f32 = 0.7;
const RUNNER_UP_TO_BEST: f32 = 0.5;

pub struct Ranked {
    pub path: MemPath,
    pub score: f32,
    /// The one to quote.
    pub passage: usize,
}

/// Whether `path` is in `folder`, and in no hidden folder that this does not name.
pub fn is_in_scope(path: &MemPath, folder: &MemPath) -> bool {
    let Some(below) = path.below(folder) else { return false };
    !below.rsplit('/').skip(1).any(|name| name.starts_with('.'))
}

/// The `limit` best, best first. A file that has one of the words counts however far its meaning is.
pub fn rank(
    mut words: Vec<WordMatch<'_>>,
    near: Option<&Nearness>,
    folder: &MemPath,
    limit: usize,
) -> Vec<Ranked> {
    words.retain(|it| is_in_scope(it.path, folder));
    let mut all = match near {
        None => words.iter().map(|it| (it.path, it.score, it.passage.unwrap_or(0))).collect(),
        Some(near) => with_meaning(words, near, folder),
    };
    let order = |a: &(&MemPath, f32, _), b: &(&MemPath, f32, _)| {
        b.1.total_cmp(&a.1).then_with(|| a.0.cmp(b.0))
    };
    if all.len() > limit {
        all.select_nth_unstable_by(limit, order);
        all.truncate(limit);
    }
    all.sort_by(order);
    all.into_iter()
        .map(|(path, score, passage)| Ranked { path: path.clone(), score, passage })
        .collect()
}

fn with_meaning<'a>(
    words: Vec<WordMatch<'a>>,
    near: &'a Nearness,
    folder: &MemPath,
) -> Vec<(&'a MemPath, f32, usize)> {
    let mut words: HashMap<&MemPath, WordMatch<'_>> =
        words.into_iter().map(|it| (it.path, it)).collect();
    let cosines = Vec::from_iter(near.best_passages().filter(|it| is_in_scope(it.0, folder)));
    let nearest = cosines.iter().fold(0.0, |most, it| it.1.max(most));
    // Once the query is about something here, the runners-up are worth a look too.
    let least = match nearest >= near.floor {
        true => (RUNNER_UP_TO_FLOOR * near.floor).max(RUNNER_UP_TO_BEST * nearest),
        false => near.floor,
    };
    let mut all = Vec::new();
    for (path, cosine, passage) in cosines {
        let Some(found) = words.remove(path) else {
            all.extend((cosine >= least).then_some((path, cosine, passage)));
            continue;
        };
        let bonus = WORDS_WEIGHT * found.score;
        // A stray word does not outweigh a passage that answers the question.
        let is_better = |with_words: &usize| {
            cosine < near.floor
                || near.cosine(path, *with_words).is_none_or(|it| it + bonus >= cosine)
        };
        all.push((path, cosine + bonus, found.passage.filter(is_better).unwrap_or(passage)));
    }
    // These have no vectors yet, which must not put a new memory last.
    let guess = |it: WordMatch<'a>| {
        (
            it.path,
            nearest.max(near.floor) * it.score.min(1.0) + WORDS_WEIGHT * it.score,
            it.passage.unwrap_or(0),
        )
    };
    all.extend(words.into_values().map(guess));
    all
}
