//! What the commands do to a file's text. Lines end at `\n`, and a file keeps its CRLFs.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use super::Refusal;
use super::request::Target;
use crate::store::{self, Bytes, Content};
use crate::text::{newlines, next_line_start};

pub const MAX_FILE: usize = 16 << 20;
const BLOCK: usize = 4 << 10;

pub fn check_size(target: &Target<'_>, size: usize) -> Result<(), Refusal> {
    if size <= MAX_FILE {
        return Ok(());
    }
    let message = format!(
        "Error: The memory tool handles files of up to {} MiB, and {target} would exceed that. \
         Use several smaller files",
        MAX_FILE >> 20
    );
    Err(Refusal::new("too large", message))
}

/// Loads a file through `read`, and hands its text to `work`.
pub fn with_text<T>(
    target: &Target<'_>,
    content: Content,
    read: impl FnOnce(Content) -> store::Result<Bytes>,
    work: impl FnOnce(&str) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    check_size(target, content.size as usize)?;
    let bytes = read(content).map_err(|error| {
        Refusal::new(error.kind(), format!("Error: Cannot read {target}: {error}"))
    })?;
    work(str::from_utf8(&bytes).map_err(|_| {
        let message =
            format!("Error: The file {target} is not UTF-8 text, so it cannot be viewed or edited");
        Refusal::new("not text", message)
    })?)
}

/// The lines at these indexes, each after a newline and its number.
pub fn push_numbered(out: &mut String, text: &str, range: Range<usize>, stop_after: usize) {
    let lines = text[line_offset(text, range.start)..].split('\n');
    for (index, line) in range.zip(lines) {
        _ = write!(out, "\n{:6}\t{line}", index + 1);
        if out.len() > stop_after {
            break;
        }
    }
}

/// Where the line with this index starts, or else the text's end.
fn line_offset(text: &str, index: usize) -> usize {
    let (mut offset, mut left) = (0, index);
    // Counting a block is much faster than visiting its lines.
    for count in text.as_bytes().chunks_exact(BLOCK).map(newlines) {
        if count >= left {
            break;
        }
        (offset, left) = (offset + BLOCK, left - count);
    }
    (0..left).fold(offset, |offset, _| next_line_start(text.as_bytes(), offset))
}

/// `addition` with the line ends that `text` has at `offset`, or else on its last finished line.
fn styled(addition: &str, text: &str, offset: usize) -> String {
    let end = text[offset..].find('\n').map(|end| offset + end).or_else(|| text.rfind('\n'));
    match end.is_some_and(|end| text[..end].ends_with('\r')) {
        true => addition.replace("\r\n", "\n").replace('\n', "\r\n"),
        false => addition.to_owned(),
    }
}

/// Replaces the one `old`, and returns the new text with the index of the match's first line.
/// Models write `\n` for every line end, so that matches a CRLF too, unless `old` spells one out.
pub fn replace(
    target: &Target<'_>,
    text: &str,
    old: &str,
    new: &str,
) -> Result<(String, usize), Refusal> {
    let is_loose = text.contains("\r\n") && !old.contains('\r');
    let plain = if is_loose { Cow::from(text.replace("\r\n", "\n")) } else { text.into() };
    let found = find_once(target, &plain, old)?;
    let in_text = |offset: usize| {
        let ends = text.match_indices("\r\n").enumerate();
        offset + ends.take_while(|(earlier, (at, _))| is_loose && at - earlier < offset).count()
    };
    let (start, end) = (in_text(found), in_text(found + old.len()));
    let new = if is_loose { styled(new, text, start) } else { new.to_owned() };
    Ok(([&text[..start], &new, &text[end..]].concat(), newlines(&text[..start])))
}

fn find_once(target: &Target<'_>, text: &str, old: &str) -> Result<usize, Refusal> {
    let Some(first_char) = old.chars().next() else {
        return Err(Refusal::bad_request(
            "Error: `old_str` must not be empty. Use `insert` to add text",
        ));
    };
    let Some(start) = text.find(old) else {
        let message = format!(
            "No replacement was performed, old_str `{old}` did not appear verbatim in {target}."
        );
        return Err(Refusal::new("no match", message));
    };
    if text[start + first_char.len_utf8()..].contains(old) {
        let message = format!(
            "No replacement was performed. Multiple occurrences of old_str `{old}` in lines: {}. \
             Please ensure it is unique",
            matching_lines(text, old)
        );
        return Err(Refusal::new("several matches", message));
    }
    Ok(start)
}

fn matching_lines(text: &str, old: &str) -> String {
    // Each match costs the length of `old`, and other writers are waiting.
    let most = (4 * MAX_FILE / old.len()).min(2000);
    let (mut lines, mut rest, mut line) = (Vec::new(), text, 1);
    while let Some(start) = rest.find(old) {
        if lines.len() == most {
            lines.push("...".to_owned());
            break;
        }
        line += newlines(&rest[..start]);
        lines.push(line.to_string());
        rest = rest[start..].split_once('\n').map_or("", |(_, next)| next);
        line += 1;
    }
    lines.join(", ")
}

pub fn insert(text: &str, line: i64, addition: &str) -> Result<String, Refusal> {
    let finished = text.is_empty() || text.ends_with('\n');
    let lines = newlines(text) + usize::from(!finished);
    // `view` numbers the empty line after a final newline, and models take it at its word.
    let last = lines + usize::from(finished);
    let Some(line) = usize::try_from(line).ok().filter(|line| *line <= last) else {
        return Err(Refusal::bad_request(format!(
            "Error: Invalid `insert_line` parameter: {line}. \
             It should be within the range of lines of the file: [0, {lines}]"
        )));
    };
    let addition = addition.strip_suffix('\n').unwrap_or(addition);
    if line == lines && !finished {
        return Ok([text, &styled(&format!("\n{addition}"), text, text.len())].concat());
    }
    let at = line_offset(text, line);
    Ok([&text[..at], &styled(&format!("{addition}\n"), text, at), &text[at..]].concat())
}
