//! Which lines of the user's own text are code, where a tag or a conflict marker is only quoted.

use super::line::IGNORE_START;
use crate::store::{Fences, fence};

#[derive(Default)]
pub struct Quoting<'a> {
    fences: Fences<'a>,
    /// The number of the line that opened the code block, and where its fence starts.
    opened: (usize, usize),
    /// Its lines so far have stayed inside a list item, so the end of that item ends it too.
    in_item: bool,
    after_blank: bool,
    in_pre: bool,
}

/// `line` without the marks of the list items that it starts.
fn without_bullets(line: &str) -> &str {
    let rest = line.trim_start_matches(' ');
    let number = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let after = match number.len() < rest.len() {
        true => number.strip_prefix(['.', ')']),
        false => rest.strip_prefix(['-', '*', '+']),
    };
    after
        .filter(|after| after.starts_with([' ', '\t']))
        .map_or(rest, |it| without_bullets(it.trim_start()))
}

impl<'a> Quoting<'a> {
    /// Takes the next line, and says whether it is code.
    pub fn read(&mut self, number: usize, line: &'a str) -> bool {
        let (indent, is_blank) = (line.len() - line.trim_start().len(), line.trim().is_empty());
        let after_blank = std::mem::replace(&mut self.after_blank, is_blank);
        if self.fences.is_open()
            && self.in_item
            && !is_blank
            && indent < self.opened.1
            && !line.starts_with('\t')
        {
            // Without a blank line before it, it is code that its writer did not indent.
            if after_blank || line.trim() == IGNORE_START {
                self.fences = Fences::default();
            }
            self.in_item = false;
        }
        if self.fences.is_open() {
            self.fences.read(line);
            return true;
        } else if self.in_pre || line.trim_start().starts_with("<pre") {
            self.in_pre = !line.contains("</pre>") && line.trim() != IGNORE_START;
            return true;
        } else if line.starts_with("    ") || line.starts_with('\t') {
            // Indented code, or the inside of a list.
            return true;
        }
        let text = without_bullets(line);
        self.fences.read(text);
        (self.opened, self.in_item) =
            ((number, line.len() - text.len()), line.len() - text.len() > indent);
        fence(text).is_some()
    }

    /// The line of a code fence that would hide all that is added to the text.
    pub fn unclosed(&self) -> Option<usize> {
        (self.fences.is_open() && !self.in_item).then_some(self.opened.0)
    }
}
