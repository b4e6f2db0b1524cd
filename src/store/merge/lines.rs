//! Texts as lines, and the edits between two of them. Pure.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// Past this the diff gets coarser instead of holding up other writers.
const DIFF_TIME: Duration = Duration::from_millis(500);

pub type Line<'a> = &'a [u8];

/// Some lines of the base, and what one side has in their place.
#[derive(PartialEq)]
pub struct Edit<'a> {
    pub old: Range<usize>,
    pub new: &'a [&'a [u8]],
}

impl Edit<'_> {
    /// Line by line where that is possible, so that a conflict costs as little as it can.
    pub fn split(&self) -> Vec<Self> {
        if self.old.len() != self.new.len() {
            return vec![Self { old: self.old.clone(), new: self.new }];
        }
        let pairs = self.old.clone().zip(self.new.chunks(1));
        pairs.map(|(line, new)| Self { old: line..line + 1, new }).collect()
    }

    /// Edits that only touch do not overlap, so both sides can add lines at one place.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.old.start < other.old.end && other.old.start < self.old.end
    }
}

/// Lines without their `\n`, so that adding after an unfinished last line does not change it.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    let body = text.strip_suffix(b"\n").unwrap_or(text);
    let lines = body.split(|byte| *byte == b'\n');
    if text.is_empty() { Vec::new() } else { lines.collect() }
}

/// A copy with LF, if all of its lines end in CRLF.
pub fn without_crlf(text: &[u8]) -> Cow<'_, [u8]> {
    let lines = || text.split_inclusive(|byte| *byte == b'\n');
    let is_crlf = |line: &[u8]| line.ends_with(b"\r\n") || !line.ends_with(b"\n");
    if !text.contains(&b'\n') || !lines().all(is_crlf) {
        return text.into();
    }
    let parts =
        lines().flat_map(|line| line.strip_suffix(b"\r\n").map_or([line, b""], |it| [it, b"\n"]));
    Vec::from_iter(parts).concat().into()
}

pub fn has_mixed_ends(text: &[u8]) -> bool {
    memchr::memmem::find(text, b"\r\n").is_some() && matches!(without_crlf(text), Cow::Borrowed(_))
}

pub fn with_crlf(text: &[u8]) -> Vec<u8> {
    let lines = text.split(|byte| *byte == b'\n');
    Vec::from_iter(lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))).join(&b"\r\n"[..])
}

/// Whether a line says something by itself. A blank line, a rule or a closing brace does not.
pub fn has_words(line: &[u8]) -> bool {
    line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// The lines of a text that say something.
pub fn worded_lines(text: &[u8]) -> HashSet<&[u8]> {
    text.split(|byte| *byte == b'\n').filter(|line| has_words(line)).collect()
}

pub fn words(line: Line<'_>) -> HashSet<&[u8]> {
    let words = line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect()
}

/// How many lines only one of the texts has. An edit most likely started from the nearest version.
pub fn line_distance(one: &[u8], other: &[u8]) -> usize {
    let mut surplus: HashMap<Line<'_>, isize> = HashMap::new();
    for (text, sign) in [(one, 1), (other, -1)] {
        for line in lines(text) {
            *surplus.entry(line.trim_ascii_end()).or_default() += sign;
        }
    }
    surplus.values().map(|count| count.unsigned_abs()).sum()
}

/// Each run of changed lines.
pub fn hunks<'a>(base: &[Line<'a>], side: &'a [Line<'a>]) -> Vec<Edit<'a>> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let ops = capture_diff_slices_deadline(Algorithm::Myers, base, side, deadline).into_iter();
    let changes = ops.map(|op| op.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
    changes.map(|(_, old, new)| Edit { old, new: &side[new] }).collect()
}

pub fn edits<'a>(base: &[Line<'a>], side: &'a [Line<'a>]) -> Vec<Edit<'a>> {
    hunks(base, side).iter().flat_map(Edit::split).collect()
}

/// For each line of `side`, where it is in `base`, unless it is new.
pub fn kept_lines(base: &[&[u8]], side: &[&[u8]]) -> Vec<Option<usize>> {
    let (mut places, mut done) = (Vec::with_capacity(side.len()), 0);
    for edit in edits(base, side) {
        places.extend((done..edit.old.start).map(Some).chain(edit.new.iter().map(|_| None)));
        done = edit.old.end;
    }
    places.extend((done..base.len()).map(Some));
    places
}

/// The lines of `base` that stay, with each addition before the line that it names. Those are in order.
pub fn splice<'a>(
    base: &[&'a [u8]],
    stays: Vec<bool>,
    additions: impl Iterator<Item = (usize, Vec<&'a [u8]>)>,
) -> Vec<&'a [u8]> {
    let (mut spliced, mut additions) = (Vec::new(), additions.peekable());
    let kept = base.iter().zip(stays).map(|(line, stays)| stays.then_some(*line));
    for (position, line) in kept.chain([None]).enumerate() {
        while let Some((_, lines)) = additions.next_if(|(at, _)| *at == position) {
            spliced.extend(lines);
        }
        spliced.extend(line);
    }
    spliced
}

/// Joins merged lines. The final newline is merged too.
pub fn join(mut merged: Vec<&[u8]>, [base, theirs, ours]: [&[u8]; 3]) -> Vec<u8> {
    let finished = |text: &[u8]| text.last().is_none_or(|byte| *byte == b'\n');
    let decides = if finished(theirs) == finished(base) { ours } else { theirs };
    if finished(decides) && !merged.is_empty() {
        merged.push(b"");
    }
    merged.join(&b'\n')
}
