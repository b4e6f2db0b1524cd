//! Adding and removing whole lines.

use std::ops::Range;

/// Adds `block` at the end, after an empty line.
pub fn append_block(text: &mut String, block: &str) {
    if !text.is_empty() {
        text.push('\n');
    }
    text.push_str(block);
}

/// Removes the lines that `span` touches, and an empty line before them.
pub fn remove_block(text: &mut String, span: Range<usize>) {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |found| found + 1);
    let mut start = line_start(span.start);
    if start > 0 && text[line_start(start - 1)..start].trim().is_empty() {
        start = line_start(start - 1);
    }
    let end = text[span.end..].find('\n').map_or(text.len(), |found| span.end + found + 1);
    text.replace_range(start..end, "");
}

/// The last line that is `line`, apart from white space at its end.
pub fn find(text: &str, line: &str) -> Option<Range<usize>> {
    let is_whole_line = |at: &usize| {
        (*at == 0 || text[..*at].ends_with('\n'))
            && text[*at..].lines().next().is_some_and(|found| found.trim_end() == line)
    };
    let start = text.rmatch_indices(line).map(|(at, _)| at).find(is_whole_line)?;
    Some(start..start + line.len())
}
