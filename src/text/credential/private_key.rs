//! Private keys in PEM, whole or cut short. The first line alone is only a mention of one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// How far below the first line the body starts at the latest. Headers may come between.
const MAX_GAP: usize = 600;
/// A line of a body has 64 characters or more.
const WHOLE_LINE: usize = 60;

/// Whether this run of base64 is random, and not a word, a path, or a sample that trails off.
fn is_body(run: &[u8], after: &[u8]) -> bool {
    let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
    let trails_off = after.starts_with(b"...") || after.starts_with("…".as_bytes());
    run.iter().any(u8::is_ascii_lowercase)
        && match run.len() {
            WHOLE_LINE.. => capitals * 6 >= run.len(),
            _ => capitals * 3 >= run.len() && !trails_off,
        }
}

/// Each key, from its first line to its last. That is the first one too, if it was cut short.
pub fn find(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?i-u)-----(BEGIN|END)[ A-Z0-9_-]{0,100}PRIVATE KEY", "[A-Za-z0-9+/]{20,}"]
            .map(|pattern| Regex::new(pattern).expect("fixed"))
    });
    let [edge, base64] = &*PATTERNS;
    let begins = |edge: &regex::bytes::Match<'_>| edge.as_bytes()[5].eq_ignore_ascii_case(&b'B');
    edge.find_iter(text).filter(begins).filter_map(move |first| {
        let next = edge.find_at(text, first.end());
        let inside = &text[first.end()..next.map_or(text.len(), |next| next.start())];
        let mut runs = base64.find_iter(inside).take_while(|run| run.start() < MAX_GAP);
        let last = next.filter(|next| !begins(next)).unwrap_or(first);
        runs.any(|run| is_body(run.as_bytes(), &inside[run.end()..]))
            .then(|| first.start()..last.end())
    })
}
