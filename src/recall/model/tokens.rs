//! From a text to the numbers that the model reads, by the rules of uncased BERT.
//!
//! The light tokenizer crates neither split Chinese nor give up a whole word that they cannot spell,
//! so their vectors differ from those that the model was trained for.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

const MAX_TOKENS: usize = 256;
const MAX_WORD_CHARS: usize = 100;
const UNKNOWN: i32 = 100;
const START: i32 = 101;
const END: i32 = 102;

/// The part of `tokenizer.json` that is not fixed.
#[derive(Deserialize)]
pub struct Vocabulary {
    model: Pieces,
}

#[derive(Deserialize)]
struct Pieces {
    vocab: HashMap<Box<str>, i32>,
}

impl Vocabulary {
    pub fn encode(&self, text: &str) -> Vec<i32> {
        static DROPPED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"[\p{Mn}\p{Cc}\p{Cf}\p{Co}\u{fffd}--\t\n\r]").expect("fixed")
        });
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            let single = r"\p{P}[:punct:]\u{3400}-\u{4dbf}\u{4e00}-\u{9fff}\u{f900}-\u{faff}\u{20000}-\u{2fa1f}";
            Regex::new(&format!(r"[{single}]|[^\s{single}]+")).expect("fixed")
        });
        let plain = String::from_iter(text.nfd().flat_map(char::to_lowercase));
        let plain = DROPPED.replace_all(&plain, "");
        let words = WORD.find_iter(&plain).map(|word| self.spell(word.as_str()));
        let tokens = words.flat_map(|pieces| pieces.unwrap_or(vec![UNKNOWN])).take(MAX_TOKENS - 2);
        [START].into_iter().chain(tokens).chain([END]).collect()
    }

    /// The longest pieces that make up `word`, if there are any.
    pub fn spell(&self, word: &str) -> Option<Vec<i32>> {
        let (mut pieces, mut rest) = (Vec::new(), word);
        if word.chars().count() > MAX_WORD_CHARS {
            return None;
        }
        while !rest.is_empty() {
            let mut piece = format!("{}{rest}", if pieces.is_empty() { "" } else { "##" });
            let mut length = rest.len();
            while !self.model.vocab.contains_key(&*piece) {
                length = Some(length - piece.pop()?.len_utf8()).filter(|length| *length > 0)?;
            }
            pieces.push(self.model.vocab[&*piece]);
            rest = &rest[length..];
        }
        Some(pieces)
    }
}
