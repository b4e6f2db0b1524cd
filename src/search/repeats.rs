//! Which other memory one nearly repeats. It costs about one search.

use std::collections::HashSet;

use super::bm25::word_matches;
use super::passages::{passages, searchable, text_of};
use super::rank::{Ranked, is_in_scope, rank};
use super::words::{Term, stem, telling_words};
use super::{Match, Search};
use crate::store::{MemPath, Result, View};

/// How many of the files with the most of its words are compared with it.
const CANDIDATES: usize = 4;
/// The share of their words that two must have in common.
const SAME_WORDS: f32 = 0.7;
const MIN_WORDS: usize = 3;
/// The cosine of two notes that say one thing in other words.
const SAME_MEANING: f32 = 0.8;
/// The same, where their paths differ.
const CLOSE: f32 = 0.55;
const MAX_SIZE: u64 = 64 << 10;

fn stems(text: &str) -> HashSet<String> {
    telling_words(text).iter().map(|word| stem(word)).collect()
}

impl Search {
    pub fn repeated_by(&self, path: &MemPath) -> Result<Option<Match>> {
        let (tree, root) = (self.store.tree(), MemPath::root());
        let Some(own) = searchable(tree.get(path)).filter(|it| it.size <= MAX_SIZE) else {
            return Ok(None);
        };
        let text = text_of(&self.store, own)?;
        let words = stems(&text);
        if words.len() < MIN_WORDS {
            return Ok(None);
        }
        let rival = |other: &MemPath| {
            let content =
                searchable(tree.get(other)).filter(|_| other != path && is_in_scope(other, &root));
            content.filter(|it| (own.size / 3..=own.size * 3).contains(&it.size))
        };
        let terms = Term::all_of(&text, false);
        let (_, layers) = self.index.layers_for(&terms)?;
        let mut found = Vec::new();
        for other in rank(word_matches(&layers, &terms), None, &root, CANDIDATES + 1) {
            let Some(content) = rival(&other.path) else { continue };
            let theirs = stems(&text_of(&self.store, content)?);
            let share =
                words.intersection(&theirs).count() as f32 / words.union(&theirs).count() as f32;
            found.extend((share >= SAME_WORDS).then_some((other.path, share)));
        }
        // One vector speaks only for a note of one passage.
        if let ([only], [], Some(meaning)) =
            (&*Vec::from_iter(passages(&text).take(2)), &*found, &self.meaning)
            && let Some(near) = meaning.of_passage(path, only)
        {
            let close = near.best_passages().filter(|it| it.1 >= CLOSE && rival(it.0).is_some());
            if let Some((other, _, passage)) = close.max_by(|a, b| a.1.total_cmp(&b.1)) {
                // A vector includes the path, so this compares the texts under the same one.
                let cosine =
                    meaning.of_passage(other, only).and_then(|it| it.cosine(other, passage));
                found.extend(cosine.filter(|it| *it >= SAME_MEANING).map(|it| (other.clone(), it)));
            }
        }
        let best = found.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(path, score)| self.quote(&tree, &terms, Ranked { path, score, passage: 0 }))
            .transpose()
    }
}
