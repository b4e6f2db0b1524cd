//! Finding git's conflict markers in a text.

use serde::{Deserialize, Serialize};

use crate::text::{fenced_lines, strip_mark};

/// The order of the variants is part of the store's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Markers {
    Unfenced,
    /// In a code fence: a quotation, unless git is in the middle of merging the file.
    Fenced,
}

impl Markers {
    /// Only a whole set counts. An unfenced one outweighs any in a fence. Also returns its first line.
    pub fn find(bytes: &[u8]) -> Option<(Self, usize)> {
        let text = String::from_utf8_lossy(strip_mark(bytes));
        if !text.contains("<<<<<<<") {
            return None;
        }
        let (mut found, mut opened, mut divided) = (None, None, false);
        for (number, (line, is_fenced)) in (1..).zip(fenced_lines(&text)) {
            if is_marker(line, '<') {
                let kind = if is_fenced { Self::Fenced } else { Self::Unfenced };
                (opened, divided) = (Some((kind, number)), false);
            } else if divided && is_marker(line, '>') {
                (found, divided) = (opened.take(), false);
                if matches!(found, Some((Self::Unfenced, _))) {
                    break;
                }
            }
            divided |= opened.is_some() && is_marker(line, '=');
        }
        found
    }
}

fn is_marker(line: &str, sign: char) -> bool {
    let label = line.trim_start_matches(sign);
    line.len() - label.len() >= 7 && (label.is_empty() || label.starts_with(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_set_of_markers_counts_and_a_fence_quotes_it() {
        let set = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
        for (text, expected) in [
            (set.replace('\n', "\r\n"), Some(Markers::Unfenced)),
            (format!("```\ncode\n```\n{set}"), Some(Markers::Unfenced)),
            (format!("````md\n```\n{set}````\n"), Some(Markers::Fenced)),
            (format!("~~~\n{set}~~~\n{set}"), Some(Markers::Unfenced)),
            (format!("\u{feff}{set}"), Some(Markers::Unfenced)),
            (format!("{set}```\n{set}```\n"), Some(Markers::Unfenced)),
            (format!("```\n{set}```\n").replace('\n', "\r\n"), Some(Markers::Fenced)),
            (set.replace("=======\n", ""), None),
            (format!("    {set}"), None),
        ] {
            assert_eq!(Markers::find(text.as_bytes()).map(|it| it.0), expected, "{text}");
        }
    }
}
