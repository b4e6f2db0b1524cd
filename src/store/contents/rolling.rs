//! Going through the versions of a text, at the cost of what each one changes.

use super::Contents;
use crate::store::{Content, Result};
use crate::text::{line_start, newlines, next_line_start};

/// Whole lines of the version that was left, and those that the version now reached has in their
/// place. The rest is the same in both, and so may some of these be.
pub struct LineChange {
    /// How many lines come before them.
    pub first_line: usize,
    pub left: Vec<u8>,
    pub reached: Vec<u8>,
}

/// One version after the other, in either direction. It starts empty.
#[derive(Default)]
pub struct RollingText {
    content: Option<Content>,
    bytes: Vec<u8>,
    newlines: usize,
}

impl RollingText {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// None is an empty text. After a failure it is still at the version before.
    pub fn go_to(&mut self, contents: &Contents, next: Option<Content>) -> Result<LineChange> {
        let (size, next_size) = (self.bytes.len(), next.map_or(0, |it| it.size as usize));
        let (mut start, mut rest) = (0, 0);
        if let Some((this, next)) = self.content.zip(next) {
            start = contents.start_in_shared_parts(this, next)? as usize;
            rest = contents.end_in_shared_parts(this, next)? as usize;
        }
        // The text repeats itself. As in a diff, the change is then as late as it can be.
        if start + rest > size.min(next_size) {
            rest = 0;
        }
        let range = start as u64..(next_size - rest) as u64;
        let between =
            next.map(|it| contents.read_range(it, range)).transpose()?.unwrap_or_default();
        let lines = line_start(&self.bytes, start)..next_line_start(&self.bytes, size - rest);
        let new = [&self.bytes[lines.start..start], &between, &self.bytes[size - rest..lines.end]]
            .concat();
        // Counted from the nearer end.
        let first_line = match lines.start < size / 2 {
            true => newlines(&self.bytes[..lines.start]),
            false => self.newlines - newlines(&self.bytes[lines.start..]),
        };
        let old = self.bytes[lines.clone()].to_vec();
        self.bytes.splice(lines, new.iter().copied());
        (self.content, self.newlines) = (next, self.newlines - newlines(&old) + newlines(&new));
        Ok(LineChange { first_line, left: old, reached: new })
    }
}
