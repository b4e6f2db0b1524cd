//! Helpers for text that know nothing of memories. This file shows sizes, counts and untrusted text.

pub mod credential;
mod decode;
mod fences;
mod lines;
pub mod programs;
pub mod shell;

use std::borrow::Cow;

pub use decode::{BYTE_ORDER_MARK, decode, is_binary, strip_mark};
pub use fences::{fenced_blocks, fenced_lines};
pub use lines::{changed_lines, line_start, newlines, next_line_start, shared_start};

/// `0B`, `1023B`, `1K`, `1.5K`, `2M`: the memory tool's form, which we use everywhere.
pub fn size(bytes: u64) -> String {
    let power = (bytes.max(1).ilog(1024) as usize).min(3);
    let (scale, unit) = (1 << (10 * power), ["B", "K", "M", "G"][power]);
    if bytes.is_multiple_of(scale) {
        format!("{}{unit}", bytes / scale)
    } else {
        format!("{:.1}{unit}", bytes as f64 / scale as f64)
    }
}

/// `1 file`, `2 files`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match (number.try_into().unwrap_or(u64::MAX), noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (number, Some(stem)) if !stem.ends_with(['a', 'e']) => format!("{number} {stem}ies"),
        (number, _) => format!("{number} {noun}s"),
    }
}

/// Characters that a terminal obeys, and those that reorder the text around them.
pub fn is_command(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, dangerous: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&dangerous) {
        return text.into();
    }
    let shown = |c: char| if dangerous(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(shown).collect()
}

/// A name, safe on one line of a terminal.
pub fn safe_line(text: &str) -> Cow<'_, str> {
    escape(text, is_command)
}

/// A text that no reader, a model included, can take for more than one line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, |c| (is_command(c) && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}'))
}

/// A text, safe on a terminal, with its lines and tabs.
pub fn safe_text(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_command(c) && !matches!(c, '\n' | '\t'))
}

/// A moment in the local time zone, to the second.
pub fn time(time: impl Into<jiff::Timestamp>) -> String {
    time.into()
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%d %H:%M:%S")
        .to_string()
}

/// An actor, with its machine in a store that several share.
pub fn who(actor: &str, host: Option<&str>) -> String {
    host.map_or_else(|| actor.to_owned(), |host| format!("{actor}@{host}"))
}

/// Some of `names`, and how many more there are.
pub fn some(names: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 10;
    let mut names = names.into_iter();
    let shown = Vec::from_iter(names.by_ref().take(SHOWN).map(|name| name.to_string())).join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// A path as one word of a command that the user is told to run.
pub fn shell_word(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).unwrap_or_default().into_owned()
}

/// At most `bytes` of `text`: its start and its end, cut between words where there are any.
pub fn abridged(text: &str, bytes: usize) -> Cow<'_, str> {
    const GAP: &str = " […] ";
    const LONGEST_WORD: usize = 40;
    if text.len() <= bytes {
        return text.into();
    }
    let room = bytes.saturating_sub(GAP.len());
    let start = &text[..text.floor_char_boundary(room - room / 3)];
    let end = &text[text.ceil_char_boundary(text.len() - room / 3)..];
    let words = start.rsplit_once(char::is_whitespace).filter(|(_, cut)| cut.len() <= LONGEST_WORD);
    let start = words.map_or(start, |(words, _)| words);
    let words = end.split_once(char::is_whitespace).filter(|(cut, _)| cut.len() <= LONGEST_WORD);
    [start, GAP, words.map_or(end, |(_, words)| words)].concat().into()
}

/// `3 days ago`, for what happened that long before now.
pub fn age(span: std::time::Duration) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    match units.into_iter().find(|(seconds, _)| span.as_secs() >= *seconds) {
        Some((seconds, unit)) => format!("{} ago", count(span.as_secs() / seconds, unit)),
        None => "a moment ago".into(),
    }
}
