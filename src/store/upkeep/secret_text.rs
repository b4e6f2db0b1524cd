//! A text that must leave the store, and what takes its place. Pure.

use regex::bytes::{Captures, NoExpand, Regex, RegexBuilder};

use crate::store::{Error, MemPath, Result};
use crate::text::{BYTE_ORDER_MARK, is_binary};

pub const PLACEHOLDER: &str = "[redacted]";
/// A shorter one would be part of other words, and its loss cannot be undone.
const MIN_CHARS: usize = 6;
const MAX_BYTES: usize = 16 << 10;

pub struct SecretText {
    pattern: Regex,
    lines: Vec<String>,
}

impl SecretText {
    /// As it came from a file or a pipe: the space around it, and how its lines end, do not count.
    pub fn new(text: &str) -> Result<Self> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK).trim();
        let refuse = |why: String| Err(Error::BadSecret(why));
        if text.chars().count() < MIN_CHARS {
            return refuse(format!(
                "it has fewer than {MIN_CHARS} characters; add what is around it"
            ));
        } else if text.len() > MAX_BYTES {
            return refuse(format!("it is over {} KiB; redact it in parts", MAX_BYTES >> 10));
        } else if PLACEHOLDER.repeat(text.len()).contains(text) || text.bytes().all(is_mask) {
            return refuse("it is what a redaction leaves; give the secret itself".into());
        }
        let pattern = Vec::from_iter(text.lines().map(regex::escape)).join(r"\r?\n");
        let built = RegexBuilder::new(&pattern).size_limit(usize::MAX).build();
        let pattern =
            built.map_err(|_| Error::BadSecret("it is too long; redact it in parts".into()))?;
        Ok(Self { pattern, lines: text.lines().map(str::to_owned).collect() })
    }

    /// With either kind of line end.
    pub fn spellings(&self) -> [String; 2] {
        ["\n", "\r\n"].map(|end| self.lines.join(end))
    }

    pub fn is_in(&self, bytes: &[u8]) -> bool {
        self.pattern.is_match(bytes)
    }

    /// Where it ends in `bytes`, the first time.
    pub fn first_end(&self, bytes: &[u8]) -> Option<usize> {
        self.pattern.find(bytes).map(|found| found.end())
    }

    /// The most bytes that it can take.
    pub fn longest(&self) -> usize {
        self.lines.iter().map(|line| line.len() + "\r\n".len()).sum()
    }

    /// A file's bytes without it. What is not text keeps its length, so that its offsets hold.
    pub fn removed_from(&self, bytes: &[u8]) -> Vec<u8> {
        if is_binary(bytes) {
            return self.masked_in(bytes);
        }
        self.replaced(bytes, |bytes| {
            self.pattern.replace_all(bytes, NoExpand(PLACEHOLDER.as_bytes())).into()
        })
    }

    /// With a `_` for each of its bytes but `/`, so that a path or a stored value stays valid.
    pub fn masked_in(&self, bytes: &[u8]) -> Vec<u8> {
        let mask = |found: &Captures<'_>| {
            Vec::from_iter(found[0].iter().map(|byte| if *byte == b'/' { b'/' } else { b'_' }))
        };
        self.replaced(bytes, |bytes| self.pattern.replace_all(bytes, mask).into())
    }

    /// Repeats until it is gone, since a replacement and its neighbours may spell it again.
    fn replaced(&self, bytes: &[u8], replace: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
        let mut bytes = replace(bytes);
        while self.is_in(&bytes) {
            bytes = replace(&bytes);
        }
        bytes
    }

    pub fn mask(&self, text: &mut String) {
        if self.is_in(text.as_bytes()) {
            *text = String::from_utf8_lossy(&self.masked_in(text.as_bytes())).into_owned();
        }
    }

    pub fn masked_path(&self, path: &MemPath) -> MemPath {
        let mut text = path.relative().to_owned();
        self.mask(&mut text);
        MemPath::from_relative(&text).unwrap_or_else(|_| path.clone())
    }
}

fn is_mask(byte: u8) -> bool {
    matches!(byte, b'_' | b'/')
}
