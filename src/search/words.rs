//! From plain words to FTS5's query syntax, and from a text to what FTS5 can split.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

const MAX_TERMS: usize = 32;
/// Scripts that put no space between words.
const UNSPACED: &str = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]";
/// What a question is made of. In a small store, BM25 cannot tell that these say nothing.
const FILLERS: &str = "a about an and are as at be by can did do does for from has have how i in is it \
    me my not of on or our s should that the their they this to us was we were what when where which \
    who why will with you your";

/// `text` with each character of an unspaced script as a word. Lines stay where they are.
pub fn spaced(text: &str) -> Cow<'_, str> {
    static CHARACTER: LazyLock<Regex> = LazyLock::new(|| Regex::new(UNSPACED).expect("fixed"));
    if text.is_ascii() { text.into() } else { CHARACTER.replace_all(text, " $0 ") }
}

/// A term for each word. Each is quoted, so nothing in `query` is syntax. With `unfinished`,
/// the last word may be the start of one.
pub fn terms(query: &str, unfinished: bool) -> Vec<String> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"({UNSPACED}+)|[\w--{UNSPACED}]+")).expect("fixed"));
    let mut words = Vec::new();
    for found in WORD.captures_iter(query).take(4 * MAX_TERMS) {
        let characters = Vec::from_iter(found[0].chars().take(4 * MAX_TERMS));
        match found.get(1) {
            // Most words there have two characters.
            Some(_) if characters.len() > 1 => {
                words.extend(characters.windows(2).map(|pair| format!("{} {}", pair[0], pair[1])));
            }
            _ => words.push(String::from_iter(characters).to_lowercase()),
        }
    }
    let start = words.last().filter(|_| unfinished).map(|last| format!("\"{last}\"*"));
    let says_something = |word: &String| !FILLERS.split(' ').any(|filler| filler == word);
    if words.iter().any(says_something) {
        words.retain(says_something);
    }
    words.truncate(MAX_TERMS);
    words.sort();
    words.dedup();
    words.iter().map(|word| format!("\"{word}\"")).chain(start).collect()
}
