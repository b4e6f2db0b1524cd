//! Writing the section, and putting it into the user's text. Pure.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use super::escape::{encode, encode_attribute};
use super::line::{CLOSE, EMPTY, IGNORE_END, IGNORE_START, OPEN, Omission, RAW_ENDS, STAMP_START};
use super::parse::Section;
use super::quoted::fence;
use crate::store::{BlobId, MemPath};
use crate::text::BYTE_ORDER_MARK;

const FRONT_MATTER: &str = "---\napplyTo: '**'\n---\n\n";
/// What a budget must leave for the line that closes a code block.
pub const CLOSER_ROOM: usize = 24;
const STAMP_DIGITS: usize = 12;

/// A memory's lines, and the blank line after them.
pub fn item(path: &MemPath, text: Result<&str, Omission>) -> String {
    let path = encode_attribute(&path.to_string());
    match text {
        Ok(text) => format!("<memory path=\"{path}\">\n{}\n</memory>\n\n", encode(text)),
        Err(Omission::Budget) => format!("<memory path=\"{path}\" omitted=\"budget\"/>\n\n"),
        Err(Omission::Pending) => {
            format!("<memory path=\"{path}\" omitted=\"unreviewed\"/>\n\n")
        }
        Err(Omission::Credential) => {
            format!("<memory path=\"{path}\" omitted=\"credential\"/>\n\n")
        }
    }
}

/// Each memory's text, or why it is listed by path only.
pub type Items<'a> = BTreeMap<&'a MemPath, Result<&'a str, Omission>>;

impl Section {
    pub fn items(&self) -> Items<'_> {
        let omitted = self.omitted.iter().map(|(path, why)| (path, Err(*why)));
        omitted.chain(self.blocks.iter().map(|(path, block)| (path, Ok(&*block.text)))).collect()
    }

    /// Whether it is as some memmount wrote it, with no edit since.
    pub fn is_unedited(&self) -> bool {
        self.stamp == Some(Body::of(&self.items(), self.unlisted).stamp())
    }
}

/// The lines between the opening tag and the stamp.
pub struct Body(String);

impl Body {
    /// `items` are sorted by path, and `unlisted` more memories are not even listed.
    pub fn new(items: String, unlisted: usize) -> Self {
        let mut text = items;
        if unlisted > 0 {
            _ = writeln!(text, "<omitted count=\"{unlisted}\"/>");
        } else if text.pop().is_none() {
            _ = writeln!(text, "{EMPTY}");
        }
        if let Some(closer) = closer(&text) {
            _ = writeln!(text, "{closer}");
        }
        Self(text)
    }

    pub fn of(items: &Items<'_>, unlisted: usize) -> Self {
        Self::new(items.iter().map(|(path, text)| item(path, *text)).collect(), unlisted)
    }

    /// The same memories give the same stamp on every machine.
    pub fn stamp(&self) -> String {
        BlobId::of(self.0.as_bytes()).to_string()[..STAMP_DIGITS].to_owned()
    }

    pub fn section(&self, stamp: &str) -> String {
        // Without the blank line, Prettier takes the last comment for part of the tag's block.
        format!("{IGNORE_START}\n{OPEN}\n{}{}\n{CLOSE}\n\n{IGNORE_END}", self.0, stamp_line(stamp))
    }
}

/// The line that ends a code block which `items` leave open as Markdown. Left open, the block would
/// swallow the `prettier-ignore-end` comment and the user's text after it.
fn closer(items: &str) -> Option<String> {
    let text = format!("{OPEN}\n{items}{CLOSE}\n\n{IGNORE_END}");
    let (_, last) = pulldown_cmark::Parser::new(&text).into_offset_iter().last()?;
    let opener = text[last].lines().next()?.trim_start().to_lowercase();
    let raw = RAW_ENDS.into_iter().find(|end| opener.starts_with(&end.replace(['/', '>'], "")));
    raw.or(fence(&opener)).filter(|closer| closer.len() < CLOSER_ROOM).map(str::to_owned)
}

pub fn stamp_line(stamp: &str) -> String {
    format!("{STAMP_START} this section in sync; edits are saved as memories. base:{stamp} -->")
}

/// A mirror file as it is now.
pub struct Page<'a> {
    pub text: &'a str,
    pub section: Option<Range<usize>>,
    pub wants_front_matter: bool,
}

impl Page<'_> {
    /// The line ending of the section, or else of the file.
    pub fn newline(&self) -> &'static str {
        let from = self.section.as_ref().map_or(0, |section| section.start);
        let line = self.text[from..].split_inclusive('\n').next().unwrap_or_default();
        if line.ends_with("\r\n") { "\r\n" } else { "\n" }
    }

    /// The file with this section. The user's text stays byte for byte.
    pub fn with(&self, section: &str) -> String {
        let styled = |text: &str| text.replace('\n', self.newline());
        let body = self.text.trim_start_matches(BYTE_ORDER_MARK);
        let (bom, end) = (self.text.len() - body.len(), self.text.len());
        let lacks = self.wants_front_matter && !body.trim_start().starts_with("---");
        let front = if lacks { FRONT_MATTER } else { "" };
        let (span, gap, last) = match (
            &self.section,
            body.rsplit(self.newline()).take(2).collect::<Vec<_>>().as_slice(),
        ) {
            (Some(span), _) => (span.clone(), "", ""),
            (None, [""] | ["", ""]) => (end..end, "", "\n"),
            (None, ["", _]) => (end..end, "\n", "\n"),
            (None, _) => (end..end, "\n\n", "\n"),
        };
        let (before, after) = (&self.text[bom.min(span.start)..span.start], &self.text[span.end..]);
        [
            &self.text[..bom],
            &styled(front),
            before,
            &styled(gap),
            &styled(section),
            &styled(last),
            after,
        ]
        .concat()
    }
}
