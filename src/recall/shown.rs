//! What of a memory's text a model may be shown unasked, and in which form.
//!
//! Only our own lines start at the margin. A text is quoted, and a summary follows its path on one
//! line, so neither can pass for the frame.

use super::MAX_TEXT;
use super::front_matter::FrontMatter;
use super::summary::summary;
use crate::protocol::Listed;
use crate::store::Trust;
use crate::text::{self, credential};

/// Less of a line than this is not worth showing.
const MIN_PIECE: usize = 200;

pub enum Text {
    Shown(String),
    /// With the reason.
    Withheld(String),
}

impl Text {
    /// `read` gets its bytes, unless they cannot be read.
    pub fn of(memory: &Listed, read: impl FnOnce() -> Option<Vec<u8>>) -> Self {
        if memory.trust == Trust::Unreviewed {
            return Self::Withheld("omitted=\"unreviewed\"".into());
        } else if memory.content.size > MAX_TEXT {
            return Self::Withheld(text::size(memory.content.size));
        }
        let Some(bytes) = read() else { return Self::Withheld("cannot be read".into()) };
        match text::decode(&bytes) {
            Some(text) if holds_credential(text) => Self::Withheld("holds a credential".into()),
            Some(text) => Self::Shown(text.into()),
            None => Self::Withheld("not text".into()),
        }
    }

    pub fn shown(&self) -> Option<&str> {
        match self {
            Self::Shown(text) => Some(text),
            Self::Withheld(_) => None,
        }
    }

    /// How its line in an index ends.
    pub fn summary(&self) -> String {
        match self {
            Self::Shown(text) => summary(text).map(|it| format!(": {it}")).unwrap_or_default(),
            Self::Withheld(why) => format!(" ({why})"),
        }
    }
}

/// YAML's escapes can hide one in the text, and the summary has them decoded.
fn holds_credential(text: &str) -> bool {
    credential::is_in(text)
        || FrontMatter::split(text).0.summary().is_some_and(|it| credential::is_in(&it))
}

/// Nothing in `line` can start a new one.
pub fn own_line(line: &str) -> String {
    format!("{}\n", text::one_line(line))
}

/// Each line of `text` as a quotation.
pub fn quoted(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| own_line(format!("| {line}").trim_end_matches([' ', '\t'])))
}

/// The whole text below a heading.
pub fn section(heading: &str, text: &str) -> String {
    format!("\n## {}{}", own_line(heading), String::from_iter(quoted(text)))
}

/// As many lines of a [`section`] as fit in `room`, and how to get the others.
pub fn cut_section(heading: &str, text: &str, room: usize) -> Option<String> {
    let total = text.lines().count();
    let notice =
        |shown| format!("(Cut after line {shown} of {total}. View the file for the rest.)\n");
    let (mut part, mut shown) = (section(heading, ""), 0);
    for line in quoted(text) {
        let left = room.saturating_sub(part.len() + notice(total).len());
        if line.len() > left {
            // A paragraph is often one line, and may be all that the text has.
            if left >= MIN_PIECE {
                part += &line[..line.floor_char_boundary(left - "…\n".len())];
                (part, shown) = (part + "…\n", shown + 1);
            }
            break;
        }
        (part, shown) = (part + &line, shown + 1);
    }
    (shown > 0).then(|| part + &notice(shown))
}
