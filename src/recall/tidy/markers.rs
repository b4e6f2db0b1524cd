//! Finding git's conflict markers in a text.

use crate::store::Fences;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Markers {
    Unfenced,
    /// In a code fence: a quotation, unless git is in the middle of merging the file.
    Fenced,
}

impl Markers {
    /// Only a whole set counts. An unfenced one outweighs any in a fence.
    pub fn find(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        if !text.contains("<<<<<<<") {
            return None;
        }
        let (mut found, mut opened, mut divided) = (None, None, false);
        let mut fences = Fences::default();
        for line in text.lines() {
            if is_marker(line, '<') {
                let kind = if fences.is_open() { Self::Fenced } else { Self::Unfenced };
                (opened, divided) = (Some(kind), false);
            } else if divided && is_marker(line, '>') {
                (found, divided) = (opened.take(), false);
                if found == Some(Self::Unfenced) {
                    break;
                }
            }
            divided |= opened.is_some() && is_marker(line, '=');
            fences.read(line);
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
            (set.replace("=======\n", ""), None),
            (format!("    {set}"), None),
        ] {
            assert_eq!(Markers::find(text.as_bytes()), expected, "{text}");
        }
    }
}
