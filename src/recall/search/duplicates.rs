//! The memories whose every sentence another has too.
//!
//! Nobody checks this before a person is told. Neither the share of common words nor the model can
//! tell a rewording from a changed fact, so sentences must have the same words in the same order.

use std::collections::HashMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::Search;
use super::words::fold;
use crate::store::MemPath;
use crate::text::BYTE_ORDER_MARK;

/// In bytes of words. A text such as "Status: done" says something only with its path.
const MIN_SIZE: usize = 12;
/// The share of a memory that a shorter one must have. An empty form is in every filled one.
const MIN_SHARE: f32 = 0.5;
/// Bounds the time for memories that are made of the same few sentences.
const MAX_COMPARED: usize = 100;

/// For each memory that repeats another, by its place in the list, that one.
pub type Originals = HashMap<usize, usize>;

/// Unlike the stop words of a query, these never turn a statement into another.
fn is_filler(word: &str) -> bool {
    matches!(word, "a" | "an" | "the" | "is" | "are" | "it" | "we" | "our" | "that" | "please")
}

fn opens_clause(word: &str) -> bool {
    matches!(word, "after" | "before" | "when" | "if" | "unless" | "on" | "in" | "for" | "to")
}

/// Sets `plain` to what counts of `token`. Code, numbers and signs count as they are written.
fn simplify(token: &str, is_first: bool, plain: &mut String) {
    let bare = token.trim_end_matches(['.', ',', ';', ':', '!', '*', '"', ')', '。']);
    let bare = bare.trim_start_matches(['*', '"', '(']);
    let is_prose = bare.chars().all(char::is_alphabetic)
        && !bare.chars().skip(usize::from(is_first)).any(char::is_uppercase);
    plain.clear();
    if bare.is_empty() {
        return plain.push_str(token);
    }
    if !is_prose {
        return plain.push_str(bare.trim_matches('`'));
    }
    fold(bare, plain);
    if is_filler(plain) {
        plain.clear();
    } else if plain.len() > 3 && plain.ends_with('s') && !opens_clause(plain) {
        // A stemmer would also make one word of "deployed" and "deploying".
        plain.truncate(plain.len() - if plain.ends_with("oes") { 2 } else { 1 });
    }
}

#[derive(Default)]
struct Sentences {
    /// Sorted.
    hashes: Vec<u64>,
    size: usize,
}

impl Sentences {
    fn of(text: &str) -> Self {
        let (mut all, mut heading) = (Self::default(), 0);
        let (mut words, mut plain, hasher) = (Vec::new(), String::new(), FixedState::default());
        for line in text.trim_start_matches(BYTE_ORDER_MARK).lines() {
            // What follows a heading is about that. A title is about all, and is one more sentence.
            let is_heading = line.starts_with('#') || line.trim_end().ends_with(':');
            let is_title = all.hashes.is_empty();
            let is_markup =
                |it: &&str| matches!(*it, "-" | "*") || it.bytes().all(|byte| byte == b'#');
            let mut tokens = line.split_whitespace().peekable();
            tokens.next_if(is_markup);
            let (mut is_first, mut has_opener, mut opener_end) = (true, false, None);
            while let Some(token) = tokens.next() {
                simplify(token, is_first, &mut plain);
                has_opener = if is_first { opens_clause(&plain) } else { has_opener };
                words.extend((!plain.is_empty()).then(|| hasher.hash_one(&plain)));
                all.size += plain.len();
                if has_opener && token.ends_with(',') {
                    opener_end.get_or_insert(words.len());
                }
                // The number of a step stays with the step.
                let is_end = token.ends_with(['.', '!', '?', '。']) && words.len() > 1;
                is_first = is_end;
                if (is_end || tokens.peek().is_none()) && !words.is_empty() {
                    // "After the checks, deploy" is "Deploy after the checks".
                    words.rotate_left(opener_end.take().unwrap_or(0));
                    let hash = hasher.hash_one((if is_heading { 0 } else { heading }, &words));
                    heading = if is_heading && !is_title { hash } else { heading };
                    all.hashes.push(hash);
                    words.clear();
                }
            }
        }
        all.hashes.sort_unstable();
        all.hashes.dedup();
        all
    }

    fn is_most_of(&self, other: &Self) -> bool {
        self.size as f32 >= MIN_SHARE * other.size as f32
            && self.hashes.iter().all(|it| other.hashes.binary_search(it).is_ok())
    }
}

impl Search {
    /// `memories` has each with its text. Of two that say the same, the earlier is the original.
    pub fn duplicates(&self, memories: &[(MemPath, String)]) -> Originals {
        let all = Vec::from_iter(memories.iter().map(|(_, text)| Sentences::of(text)));
        let hashes = all.iter().enumerate().map(|(at, it)| it.hashes.iter().map(move |h| (*h, at)));
        let mut places = Vec::from_iter(hashes.flatten());
        places.sort_unstable();
        let having = |hash: &u64| {
            let rest = &places[places.partition_point(|it| it.0 < *hash)..];
            &rest[..rest.iter().take(MAX_COMPARED).take_while(|it| it.0 == *hash).count()]
        };
        let original = |(index, copy): (usize, &Sentences)| {
            let mut rarest = having(copy.hashes.first().filter(|_| copy.size >= MIN_SIZE)?);
            for hash in &copy.hashes {
                if rarest.len() > 1 {
                    rarest = std::cmp::min_by_key(rarest, having(hash), |it| it.len());
                }
            }
            let goes_first = |it: &usize| *it < index || all[*it].hashes.len() > copy.hashes.len();
            let mut others = rarest.iter().map(|it| it.1).filter(goes_first);
            Some((index, others.find(|it| copy.is_most_of(&all[*it]))?))
        };
        all.iter().enumerate().filter_map(original).collect()
    }
}
