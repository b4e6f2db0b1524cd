//! What may be said of one memory.

use super::{Memory, Source};
use crate::text;
use crate::text::credential;

const MAX_CHARS: usize = 150;
/// A larger text is not read, since all of it would have to be checked for credentials.
const MAX_BYTES: u64 = 1 << 20;

pub enum Text {
    Shown(String),
    /// With the reason.
    Withheld(String),
}

impl Text {
    pub fn of(source: &Source<'_>, Memory { path, content, .. }: &Memory) -> Self {
        if source.pending.contains(path) {
            return Self::Withheld("omitted=\"unreviewed\"".into());
        } else if content.size > MAX_BYTES {
            return Self::Withheld(text::size(content.size));
        }
        let Some(bytes) = (source.read)(path, *content) else {
            return Self::Withheld("cannot be read".into());
        };
        match text::decode(&bytes) {
            Some(text) if credential::is_in(text) => Self::Withheld("holds a credential".into()),
            Some(text) => Self::Shown(text.into()),
            None => Self::Withheld("not text".into()),
        }
    }
}

/// The `description` of its front matter, else its heading, else its first line.
pub fn summary(text: &str) -> Option<String> {
    let lines = Vec::from_iter(text.lines());
    let is_rule = |line: &&str| matches!(line.trim_end(), "---" | "...");
    let end = lines.iter().skip(1).position(is_rule).filter(|_| lines[0].trim_end() == "---");
    let (front, body) = lines.split_at(end.map_or(0, |end| end + 2));
    let first =
        || body.iter().map(|line| line.trim()).find(|line| line.contains(char::is_alphanumeric));
    let found =
        description(front).or_else(|| heading(body)).or_else(|| first().map(str::to_owned))?;
    let mut words = Vec::from_iter(found.split_whitespace()).join(" ");
    if let Some((end, _)) = words.char_indices().nth(MAX_CHARS) {
        words.replace_range(end.., "…");
    }
    Some(words)
}

/// Models write front matter that is often not valid YAML, so this only follows its indentation.
fn description(front: &[&str]) -> Option<String> {
    let start = front.iter().position(|line| line.starts_with("description:"))?;
    let first = front[start].split_once(':')?.1.trim();
    let first = Some(first).filter(|it| !matches!(it.trim_end_matches(['-', '+']), ">" | "|"));
    let more =
        front[start + 1..].iter().take_while(|line| line.is_empty() || line.starts_with(' '));
    let value = Vec::from_iter(first.into_iter().chain(more.map(|line| line.trim()))).join(" ");
    let value = value.trim();
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    let unquoted = inside('"')
        .map(|it| it.replace("\\\"", "\""))
        .or(inside('\'').map(|it| it.replace("''", "'")));
    Some(unquoted.unwrap_or(value.into())).filter(|value| !value.is_empty())
}

/// The first one outside code.
fn heading(body: &[&str]) -> Option<String> {
    text::fenced_lines(&body.join("\n")).find_map(|(line, is_fenced)| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?.trim();
        (!is_fenced && !title.is_empty()).then(|| title.to_owned())
    })
}
