//! Splitting a text into words, and a query into the terms that it looks for.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::char::is_combining_mark;

use super::fold::fold;

const MAX_TERMS: usize = 32;
/// How much of a query is read.
pub const MAX_QUERY: usize = 4096;
const MAX_STEMMED: usize = 40;
/// A small store has too few files for BM25 to find out that these words are common.
const STOP_WORDS: &str = "a about am an and any are as at be been but by can could did do does for from \
    had has have how i if in into is it its many me much my not of on or our s should so t than that \
    the their them there they this to us was we were what when where which who why will with would \
    you your";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Spaced,
    /// It puts no space between words. So each run of up to this many characters counts as one.
    Unspaced(usize),
}

/// None for a character that is no part of a word.
fn script_of(c: char) -> Option<Script> {
    match c {
        _ if !c.is_alphanumeric() => None,
        ..='\u{dff}' => Some(Script::Spaced),
        // Thai, Lao, Burmese and Khmer spell with letters, so two of them say little.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
            Some(Script::Unspaced(3))
        }
        // Chinese, Japanese and Korean.
        '\u{1100}'..='\u{11ff}'
        | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ffdc}'
        | '\u{20000}'..='\u{3ffff}' => Some(Script::Unspaced(2)),
        _ => Some(Script::Spaced),
    }
}

/// Whether `c` belongs to the character before it. That holds for the rest of a Korean syllable too.
fn is_attached(c: char) -> bool {
    c >= '\u{300}'
        && (is_combining_mark(c) || matches!(c, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}'))
}

/// Whether a text that is cut between these two keeps all of its words.
pub fn is_boundary(before: char, after: char) -> bool {
    let is_joined = before == '_' || after == '_' || is_attached(before) || is_attached(after);
    !is_joined && (script_of(before).is_none() || script_of(before) != script_of(after))
}

/// Calls `visit` with the start, the end and the script of each run of letters and digits.
fn each_run(text: &str, mut visit: impl FnMut(usize, usize, Script)) {
    let mut open = None;
    for (at, c) in text.char_indices().filter(|(_, c)| !is_attached(*c)).chain([(text.len(), ' ')])
    {
        let script = if c.is_ascii() {
            c.is_ascii_alphanumeric().then_some(Script::Spaced)
        } else {
            script_of(c)
        };
        if open.map(|(_, script)| script) != script {
            if let Some((start, script)) = open {
                visit(start, at, script);
            }
            open = script.map(|script| (at, script));
        }
    }
}

/// With `for_query`, an unspaced run gives only its longest words. Two that `_` joins are one more.
fn split<'a>(text: &'a str, for_query: bool, mut visit: impl FnMut(&'a str)) {
    let mut last: Option<(usize, usize)> = None;
    each_run(text, |start, end, script| {
        let run = &text[start..end];
        let Script::Unspaced(longest) = script else {
            visit(run);
            if let Some((first, gap)) = last.replace((start, end))
                && gap + 1 == start
                && text.as_bytes()[gap] == b'_'
            {
                visit(&text[first..end]);
            }
            return;
        };
        let starts = run.char_indices().filter(|(_, c)| !is_attached(*c)).map(|(at, _)| at);
        let bounds = Vec::from_iter(starts.chain([run.len()]));
        let longest = longest.min(bounds.len() - 1);
        for length in if for_query { longest } else { 1 }..=longest {
            bounds.windows(length + 1).for_each(|window| visit(&run[window[0]..window[length]]));
        }
    });
}

/// Calls `visit` with each word as it is spelled.
pub fn each_word<'a>(text: &'a str, visit: impl FnMut(&'a str)) {
    split(text, false, visit);
}

/// What a folded word is indexed under.
pub fn stem(folded: &str) -> String {
    match folded.len() <= MAX_STEMMED && folded.bytes().all(|byte| byte.is_ascii_lowercase()) {
        true => Stemmer::create(Algorithm::English).stem(folded).into_owned(),
        false => folded.to_owned(),
    }
}

pub fn is_stop_word(folded: &str) -> bool {
    STOP_WORDS.split(' ').any(|filler| filler == folded)
}

/// The folded words of `text` without the stop words, unless it has no others.
pub fn key_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    split(text, true, |word| fold(word, words.push_mut(String::new())));
    let says_something = |word: &String| !is_stop_word(word);
    if words.iter().any(says_something) {
        words.retain(says_something);
    }
    words
}

#[derive(PartialEq, Eq)]
pub struct Term {
    pub stem: String,
    /// It stands for every stem that starts so.
    pub is_prefix: bool,
}

impl Term {
    /// Nothing in `query` is syntax. With `unfinished`, the last word may be the start of one.
    pub fn all_of(query: &str, unfinished: bool) -> Vec<Self> {
        let (query, mut terms) = (&query[..query.floor_char_boundary(MAX_QUERY)], Vec::new());
        for word in key_words(query).iter().filter(|word| !word.is_empty()) {
            let term = Self { stem: stem(word), is_prefix: false };
            if terms.len() < MAX_TERMS && !terms.contains(&term) {
                terms.push(term);
            }
        }
        let mut last = String::new();
        split(query, true, |word| fold(word, &mut last));
        if unfinished && !last.is_empty() {
            terms.push(Self { stem: last, is_prefix: true });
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
