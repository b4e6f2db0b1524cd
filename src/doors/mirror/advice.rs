//! Which line to mend when a tag is broken. The parser notices that only at a later line. Pure.

use super::line::{
    EMPTY, Form, HINT, IGNORE_END, IGNORE_START, Line, OPEN, RAW_ENDS, STAMP_START, starts_block,
};
use super::quoted::is_bare_fence;

pub const JOINED: &str = "a tag shares this line; give each tag a line of its own";

/// Why a file cannot be synced.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct Fault {
    pub line: usize,
    pub problem: String,
}

/// Each line with its ending, and its offset.
type Lines<'a> = [(usize, &'a str)];

fn at(index: usize, problem: impl Into<String>) -> Fault {
    Fault { line: index + 1, problem: problem.into() }
}

/// Whether it may stand between the blocks, and means nothing there.
pub fn is_filler(raw: &str) -> bool {
    let line = raw.trim();
    matches!(line, "" | EMPTY) || RAW_ENDS.contains(&line) || is_bare_fence(line)
}

/// Whether a whole tag of ours is on this line, beside something else.
pub fn is_joined(raw: &str, form: Form) -> bool {
    let (line, (section, block)) = (raw.trim(), form.names());
    let tags = [&format!("</{section}>"), &format!("</{block}>"), OPEN, IGNORE_START, IGNORE_END];
    let goes_on = line.split_once('>').is_some_and(|(_, rest)| !rest.is_empty());
    tags.iter().any(|tag| line.contains(tag) && line != *tag)
        || line.contains(STAMP_START)
        || (starts_block(line, form) && (goes_on || !line.starts_with('<')))
}

/// Whether it was meant as a tag of the section or of a memory.
fn resembles_tag(raw: &str) -> bool {
    let (line, is_edge) = (raw.trim().to_lowercase(), |c| matches!(c, '<' | '>' | '/'));
    let is_named = line.trim_start_matches(|c| is_edge(c) || c == ' ').starts_with("mem");
    raw.contains(HINT) || (is_named && (line.starts_with(is_edge) || line.ends_with('>')))
}

/// For an end tag on the last of `lines`, which is outside any section.
pub fn stray_tag(lines: &Lines<'_>) -> Fault {
    let last = lines.len() - 1;
    let read = |index: usize| Line::read(lines[index].1, Form::Current);
    // Up through what is left of the section, to the line that should have opened it.
    let (mut top, mut is_section, mut in_block) = (last, false, read(last) == Line::EndBlock);
    let mut above = None;
    for index in (0..last).rev() {
        match read(index) {
            Line::Block(_) | Line::Omitted(..) | Line::Unlisted(_) | Line::Stamp(_) => {
                (top, is_section, in_block) = (index, true, false);
            }
            Line::EndBlock => in_block = true,
            Line::Text if lines[index].1.trim() == EMPTY => top = index,
            Line::Text if in_block && !lines[index].1.contains(HINT) => {}
            Line::Text if is_filler(lines[index].1) => {}
            _ => {
                above = Some(index);
                break;
            }
        }
    }
    match above.map(|index| (index, read(index), lines[index].1)) {
        _ if !is_section => at(last, "a tag outside the section; move it in, or quote it as code"),
        Some((index, Line::Close, _)) => at(
            index,
            format!(
                "the section ends here, but goes on to line {}; keep the last end tag only, below all memories",
                last + 1
            ),
        ),
        Some((index, Line::Open(_), _)) => {
            at(index, "this tag reads as code; remove its indentation, or close the code above it")
        }
        Some((index, _, raw)) if is_joined(raw, Form::Current) => at(index, JOINED),
        Some((index, _, raw)) if resembles_tag(raw) || raw.contains("hint=") => {
            at(index, format!("the section's start tag is broken; make this line {OPEN}"))
        }
        _ => at(top, format!("the section has no start tag; add a line {OPEN} above this one")),
    }
}

/// For a section that opens at the index `start`, and is whole up to `stop`, which may be the end.
pub fn broken_section(lines: &Lines<'_>, start: usize, stop: usize, form: Form) -> Fault {
    let (section, block) = form.names();
    let read = |index: usize| Line::read(lines[index].1, form);
    let raw = lines.get(stop).map_or("", |(_, raw)| raw);
    let ends_later = (stop..lines.len()).any(|index| read(index) == Line::Close);
    let stamp = (start..stop).rfind(|index| matches!(read(*index), Line::Stamp(_)));
    if is_joined(raw, form) {
        at(stop, JOINED)
    } else if !ends_later && resembles_tag(raw) {
        at(stop, format!("the section's end tag is broken; make this line </{section}>"))
    } else if let Some(stamp) = stamp.filter(|_| !ends_later) {
        at(stamp, format!("the section never ends; add a line </{section}> below this one"))
    } else if stop == lines.len() {
        at(start, format!("this section never ends; add </{section}>"))
    } else if resembles_tag(raw) {
        at(stop, format!("this tag is broken; write it as <{block} path=\"/memories/NAME\">"))
    } else {
        let problem = format!(
            "text outside any memory; put it between a line <{block} path=\"/memories/NAME\"> \
             and a line </{block}>, or outside the section"
        );
        at(stop, problem)
    }
}

/// For a memory that opens at the index `start`, and has not ended before `stop`.
pub fn unended_block(lines: &Lines<'_>, start: usize, stop: usize, form: Form) -> Fault {
    let end = format!("</{}>", form.names().1);
    let last = (start + 1..stop).rfind(|index| !lines[*index].1.trim().is_empty());
    if let Some(index) = (start + 1..stop).rfind(|index| lines[*index].1.contains(&end)) {
        at(index, JOINED)
    } else if let Some(index) = last.filter(|index| resembles_tag(lines[*index].1)) {
        at(index, format!("this memory's end tag is broken; make this line {end}"))
    } else if stop < lines.len() {
        at(start, format!("this memory never ends; add a line {end} before line {}", stop + 1))
    } else {
        at(start, format!("this memory never ends; add a line {end}"))
    }
}
