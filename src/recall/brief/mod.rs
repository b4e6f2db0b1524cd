//! What an agent should know as a conversation starts: how to use its memory, the pinned texts,
//! and an index of the rest. It reads only what it shows, so its cost follows the budget.
//!
//! Only the brief's own lines start at the margin. A memory's text is quoted, and a description
//! follows its path on one line, so neither can pass for the frame.

mod index;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use crate::protocol::{BriefOptions, Loaded};
use crate::store::{Body, Content, Item, MemPath, Time};
use crate::text;
use crate::workspace::personal;
use summary::Text;

pub const DEFAULT_BUDGET: usize = 8000;
/// What the short introduction and a fully folded index need.
pub const MIN_BUDGET: usize = 400;
/// With less, the long introduction would crowd out the memories.
const ROOMY: usize = 1500;
/// Less of a text than this is not worth showing.
const MIN_START: usize = 300;
/// Claude Code's own name for the file that every conversation starts with.
pub const OVERVIEW: &str = "MEMORY.md";

pub const INTRODUCTION: &str = "\
# Your memory
You have a memory that outlasts this conversation and that the user's other agents share: the files \
under /memories. Use memmount's `memory` tool to view and edit them, and `memory_search` to find one.
- Read: before a task, view the memories that bear on it.
- Write, without being asked: preferences, corrections, decisions, and facts that took effort to find. \
Keep to one topic a file, with a first line that sums it up. Never store a secret.
- Correct: when a memory proves wrong or outdated, edit or delete it at once.
";
const SHORT_INTRODUCTION: &str = "\
# Your memory
Use the `memory` tool to read /memories before a task, to write what you learn, and to correct what is wrong.
";

struct Memory {
    path: MemPath,
    content: Content,
    changed: Time,
    pinned: bool,
}

impl Memory {
    fn is_wanted_whole(&self) -> bool {
        self.pinned
            || personal::inward(&self.path).as_ref().unwrap_or(&self.path).relative() == OVERVIEW
    }
}

/// How the brief learns about the memories that it shows.
pub struct Source<'a> {
    /// Gets the bytes of one, unless they cannot be read.
    pub read: &'a dyn Fn(&MemPath, Content) -> Option<Vec<u8>>,
    /// Says what is outdated in its text, if anything is.
    pub outdated: &'a dyn Fn(&MemPath, &str) -> Option<String>,
    /// Those of which only the path may be shown.
    pub pending: BTreeSet<MemPath>,
    /// The pinned ones that are shown without their pending change.
    pub held_back: BTreeSet<MemPath>,
    /// Who has pinned those that the user has not.
    pub pinners: BTreeMap<MemPath, String>,
}

impl Source<'_> {
    /// Such as `pinned by the user`. A name is another machine's text, and so is quoted.
    fn pin(&self, memory: &Memory) -> Option<String> {
        let quoted = |name: &String| format!("\"{:.40}\"", text::one_line(name).replace('"', "'"));
        let who = self.pinners.get(&memory.path).map_or("the user".into(), quoted);
        memory.pinned.then(|| format!("pinned by {who}"))
    }

    /// What follows the path of a memory with this text.
    fn warning(&self, memory: &Memory, text: &str) -> String {
        if self.held_back.contains(&memory.path) {
            return " (this is the accepted text; a change to it waits for the user's review)"
                .into();
        }
        let outdated = (self.outdated)(&memory.path, text);
        outdated
            .map(|what| format!(" (missing_file: it {}; correct it)", text::one_line(&what)))
            .unwrap_or_default()
    }
}

/// Hidden ones, such as an editor's trash, count only if they are pinned.
fn memories(items: Vec<Item>) -> Vec<Memory> {
    let memory = |Item { path, body, modified, pinned, .. }| match body {
        Body::File(content) if pinned || !path.is_hidden() => {
            Some(Memory { path, content, changed: modified, pinned })
        }
        _ => None,
    };
    items.into_iter().filter_map(memory).collect()
}

/// Each line of `text` as a quotation. Nothing in it can start a new line.
fn quoted(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(|line| format!("{}\n", format!("| {}", text::one_line(line)).trim_end()))
}

fn heading(source: &Source<'_>, memory: &Memory, text: &str) -> String {
    let pin = source.pin(memory).map(|pin| format!(" ({pin})")).unwrap_or_default();
    format!(
        "\n## {}{pin}{}\n",
        text::one_line(&memory.path.to_string()),
        source.warning(memory, text)
    )
}

/// As many lines of the text as fit in `room`, and how to get the others.
fn start_of(source: &Source<'_>, memory: &Memory, text: &str, room: usize) -> Option<String> {
    let total = text.lines().count();
    let notice =
        |shown| format!("(Cut after line {shown} of {total}. View the file for the rest.)\n");
    let (mut part, mut shown) = (heading(source, memory, text), 0);
    for line in quoted(text) {
        if part.len() + line.len() + notice(total).len() > room {
            break;
        }
        (part, shown) = (part + &line, shown + 1);
    }
    (shown > 0 && room >= MIN_START).then(|| part + &notice(shown))
}

/// At most `terms.budget` bytes, if that is at least [`MIN_BUDGET`]. `note` is one more line
/// for the introduction.
pub fn brief(items: Vec<Item>, source: &Source<'_>, note: &str, terms: &BriefOptions) -> String {
    let mut brief =
        String::from(if terms.budget < ROOMY { SHORT_INTRODUCTION } else { INTRODUCTION });
    if !note.is_empty() && brief.len() + note.len() + index::MIN_ROOM < terms.budget {
        brief += &format!("- {note}\n");
    }
    let mut rest = memories(items);
    let is_empty = rest.is_empty();
    if let Some(Loaded { file, memories: shown }) = &terms.loaded {
        let before = rest.len();
        let is_outdated = |memory: &Memory| match Text::of(source, memory) {
            Text::Shown(text) => !source.warning(memory, &text).is_empty(),
            Text::Withheld(_) => false,
        };
        rest.retain(|memory| {
            shown.get(&memory.path) != Some(&memory.content) || is_outdated(memory)
        });
        if rest.len() < before {
            let count = text::count(before - rest.len(), "memory");
            let file = text::one_line(file);
            brief += &format!("\nYou have {count} already, in {file}.\n");
        }
    }
    if is_empty {
        return brief + "\nThere are no memories yet.\n";
    }

    let mut wanted = Vec::from_iter(rest.iter().filter(|memory| memory.is_wanted_whole()));
    wanted.sort_by_key(|memory| !memory.pinned);
    let (mut shown, mut too_long) = (Vec::new(), None);
    for memory in wanted {
        let reserve = if shown.len() + 1 < rest.len() { index::MIN_ROOM } else { 0 };
        let room = terms.budget.saturating_sub(brief.len() + reserve);
        if memory.content.size > room as u64 && too_long.is_some() {
            continue;
        }
        let Text::Shown(text) = Text::of(source, memory) else { continue };
        let whole = heading(source, memory, &text) + &String::from_iter(quoted(&text));
        if whole.len() <= room {
            brief += &whole;
            shown.push(memory.path.clone());
        } else {
            too_long.get_or_insert((memory, text));
        }
    }
    let room = terms.budget.saturating_sub(brief.len() + index::MIN_ROOM) / 2;
    if let Some((memory, start)) =
        too_long.and_then(|(it, text)| Some((it, start_of(source, it, &text, room)?)))
    {
        brief += &start;
        shown.push(memory.path.clone());
    }
    shown.sort();
    rest.retain(|memory| shown.binary_search(&memory.path).is_err());
    let room = terms.budget.saturating_sub(brief.len());
    brief + &index::index(source, &rest, room)
}
