//! What one line of a mirror file looks like, before its place says what it means.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::escape::{MARKERS, decode_attribute};

pub const IGNORE_START: &str = "<!-- prettier-ignore-start -->";
pub const IGNORE_END: &str = "<!-- prettier-ignore-end -->";
pub const OPEN: &str = r#"<memories hint="Manage via memory tool">"#;
pub const HINT: &str = "Manage via memory tool";
pub const CLOSE: &str = "</memories>";
pub const EMPTY: &str = "(No memory files yet)";
pub const STAMP_START: &str = "<!-- memmount keeps";
/// The tags whose Markdown block goes on past blank lines.
pub const RAW_ENDS: [&str; 4] = ["</pre>", "</script>", "</style>", "</textarea>"];

/// The VS Code extension has had two sets of tag names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `<memories>` around `<memory>`
    Current,
    /// `<memory>` around `<file>`
    Older,
}

impl Form {
    /// The names of the section's tag and of a block's.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Current => ("memories", "memory"),
            Self::Older => ("memory", "file"),
        }
    }
}

/// Why a memory is listed by path only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omission {
    Budget,
    Credential,
    Pending,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    Open(Form),
    Close,
    Block(String),
    EndBlock,
    /// A memory that is listed by path only.
    Omitted(String, Omission),
    /// How many memories are not even listed.
    Unlisted(usize),
    Stamp(&'a str),
    Marker,
    Text,
}

/// What is between the name and the `>` of a line that is one tag.
fn attributes<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.strip_prefix('<')?.strip_prefix(name)?.strip_suffix('>')?;
    Some(rest).filter(|rest| (rest.is_empty() || rest.starts_with(' ')) && !rest.contains('<'))
}

/// The value of `path`, and what follows it.
fn path(attributes: &str) -> Option<(String, &str)> {
    let (path, rest) = attributes.trim_start().strip_prefix("path=\"")?.split_once('"')?;
    Some((decode_attribute(path), rest.trim()))
}

/// Whether a memory's start tag is anywhere in `line`, other than alone in a code span. memmount
/// escapes every such tag in a text, so this one has lost a line break.
pub fn starts_block(line: &str, form: Form) -> bool {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(`?)<(memory|file)[ \t]+path[ \t]*=[ \t]*["']?/memories[^<>]*>?(`?)"#)
            .expect("fixed")
    });
    let is_quoted = |tag: &Captures<'_>| !tag[1].is_empty() && !tag[3].is_empty();
    line.contains("/memories")
        && TAG.captures_iter(line).any(|tag| &tag[2] == form.names().1 && !is_quoted(&tag))
}

impl<'a> Line<'a> {
    pub fn read(raw: &'a str, form: Form) -> Self {
        let (line, (section, block)) = (raw.trim_matches([' ', '\t', '\r', '\n']), form.names());
        let closes = line.strip_prefix("</").and_then(|rest| rest.strip_suffix('>'));
        if MARKERS.iter().any(|(marker, _)| raw.starts_with(marker)) {
            Self::Marker
        } else if !line.starts_with('<') {
            Self::Text
        } else if closes == Some(section) {
            Self::Close
        } else if closes == Some(block) {
            Self::EndBlock
        } else if let Some(rest) = line.strip_prefix(STAMP_START) {
            if rest.split_once("-->").is_some_and(|(_, joined)| !joined.is_empty()) {
                return Self::Text;
            }
            let after = rest.split_once("base:").map_or("", |(_, after)| after);
            Self::Stamp(after.split(|c: char| !c.is_ascii_hexdigit()).next().unwrap_or_default())
        } else if attributes(line, "memories").is_some() {
            Self::Open(Form::Current)
        } else if attributes(line, "memory").is_some_and(|rest| rest.starts_with(" hint=")) {
            Self::Open(Form::Older)
        } else if let Some(rest) = attributes(line, "omitted").filter(|rest| rest.ends_with('/')) {
            Self::Unlisted(rest.split('"').nth(1).and_then(|count| count.parse().ok()).unwrap_or(1))
        } else {
            match attributes(line, block).and_then(path) {
                Some((path, "")) => Self::Block(path),
                Some((path, "omitted=\"credential\"/")) => {
                    Self::Omitted(path, Omission::Credential)
                }
                Some((path, "omitted=\"unreviewed\"/")) => Self::Omitted(path, Omission::Pending),
                Some((path, rest)) if rest.starts_with("omitted=") => {
                    Self::Omitted(path, Omission::Budget)
                }
                _ => Self::Text,
            }
        }
    }
}
