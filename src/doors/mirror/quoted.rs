//! Which lines of the user's own text are code, where a tag or a conflict marker is only quoted.
//!
//! The Markdown parser gets one line at a time. Given the whole text, it would miss a fence right
//! below an HTML tag, and end one at a list item's first unindented line. An example in there would
//! then be read as the section.

use super::line::IGNORE_START;
use crate::text::fenced_blocks;

/// The backticks or tildes with which `line` opens a code block, also as a list item.
pub fn fence(line: &str) -> Option<&str> {
    let rest = line[fenced_blocks(line).next()?.start..].trim_start();
    let length = rest.find(|c| !rest.starts_with(c)).unwrap_or(rest.len());
    // A fence in a block quote hides no tag, since each of its lines starts with `>`.
    let is_nested = line[..line.len() - rest.len()].contains(['>', '\r']);
    (!is_nested).then_some(&rest[..length])
}

/// Whether `line` is a fence and nothing else, so that it can close a code block.
pub fn is_bare_fence(line: &str) -> bool {
    fence(line.trim()) == Some(line.trim())
}

struct OpenBlock<'a> {
    fence: &'a str,
    line: usize,
    column: usize,
    /// Its lines so far have stayed inside a list item, so the end of that item ends it too.
    in_item: bool,
}

#[derive(Default)]
pub struct Quoting<'a> {
    open: Option<OpenBlock<'a>>,
    after_blank: bool,
    in_pre: bool,
}

impl<'a> Quoting<'a> {
    /// Takes the next line, and says whether it is code.
    pub fn read(&mut self, number: usize, line: &'a str) -> bool {
        let (indent, is_blank) = (line.len() - line.trim_start().len(), line.trim().is_empty());
        let after_blank = std::mem::replace(&mut self.after_blank, is_blank);
        if let Some(open) = &mut self.open
            && open.in_item
            && !is_blank
            && indent < open.column
            && !line.starts_with('\t')
        {
            open.in_item = false;
            // Without a blank line before it, it is code that its writer did not indent.
            if after_blank || line.trim() == IGNORE_START {
                self.open = None;
            }
        }
        if let Some(open) = &self.open {
            if line.trim().starts_with(open.fence) && is_bare_fence(line) {
                self.open = None;
            }
            return true;
        } else if self.in_pre || line.trim_start().starts_with("<pre") {
            self.in_pre = !line.contains("</pre>") && line.trim() != IGNORE_START;
            return true;
        } else if line.starts_with("    ") || line.starts_with('\t') {
            // Indented code, or the inside of a list.
            return true;
        }
        let Some(fence) = fence(line) else { return false };
        let column = line.find(fence).unwrap_or(indent);
        self.open = Some(OpenBlock { fence, line: number, column, in_item: column > indent });
        true
    }

    /// The line of a code fence that would hide all that is added to the text.
    pub fn unclosed(&self) -> Option<usize> {
        self.open.as_ref().filter(|open| !open.in_item).map(|open| open.line)
    }
}
