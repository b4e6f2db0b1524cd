//! Which other memory a new one nearly repeats. One search picks the candidates.
//!
//! The agent that wrote it judges the answer, so a note with one changed fact is worth naming too.

mod measure;

use super::Search;
use super::bm25::word_matches;
use super::passages::{passages, searchable, text_of};
use super::quote::quote;
use super::rank::rank;
use super::ranked::{Ranked, is_in_scope};
use super::terms::Term;
use crate::protocol::Match;
use crate::store::{Content, MemPath, Result, View};
use measure::{LIKELY, MAX_SIZE, MIN_WORDS, same_meaning, same_words, stem_sets};

/// How many of the files with the most of its words are compared with it.
const CANDIDATES: usize = 4;

/// Gives the content of a memory that could be the one that is repeated.
type Rival<'a> = &'a dyn Fn(&MemPath) -> Option<Content>;

impl Search {
    pub fn repeated_by(&self, path: &MemPath) -> Result<Option<Match>> {
        let tree = self.store.tree();
        let Some(own) = searchable(tree.get(path)).filter(|it| it.size <= MAX_SIZE) else {
            return Ok(None);
        };
        let text = text_of(&self.store, own)?;
        if stem_sets([&*text])[0].len() < MIN_WORDS {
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
        let (terms, mut found) = (Term::all_of(text, false), Vec::new());
        let (_, layers) = self.index.layers_for(&terms)?;
        for other in rank(word_matches(&layers, &terms), None, &MemPath::root(), CANDIDATES + 1) {
            let Some(content) = rival(other.path) else { continue };
            let sets = stem_sets([text, &text_of(&self.store, content)?]);
            if let Some(share) = same_words(&sets[0], &sets[1]) {
                found.push((other.path.clone(), share));
            }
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
        let cosine =
            same_meaning(meaning, &only, other.path, near.vector(other.path, other.passage)?)?;
        Some((other.path.clone(), cosine))
    }
}
