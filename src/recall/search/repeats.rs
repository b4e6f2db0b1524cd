//! Which other memory one nearly repeats. It costs one search, and for a likely repeat another.

use std::collections::HashSet;

use super::Search;
use super::bm25::word_matches;
use super::passages::{passages, searchable, text_of};
use super::quote::quote;
use super::rank::rank;
use super::ranked::{Ranked, is_in_scope};
use super::words::{Term, key_words, stem};
use crate::protocol::Match;
use crate::store::{Content, MemPath, Result, View};

/// How many of the files with the most of its words are compared with it.
const CANDIDATES: usize = 4;
/// The share of their words that two must have in common.
pub const SAME_WORDS: f32 = 0.7;
pub const MIN_WORDS: usize = 3;
/// The cosine that makes the nearest memory worth comparing.
pub const LIKELY: f32 = 0.55;
/// The cosine of two texts that say one thing in other words.
pub const SAME_MEANING: f32 = 0.8;
pub const MAX_SIZE: u64 = 64 << 10;

/// Gives the content of a memory that could be the one that is repeated.
type Rival<'a> = &'a dyn Fn(&MemPath) -> Option<Content>;

fn stems(text: &str) -> HashSet<String> {
    key_words(text).iter().map(|word| stem(word)).collect()
}

impl Search {
    pub fn repeated_by(&self, path: &MemPath) -> Result<Option<Match>> {
        let tree = self.store.tree();
        let Some(own) = searchable(tree.get(path)).filter(|it| it.size <= MAX_SIZE) else {
            return Ok(None);
        };
        let text = text_of(&self.store, own)?;
        if stems(&text).len() < MIN_WORDS {
            return Ok(None);
        }
        let rival = |other: &MemPath| {
            let is_other = other != path && is_in_scope(other, &MemPath::root());
            searchable(tree.get(other))
                .filter(|it| is_other && (own.size / 3..=own.size * 3).contains(&it.size))
        };
        let found = self
            .with_same_words(&text, &rival)?
            .or_else(|| self.with_same_meaning(path, &text, &rival));
        found
            .map(|(other, score)| quote(&self.store, &tree, &[], &Ranked::new(&other, score, 0)))
            .transpose()
    }

    fn with_same_words(&self, text: &str, rival: Rival<'_>) -> Result<Option<(MemPath, f32)>> {
        let (words, terms, mut found) = (stems(text), Term::all_of(text, false), Vec::new());
        let (_, layers) = self.index.layers_for(&terms)?;
        for other in rank(word_matches(&layers, &terms), None, &MemPath::root(), CANDIDATES + 1) {
            let Some(content) = rival(other.path) else { continue };
            let theirs = stems(&text_of(&self.store, content)?);
            let share =
                words.intersection(&theirs).count() as f32 / words.union(&theirs).count() as f32;
            found.extend((share >= SAME_WORDS).then(|| (other.path.clone(), share)));
        }
        Ok(found.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)))
    }

    fn with_same_meaning(
        &self,
        path: &MemPath,
        text: &str,
        rival: Rival<'_>,
    ) -> Option<(MemPath, f32)> {
        // One vector speaks only for a memory of one passage.
        let [only] = Vec::from_iter(passages(text).take(2)).try_into().ok()?;
        let meaning = self.meaning.as_ref()?;
        let near = meaning.of_passage(path, &only)?;
        let likely =
            near.best_passages().filter(|it| it.score >= LIKELY && rival(it.path).is_some());
        let other = likely.max_by(|a, b| a.score.total_cmp(&b.score))?;
        // A vector includes the path, so this compares the texts under the same one.
        let cosine = meaning.of_passage(other.path, &only)?.cosine(other.path, other.passage)?;
        (cosine >= SAME_MEANING).then(|| (other.path.clone(), cosine))
    }
}
