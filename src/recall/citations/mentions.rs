//! The words of a text that may be a path or a name from the code. Pure.
//!
//! This errs on the side of more, since only what the project really has gets cited.

use std::ops::Range;

use super::Kind;
use crate::store::fingerprint;

/// A text with more is a listing, and only its start is looked at.
const MAX_MENTIONS: usize = 500;
const MAX_PATH_BYTES: usize = 300;
const MAX_SPACES_IN_PATH: usize = 4;
const MIN_NAME_BYTES: usize = 3;

pub struct Mention {
    pub kind: Kind,
    /// Where it may start in the text, the earliest first. A path may hold spaces and brackets, and
    /// Chinese has no space before one.
    pub starts: Vec<usize>,
    pub end: usize,
    /// From 1.
    pub line: usize,
    /// A fingerprint of its line's prose, which stays when a path or a name in it is corrected.
    pub wording: u64,
}

impl Mention {
    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.iter().map(|start| *start..self.end)
    }
}

pub fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_in_path(c: char) -> bool {
    is_in_name(c) || "./-+".contains(c)
}

/// The longest stretches of `line` whose characters all pass `belongs`, each with its start.
pub fn runs(line: &str, belongs: fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let runs = line.split(move |c| !belongs(c)).filter(|run| !run.is_empty());
    runs.map(move |run| (run.as_ptr().addr() - line.as_ptr().addr(), run))
}

/// `snake_case`, which no ordinary word is.
pub fn has_underscore(name: &str) -> bool {
    name.trim_matches('_').contains('_')
}

fn is_camel_case(name: &str) -> bool {
    name.bytes().skip(1).any(|it| it.is_ascii_uppercase())
        && name.bytes().any(|it| it.is_ascii_lowercase())
}

/// Such as `a/b` or `main.rs`, but not `1.5` or `e.g`.
fn looks_like_path(run: &str) -> bool {
    let has_letter = |part: &str| part.contains(|c: char| c.is_ascii_alphabetic());
    let has_extension = run.rsplit_once('.').is_some_and(|(_, last)| has_letter(last));
    has_letter(run) && (run.contains('/') || (has_extension && !matches!(run, "e.g" | "i.e")))
}

fn wording(line: &str) -> u64 {
    let is_code = |run: &str| looks_like_path(run) || has_underscore(run) || is_camel_case(run);
    let (mut prose, mut end) = (String::new(), 0);
    for (start, run) in runs(line, is_in_path).filter(|(_, run)| is_code(run.trim_end_matches('.')))
    {
        prose += &line[end..start];
        end = start + run.len();
    }
    fingerprint(0, &(prose + &line[end..]).trim())
}

/// Where a path that ends at `end` may start.
fn path_starts(line: &str, end: usize) -> Vec<usize> {
    let (mut starts, mut spaces) = (Vec::new(), 0);
    for (at, c) in line[..end].char_indices().rev() {
        spaces += usize::from(c.is_whitespace());
        if c == '`' || spaces > MAX_SPACES_IN_PATH || end - at > MAX_PATH_BYTES {
            break;
        } else if !c.is_whitespace() && !line[..at].ends_with(is_in_path) {
            starts.push(at);
        }
    }
    starts.reverse();
    starts
}

/// Whether backticks hold only the name at `span`, with its owners, as in `app.run()`.
fn is_quoted_alone(line: &str, span: &Range<usize>) -> bool {
    let is_part = |c| is_in_name(c) || ".:()@".contains(c);
    line[..span.start].trim_end_matches(is_part).ends_with('`')
        && line[span.end..].trim_start_matches(is_part).starts_with('`')
}

/// The kind, the starts and the end of each mention in a line. Its paths come first.
fn in_line(line: &str) -> impl Iterator<Item = (Kind, Vec<usize>, usize)> {
    let paths = runs(line, is_in_path).filter_map(move |(start, run)| {
        let run = run.trim_end_matches('.');
        let is_path = looks_like_path(run) || is_quoted_alone(line, &(start..start + run.len()));
        let end = start + run.trim_end_matches('/').len();
        (is_path && end > start).then(|| (Kind::Path, path_starts(line, end), end))
    });
    let names = runs(line, is_in_name).filter_map(move |(start, name)| {
        let span = start..start + name.len();
        let (before, after) = (&line[..span.start], &line[span.end..]);
        let is_name = name.len() >= MIN_NAME_BYTES
            && !name.starts_with(|c: char| c.is_ascii_digit())
            && !(before.ends_with('/') || after.starts_with('/'))
            && (has_underscore(name)
                || is_camel_case(name)
                || after.starts_with("()")
                || is_quoted_alone(line, &span));
        is_name.then(|| (Kind::Name, vec![span.start], span.end))
    });
    paths.chain(names)
}

pub fn has_mentions(text: &str) -> bool {
    text.lines().any(|line| in_line(line).next().is_some())
}

pub fn mentions(text: &str) -> Vec<Mention> {
    let (mut found, mut offset) = (Vec::new(), 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let mut known_wording = None;
        for (kind, starts, end) in in_line(line).take(MAX_MENTIONS - found.len()) {
            found.push(Mention {
                kind,
                starts: starts.into_iter().map(|start| offset + start).collect(),
                end: offset + end,
                line: index + 1,
                wording: *known_wording.get_or_insert_with(|| wording(line)),
            });
        }
        offset += line.len();
    }
    found
}
