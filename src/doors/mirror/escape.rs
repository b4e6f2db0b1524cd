//! Escaping, so that any text fits in a block and comes back exactly.
//!
//! Only what would read as a tag, a comment of ours or a conflict marker is escaped. An `&` is
//! left alone unless it starts one of these escapes, so that code and HTML stay readable.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Each text, and what stands for it after an `&`.
const ANYWHERE: [(&str, &str); 8] = [
    ("</memory>", "lt;/memory&gt;"),
    ("</memories>", "lt;/memories&gt;"),
    ("<memory ", "lt;memory "),
    ("<memories ", "lt;memories "),
    ("<memories>", "lt;memories>"),
    ("<!-- prettier-ignore-", "lt;!-- prettier-ignore-"),
    ("<!-- memmount keeps", "lt;!-- memmount keeps"),
    ("\r", "#13;"),
];

/// Conflict markers, also as a Markdown formatter leaves them. `=======` alone is a heading.
pub const MARKERS: [(&str, &str); 4] = [
    ("<<<<<<<", "lt;<<<<<<"),
    (">>>>>>>", "gt;>>>>>>"),
    ("> > > > > > >", "gt; > > > > > >"),
    ("|||||||", "#124;||||||"),
];

fn pairs() -> impl Iterator<Item = (&'static str, &'static str)> {
    ANYWHERE.into_iter().chain(MARKERS)
}

fn any_of(texts: impl IntoIterator<Item = &'static str>) -> String {
    Vec::from_iter(texts.into_iter().map(regex::escape)).join("|")
}

/// An escape, behind any number of `amp;`.
fn escape_pattern() -> String {
    format!("&(?:amp;)*(?:{})", any_of(pairs().map(|(_, escape)| escape)))
}

pub fn encode(text: &str) -> Cow<'_, str> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let (anywhere, markers) = (any_of(ANYWHERE.map(|it| it.0)), any_of(MARKERS.map(|it| it.0)));
        Regex::new(&format!("{}|{anywhere}|(?m:^)(?:{markers})", escape_pattern())).expect("fixed")
    });
    PATTERN.replace_all(text, |found: &Captures<'_>| match pairs().find(|it| it.0 == &found[0]) {
        Some((_, escape)) => format!("&{escape}"),
        None => format!("&amp;{}", &found[0][1..]),
    })
}

pub fn decode(text: &str) -> Cow<'_, str> {
    static PATTERN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&escape_pattern()).expect("fixed"));
    PATTERN.replace_all(text, |found: &Captures<'_>| {
        match pairs().find(|it| it.1 == &found[0][1..]) {
            Some((text, _)) => text.to_owned(),
            None => found[0].replacen("&amp;", "&", 1),
        }
    })
}

const ATTRIBUTE: [(&str, &str); 4] =
    [("&", "&amp;"), ("\"", "&quot;"), ("<", "&lt;"), (">", "&gt;")];

pub fn encode_attribute(text: &str) -> String {
    ATTRIBUTE.iter().fold(text.to_owned(), |text, (plain, entity)| text.replace(plain, entity))
}

pub fn decode_attribute(text: &str) -> String {
    ATTRIBUTE.iter().rfold(text.to_owned(), |text, (plain, entity)| text.replace(entity, plain))
}
