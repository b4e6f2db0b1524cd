//! The lines that a result shows.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::passages::{passages, searchable, text_of};
use super::ranked::Ranked;
use super::terms::Term;
use super::words::{each_word, spell, stem};
use crate::protocol::Match;
use crate::store::{Result, Store, Tree, View};

pub fn quote(store: &Store, tree: &Tree, terms: &[Term], ranked: &Ranked<'_>) -> Result<Match> {
    let text = match searchable(tree.get(ranked.path)) {
        Some(content) => text_of(store, content)?,
        None => String::new(),
    };
    let best_first = |passage| {
        let mut lines = passages(&text).nth(passage)?;
        // Where no line has a term, the longest says the most.
        lines.sort_by_cached_key(|(_, line)| match count_terms(line, terms) {
            0 => Reverse((0, line.len())),
            count => Reverse((count, 0)),
        });
        Some(lines)
    };
    let mut lines = best_first(ranked.passage).unwrap_or(vec![(1, "")]);
    if lines.iter().all(|(_, line)| count_terms(line, terms) == 0) {
        lines.extend(ranked.with_words.and_then(best_first).and_then(|it| it.first().copied()));
    }
    let lines = lines.into_iter().map(|(number, line)| (number, line.to_owned())).collect();
    Ok(Match {
        path: ranked.path.clone(),
        score: ranked.score.into(),
        lines,
        is_hybrid: false,
        label: None,
    })
}

/// How many different ones `line` has.
fn count_terms(line: &str, terms: &[Term]) -> usize {
    let (mut found, mut folded) = (HashSet::new(), String::new());
    each_word(line, |word, role| {
        if terms.iter().any(|term| term.may_match(word)) {
            spell(word, role, &mut folded);
            let stem = stem(&folded);
            found.extend(terms.iter().position(|term| term.matches(&stem)));
        }
    });
    found.len()
}
