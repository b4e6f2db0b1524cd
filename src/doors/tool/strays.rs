//! Fields that a command does not take. Most are harmless. But one may stand for a field that is
//! missing, or ask for less than the command does, and then ignoring it would destroy text.

use super::Refusal;

/// Words in the name of a field that is meant as `if_sha256`.
const GUARDS: [&str; 7] = ["if", "sha", "hash", "checksum", "digest", "etag", "expected"];
/// Words in the name of a field that picks a part of a file.
const PARTS: [&str; 6] = ["old", "line", "lines", "range", "pattern", "match"];
/// Words in the name of a field that holds text, or picks one file of a folder.
const TEXTS: [&str; 7] = ["new", "str", "string", "text", "content", "file", "filename"];

#[derive(Clone, Debug)]
pub struct Stray {
    pub name: String,
    /// Empty, zero or false, as from a client that fills in every field.
    pub is_blank: bool,
    /// Another command takes it.
    pub is_foreign: bool,
}

impl Stray {
    /// Whether the name has one of `words`, be it in snake case or in camel case.
    fn mentions(&self, words: &[&str]) -> bool {
        let (mut spaced, mut last) = (String::new(), ' ');
        for c in self.name.chars() {
            if last.is_lowercase() && c.is_uppercase() {
                spaced.push(' ');
            }
            spaced.push(c.to_ascii_lowercase());
            last = c;
        }
        spaced.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word))
    }

    fn refuse(&self, command: &str, advice: &str) -> Refusal {
        Refusal::bad_request(format!(
            "Error: Unknown parameter `{}` for {command}, so nothing was changed. {advice}",
            self.name
        ))
    }
}

/// The fields of other commands that cast doubt on `command`.
pub fn foreign_to(command: &str) -> &'static [&'static str] {
    match command {
        "create" => &["old_str", "insert_line"],
        "str_replace" => &["file_text", "insert_text"],
        "delete" => &[
            "old_str",
            "new_str",
            "file_text",
            "insert_text",
            "insert_line",
            "view_range",
            "new_path",
        ],
        _ => &[],
    }
}

/// What a request has in one of its fields.
#[derive(PartialEq, Eq)]
pub enum Sent {
    Missing,
    Empty,
    Filled,
}

/// Refuses an edit that one of `strays` casts doubt on.
pub fn check(command: &str, strays: &[Stray], sent: impl Fn(&str) -> Sent) -> Result<(), Refusal> {
    let is_guard = |stray: &&Stray| stray.mentions(&GUARDS) || stray.name.contains("256");
    let mut filled = strays.iter().filter(|stray| !stray.is_blank);
    if let Some(stray) = filled.clone().find(is_guard).filter(|_| sent("if_sha256") != Sent::Filled)
    {
        return Err(
            stray.refuse(command, "To change a file only if it has a hash, use `if_sha256`")
        );
    }
    let (suspect, advice) = match command {
        "str_replace" if sent("new_str") == Sent::Empty => (
            filled.find(|stray| stray.mentions(&TEXTS)),
            "Put the new text in `new_str`, or leave that field out to delete `old_str`",
        ),
        "str_replace" if sent("new_str") == Sent::Missing => (
            strays.iter().find(|stray| !stray.is_foreign).or(filled.next()),
            "Put the new text in `new_str`; an empty `new_str` deletes `old_str`",
        ),
        "delete" => (
            filled.find(|stray| stray.mentions(&PARTS) || stray.mentions(&TEXTS)),
            "It removes all that is at `path`; to remove some text, use str_replace with `old_str`",
        ),
        "create" => (
            filled.find(|stray| stray.mentions(&PARTS) || stray.mentions(&["append"])),
            "It replaces the whole file with `file_text`; to change a part, use str_replace or insert",
        ),
        _ => return Ok(()),
    };
    suspect.map_or(Ok(()), |stray| Err(stray.refuse(command, advice)))
}
