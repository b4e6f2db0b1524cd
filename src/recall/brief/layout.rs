//! The parts of the brief: how to use the memory, the pinned texts, and an index of the rest. It
//! reads only what it shows, so its cost follows the budget.

use std::collections::HashMap;

use super::index;
use crate::protocol::{BriefOptions, Listed, Loaded, Rank};
use crate::recall::shown::{Text, cut_section, section};
use crate::store::{MemPath, Trust};
use crate::text;

/// With less, the long introduction would crowd out the memories.
pub(super) const ROOMY: usize = 1800;
/// Less of a text than this is not worth showing.
const MIN_START: usize = 300;

const INTRODUCTION: &str = "\
# Your memory
You have a memory that outlasts this conversation and that the user's other agents share: the files \
under /memories. Read them with memmount's `memory_view`, find one with `memory_search`, and edit them with the `memory` tool.
- Read: they are listed below. Open only those that bear on your task.
- Write, without being asked: preferences, corrections, decisions, and facts that took effort to find. \
Keep to one topic a file, with a first line that sums it up. Never store a secret.
- Put standing rules in /memories/rules/. A note with front matter such as `paths: [\"db/**\"]` or \
`commands: [\"git push\"]` comes to you when you touch such a file or run that command.
- Correct: when a memory proves wrong or outdated, edit or delete it at once.
";
const SHORT_INTRODUCTION: &str = "\
# Your memory
Use the `memory` tool to open what bears on your task, to write what you learn, and to correct it. Rules go in /memories/rules/.
";

/// The brief, or a part of it.
pub struct Brief {
    pub text: String,
    /// The memories of which it has less than an agent should start with.
    pub shortened: Vec<MemPath>,
}

/// How the brief learns about the memories that it shows.
pub struct Source<'a> {
    /// Gets the bytes of one, unless they cannot be read.
    pub read: &'a dyn Fn(&Listed) -> Option<Vec<u8>>,
    pub warnings: HashMap<MemPath, String>,
}

impl Source<'_> {
    pub(super) fn text(&self, memory: &Listed) -> Text {
        Text::of(memory, || (self.read)(memory))
    }

    /// What follows the path of a memory whose text may be shown.
    pub(super) fn warning(&self, memory: &Listed) -> String {
        if memory.trust == Trust::HeldBack {
            return " (this is the accepted text; a change to it waits for the user's review)"
                .into();
        }
        self.warnings.get(&memory.path).map(|it| format!(" ({it}; correct it)")).unwrap_or_default()
    }

    fn heading(&self, memory: &Listed) -> String {
        let pin = pin(memory).map(|pin| format!(" ({pin})")).unwrap_or_default();
        format!("{}{pin}{}", memory.path, self.warning(memory))
    }
}

/// Such as `pinned by the user`. A name is another machine's text, and so is quoted.
pub(super) fn pin(memory: &Listed) -> Option<String> {
    let quoted = |name: &String| format!("\"{:.40}\"", text::one_line(name).replace('"', "'"));
    let who = memory.pinner.as_ref().map_or("the user".into(), quoted);
    (memory.rank == Rank::Pinned).then(|| format!("pinned by {who}"))
}

/// At most `options.budget` bytes, if that is at least [`super::MIN_BUDGET`]. `memories` are in the
/// order of [`Listed::order`], and `advice` is one more line for the introduction.
pub fn brief(
    mut memories: Vec<Listed>,
    source: &Source<'_>,
    advice: &str,
    options: &BriefOptions,
) -> Brief {
    let budget = options.budget;
    let mut text = String::from(if budget < ROOMY { SHORT_INTRODUCTION } else { INTRODUCTION });
    if !advice.is_empty() && text.len() + advice.len() + index::MIN_ROOM < budget {
        text += &format!("- {advice}\n");
    }
    if memories.is_empty() {
        return Brief { text: text + "\nThere are no memories yet.\n", shortened: Vec::new() };
    }
    if let Some(loaded) = &options.loaded {
        text += &leave_out(loaded, &mut memories, source);
    }
    let pinned = pinned_texts(&mut memories, source, budget.saturating_sub(text.len()));
    text += &pinned.text;
    let index = index::index(source, &memories, budget.saturating_sub(text.len()));
    Brief { text: text + &index.text, shortened: [pinned.shortened, index.shortened].concat() }
}

/// Removes what the agent has loaded itself, and returns a line that says so. Of a memory with a
/// warning, the index keeps that.
fn leave_out(loaded: &Loaded, memories: &mut Vec<Listed>, source: &Source<'_>) -> String {
    let is_loaded = |memory: &Listed| loaded.memories.get(&memory.path) == Some(&memory.content);
    let count = memories.iter().filter(|memory| is_loaded(memory)).count();
    memories.retain(|memory| !is_loaded(memory) || !source.warning(memory).is_empty());
    for memory in memories.iter_mut().filter(|memory| is_loaded(memory)) {
        memory.rank = memory.rank.min(Rank::ScopedRule);
    }
    if count == 0 {
        return String::new();
    }
    let (count, file) = (text::count(count, "memory"), text::one_line(&loaded.file));
    format!("\nYou have {count} already, in {file}.\n")
}

/// The pins and the overview, as far as they fit. Those that it shows leave `memories`.
fn pinned_texts(memories: &mut Vec<Listed>, source: &Source<'_>, room: usize) -> Brief {
    let mut wanted = Vec::from_iter(memories.iter().filter(|it| it.rank >= Rank::Overview));
    wanted.sort_by_key(|memory| (memory.rank != Rank::Pinned, &memory.path));
    let (mut text, mut shown, mut too_long) = (String::new(), Vec::new(), None);
    for memory in wanted {
        let reserve = if shown.len() + 1 < memories.len() { index::MIN_ROOM } else { 0 };
        let room = room.saturating_sub(text.len() + reserve);
        if memory.content.size > room as u64 && too_long.is_some() {
            continue;
        }
        let Text::Shown(body) = source.text(memory) else { continue };
        let whole = section(&source.heading(memory), &body);
        if whole.len() <= room {
            text += &whole;
            shown.push(memory.path.clone());
        } else {
            too_long.get_or_insert((memory, body));
        }
    }
    let (room, mut shortened) = (room.saturating_sub(text.len() + index::MIN_ROOM) / 2, Vec::new());
    if let Some((memory, body)) = too_long.filter(|_| room >= MIN_START)
        && let Some(start) = cut_section(&source.heading(memory), &body, room)
    {
        text += &start;
        shortened.push(memory.path.clone());
    }
    shown.extend(shortened.clone());
    shown.sort();
    memories.retain(|memory| shown.binary_search(&memory.path).is_err());
    Brief { text, shortened }
}
