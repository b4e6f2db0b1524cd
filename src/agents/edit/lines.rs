//! Finding and splicing lines, with either line ending.

use std::ops::Range;

pub fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Inserts text that has LF endings, with the endings of `text`.
pub fn insert(text: &mut String, at: usize, new: &str) {
    text.insert_str(at, &new.replace('\n', newline(text)));
}

pub fn start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |found| found + 1)
}

/// Where the line around `at` ends, before its ending.
pub fn end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |found| without_ending(&text[..=at + found]).len())
}

/// Where the next line starts.
pub fn next(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |found| at + found + 1)
}

pub fn without_ending(text: &str) -> &str {
    text.strip_suffix('\n').map_or(text, |rest| rest.strip_suffix('\r').unwrap_or(rest))
}

pub fn indent(text: &str, at: usize) -> &str {
    let line = &text[start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The lines that `span` touches.
pub fn around(text: &str, span: &Range<usize>) -> Range<usize> {
    start(text, span.start)..next(text, span.end)
}

/// Inserts whole lines at the start of a line, set off from what is before by an empty one.
pub fn insert_block(text: &mut String, at: usize, block: &str) {
    // With an LF after it, a last CR would pass for half of the ending that we add.
    if text[..at].ends_with('\r') {
        text.insert_str(at, "\r\n");
        return insert_block(text, at + 2, block);
    }
    let ending = if at > 0 && !text[..at].ends_with('\n') { "\n" } else { "" };
    insert(text, at, &format!("{ending}{}{block}", if at > 0 { "\n" } else { "" }));
}

/// The lines that `span` touches, with the empty line that sets them off.
pub fn block(text: &str, span: &Range<usize>) -> Range<usize> {
    let lines = around(text, span);
    let before = without_ending(&text[..lines.start]);
    if before.is_empty() || before.ends_with('\n') { before.len()..lines.end } else { lines }
}

/// Removes ranges that do not overlap.
pub fn remove(text: &mut String, mut ranges: Vec<Range<usize>>) {
    ranges.sort_by_key(|range| range.start);
    ranges.into_iter().rev().for_each(|range| text.replace_range(range, ""));
}
