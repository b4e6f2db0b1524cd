//! The terms that a query looks for.

use super::words::{Role, each_query_word, is_stop_word, spell, stem};

const MAX_TERMS: usize = 48;
/// How much of a query is read.
pub const MAX_QUERY: usize = 4096;

pub struct Term {
    pub stem: String,
    /// It stands for every stem that starts so.
    pub is_prefix: bool,
    pub role: Role,
    /// The earlier term that is the name which this is a piece of.
    pub within: Option<usize>,
}

/// The folded words of `query` without the stop words, unless it has no others.
pub fn key_words(query: &str) -> Vec<(String, Role)> {
    let mut words = Vec::new();
    each_query_word(query, |word, role| {
        spell(word, role, &mut words.push_mut((String::new(), role)).0)
    });
    words.retain(|(word, _)| !word.is_empty());
    let says_something = |(word, role): &(String, Role)| *role == Role::Name || !is_stop_word(word);
    if words.iter().any(|it| it.1 != Role::Link && says_something(it)) {
        words.retain(says_something);
    }
    words
}

impl Term {
    /// Nothing in `query` is syntax. With `unfinished`, the last word may be the start of one.
    pub fn all_of(query: &str, unfinished: bool) -> Vec<Self> {
        let query = &query[..query.floor_char_boundary(MAX_QUERY)];
        let (mut terms, mut name) = (Vec::<Self>::new(), None);
        for (word, role) in key_words(query) {
            let within = name.filter(|_| matches!(role, Role::Part | Role::Pair));
            let term = Self { stem: stem(&word), is_prefix: false, role, within };
            let known = terms.iter().position(|it| it.stem == term.stem);
            if role == Role::Name {
                name = Some(known.unwrap_or(terms.len()));
            }
            match known {
                Some(known) if role.is_whole() => terms[known] = term,
                None if terms.len() < MAX_TERMS => terms.push(term),
                _ => {}
            }
        }
        let mut last = String::new();
        each_query_word(query, |word, role| {
            if role.is_whole() {
                spell(word, role, &mut last);
            }
        });
        if unfinished && !last.is_empty() {
            terms.push(Self { stem: last, is_prefix: true, role: Role::Word, within: None });
        }
        terms
    }

    pub fn matches(&self, stem: &str) -> bool {
        if self.is_prefix { stem.starts_with(&self.stem) } else { stem == self.stem }
    }

    /// False for most words that do not match, and fast: folding and stemming keep an ASCII start.
    pub fn may_match(&self, word: &str) -> bool {
        let first = word.as_bytes()[0];
        !first.is_ascii() || self.stem.as_bytes()[0] == first.to_ascii_lowercase()
    }
}
