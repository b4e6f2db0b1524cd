//! Arabic and Hebrew attach the article, conjunctions and prepositions to the next word.
//!
//! Only a dictionary could tell those from a word's own first letters, so every reading is kept.

use super::is_attached;

const MAX_PREFIX: usize = 5;

struct Prefixes {
    conjunctions: &'static [&'static str],
    prepositions: &'static [&'static str],
    /// Also as they are written after a preposition.
    articles: &'static [&'static str],
}

const ARABIC: Prefixes = Prefixes {
    conjunctions: &["", "و", "ف"],
    prepositions: &["", "ب", "ك", "ل"],
    articles: &["ال", "بال", "كال", "لل"],
};
const HEBREW: Prefixes = Prefixes {
    conjunctions: &["", "ו", "ש", "וש", "כש", "וכש"],
    prepositions: &["", "ב", "כ", "ל", "מ"],
    articles: &["ה", "מה"],
};

impl Prefixes {
    /// Whether `start` can be a prefix of a word of `letters` letters. An article is the surer sign.
    fn allow(&self, start: &str, letters: usize) -> bool {
        self.conjunctions.iter().filter_map(|it| start.strip_prefix(it)).any(|rest| {
            letters >= 3 && self.prepositions.contains(&rest)
                || letters >= 2 && self.articles.contains(&rest)
        })
    }
}

/// What is left of `word` without each prefix that it may have. None if it has none.
pub fn readings(word: &str) -> Option<Vec<&str>> {
    let prefixes = match word.chars().next()? {
        '\u{5d0}'..='\u{5ea}' => HEBREW,
        '\u{621}'..='\u{64a}' => ARABIC,
        _ => return None,
    };
    let letters = || word.char_indices().filter(|(_, c)| !is_attached(*c) && *c != 'ـ');
    let (mut start, mut left, mut readings) = (String::new(), letters().count(), Vec::new());
    for (at, letter) in letters().take(MAX_PREFIX + 1) {
        if at > 0 && prefixes.allow(&start, left) {
            readings.push(&word[at..]);
        }
        start.push(letter);
        left -= 1;
    }
    Some(readings).filter(|it| !it.is_empty())
}
