//! The brief's index. As room runs out, a memory steps down from its whole text, which only rules
//! get, to a summary, to a bare name, and last to a count in its folder.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::layout::{Brief, Source, pin};
use crate::protocol::{Listed, Rank};
use crate::recall::shown::{Text, own_line, quoted};
use crate::recall::summary::beyond_summary;
use crate::store::{MemPath, Time};
use crate::text::{count, one_line};

/// What a fully folded index needs.
pub const MIN_ROOM: usize = 170;
const HEADING: &str = "\n## Index\n";
const NAMES_HEADING: &str = "More, by name:\n";
const FOLDERS_HEADING: &str = "By folder:\n";
const MAX_FOLDER_DEPTH: usize = 3;

/// How much the index has of one memory.
enum Step {
    Counted,
    Named,
    Summarized { lines: String, is_whole: bool },
}

struct Index<'a> {
    source: &'a Source<'a>,
    /// What matters most comes first.
    memories: &'a [Listed],
    steps: Vec<Step>,
    /// How many bare names each folder has.
    named: HashMap<&'a str, usize>,
    room: usize,
}

/// `memories` are in the order of [`Listed::order`].
pub fn index(source: &Source<'_>, memories: &[Listed], room: usize) -> Brief {
    if memories.is_empty() {
        return Brief { text: String::new(), shortened: Vec::new() };
    }
    let steps = memories.iter().map(|_| Step::Counted).collect();
    let room = room.saturating_sub(HEADING.len());
    let mut index = Index { source, memories, steps, named: HashMap::new(), room };
    // No number of names may push out the summary of a rule.
    index.summarize(Rank::Personal, (room / 2).max(MIN_ROOM));
    let is_folded = index.names_size() > index.room;
    let mut counts = String::new();
    if is_folded {
        let frame = FOLDERS_HEADING.len() + footer(memories.len(), memories.len()).len();
        index.room = index.room.saturating_sub(frame);
        counts = folders(memories, index.room / 4);
        index.room -= counts.len();
        index.spell_out_rules();
        index.summarize(Rank::Personal, 0);
        // The others share what is left: half for summaries, and half for names.
        index.summarize(Rank::Ordinary, index.room / 2);
        index.name();
    } else {
        // All names first, so that nothing longer takes their room.
        index.name();
        index.spell_out_rules();
        index.summarize(Rank::Ordinary, 0);
    }
    let mut text = index.render();
    if is_folded {
        let unlisted = index.steps.iter().filter(|step| matches!(step, Step::Counted)).count();
        let heading = if counts.is_empty() { "" } else { FOLDERS_HEADING };
        text += &[heading, &counts, &footer(unlisted, memories.len())].concat();
    }
    Brief { text, shortened: index.shortened() }
}

fn footer(unlisted: usize, total: usize) -> String {
    format!(
        "Not listed: {unlisted} of {total}. Find them with `memory_search`, or view a folder.\n"
    )
}

/// It is quoted where it could pass for several names.
fn bare_name(memory: &Listed) -> String {
    let name = one_line(memory.path.name());
    if name.contains([',', ' ', '"']) {
        format!("\"{}\"", name.replace('"', "\\\""))
    } else {
        name.into()
    }
}

fn names_start(folder: &str) -> String {
    format!("- /memories/{}{} ", one_line(folder), if folder.is_empty() { "" } else { "/" })
}

impl<'a> Index<'a> {
    /// The bytes that a bare name takes, if its folder has `others`.
    fn name_size(memory: &Listed, others: usize, is_first: bool) -> usize {
        let start = if others == 0 { names_start(memory.path.split().0).len() } else { 0 };
        bare_name(memory).len()
            + ", ".len()
            + start
            + if is_first { NAMES_HEADING.len() } else { 0 }
    }

    /// What the names of all without a line would take, or enough to show that they do not fit.
    fn names_size(&self) -> usize {
        let (mut named, mut size) = (HashMap::new(), 0);
        for (memory, step) in self.memories.iter().zip(&self.steps) {
            if size > self.room {
                break;
            } else if matches!(step, Step::Counted) {
                let others = named.entry(memory.path.split().0).or_insert(0);
                size += Self::name_size(memory, *others, size == 0);
                *others += 1;
            }
        }
        size
    }

    /// Gives a bare name to each memory that has nothing yet, while there is room.
    fn name(&mut self) {
        for (at, memory) in self.memories.iter().enumerate() {
            if !matches!(self.steps[at], Step::Counted) {
                continue;
            }
            let folder = memory.path.split().0;
            let others = self.named.get(folder).copied().unwrap_or(0);
            let size = Self::name_size(memory, others, self.named.is_empty());
            let Some(room) = self.room.checked_sub(size) else { break };
            (self.room, self.steps[at]) = (room, Step::Named);
            self.named.insert(folder, others + 1);
        }
    }

    /// Gives memory `at` these lines in place of what it has, if that leaves `reserve`.
    fn step_up(&mut self, at: usize, lines: String, is_whole: bool, reserve: usize) -> bool {
        let (memory, folder) = (&self.memories[at], self.memories[at].path.split().0);
        let others = self.named.get(folder).map_or(0, |count| count - 1);
        let freed = match &self.steps[at] {
            Step::Counted => 0,
            Step::Named => Self::name_size(memory, others, others == 0 && self.named.len() == 1),
            Step::Summarized { lines, .. } => lines.len(),
        };
        let Some(room) = (self.room + freed).checked_sub(lines.len()).filter(|it| *it >= reserve)
        else {
            return false;
        };
        if matches!(self.steps[at], Step::Named) {
            self.named.insert(folder, others);
            self.named.retain(|_, count| *count > 0);
        }
        (self.room, self.steps[at]) = (room, Step::Summarized { lines, is_whole });
        true
    }

    fn summary_line(&self, memory: &Listed, text: &Text) -> String {
        let pin = pin(memory).map(|pin| format!(" ({pin}: view it first)")).unwrap_or_default();
        let warning = text.shown().map(|_| self.source.warning(memory)).unwrap_or_default();
        own_line(&format!("- {}{pin}{warning}{}", memory.path, text.summary()))
    }

    /// Gives a summary to each memory from `least` up, while that leaves `reserve`.
    fn summarize(&mut self, least: Rank, reserve: usize) {
        for (at, memory) in self.memories.iter().enumerate().take_while(|it| it.1.rank >= least) {
            if matches!(self.steps[at], Step::Summarized { .. }) {
                continue;
            }
            let text = self.source.text(memory);
            // More room would show no more of a text that is withheld.
            let is_whole = text.shown().is_none_or(|text| beyond_summary(text).is_empty());
            if !self.step_up(at, self.summary_line(memory, &text), is_whole, reserve) {
                break;
            }
        }
    }

    /// Quotes the rest of each rule below its summary. One that is too long leaves the room to others.
    fn spell_out_rules(&mut self) {
        for (at, memory) in self.memories.iter().enumerate().filter(|it| it.1.rank == Rank::Rule) {
            if matches!(self.steps[at], Step::Summarized { is_whole: false, .. }) {
                let text = self.source.text(memory);
                let rest = quoted(beyond_summary(text.shown().unwrap_or_default()));
                let rest = String::from_iter(rest.map(|line| format!("  {line}")));
                self.step_up(at, self.summary_line(memory, &text) + &rest, true, 0);
            }
        }
    }

    /// While all have a line, those of one rank go by path, so that an edit changes only its own.
    fn render(&self) -> String {
        let (mut summarized, mut named) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for (memory, step) in self.memories.iter().zip(&self.steps) {
            match step {
                Step::Summarized { lines, .. } => summarized.push((memory, lines)),
                Step::Named => {
                    named.entry(memory.path.split().0).or_default().push(bare_name(memory))
                }
                Step::Counted => {}
            }
        }
        if summarized.len() == self.memories.len() {
            summarized.sort_by_key(|(memory, _)| (Reverse(memory.rank), &memory.path));
        }
        let mut text = String::from(HEADING);
        text.extend(summarized.into_iter().map(|(_, lines)| lines.as_str()));
        if !named.is_empty() {
            text += NAMES_HEADING;
        }
        for (folder, mut names) in named {
            names.sort();
            text += &format!("{}{}\n", names_start(folder), names.join(", "));
        }
        text
    }

    fn shortened(&self) -> Vec<MemPath> {
        let is_cut = |(memory, step): &(&Listed, &Step)| match memory.rank {
            Rank::Pinned | Rank::Overview | Rank::Rule => {
                !matches!(step, Step::Summarized { is_whole: true, .. })
            }
            Rank::Personal => !matches!(step, Step::Summarized { .. }),
            Rank::ByPerson => matches!(step, Step::Counted),
            Rank::ScopedRule | Rank::Ordinary => false,
        };
        self.memories.iter().zip(&self.steps).filter(is_cut).map(|it| it.0.path.clone()).collect()
    }
}

/// A line for each folder with its count, as fine as `room` allows.
fn folders(memories: &[Listed], room: usize) -> String {
    let mut totals = foldhash::HashMap::<&str, Total>::default();
    for Listed { path, written, .. } in memories {
        let folder = path.relative().trim_end_matches(|c| c != '/');
        totals.entry(folder).or_default().add(Total { memories: 1, newest: *written });
    }
    let mut lines = Vec::new();
    for depth in (1..=MAX_FOLDER_DEPTH).rev() {
        lines = folder_lines(&totals, depth);
        if lines.iter().map(String::len).sum::<usize>() <= room {
            return lines.concat();
        }
    }
    let more = |hidden| format!("- and {}\n", count(hidden, "more folder"));
    let Some(room) = room.checked_sub(more(lines.len()).len()) else { return String::new() };
    let mut size = 0;
    let fitting = lines.iter().take_while(|line| {
        size += line.len();
        size <= room
    });
    let fitting = fitting.count();
    lines[..fitting].concat() + &more(lines.len() - fitting)
}

/// What is in one folder.
#[derive(Clone, Copy, Default)]
struct Total {
    memories: usize,
    newest: Time,
}

impl Total {
    fn add(&mut self, other: Self) {
        *self = Self {
            memories: self.memories + other.memories,
            newest: self.newest.max(other.newest),
        };
    }
}

/// For the folders down to `depth`, the most recently written first.
fn folder_lines(totals: &foldhash::HashMap<&str, Total>, depth: usize) -> Vec<String> {
    let mut folders = BTreeMap::<&str, Total>::new();
    for (folder, total) in totals {
        let end = folder.match_indices('/').take(depth).last().map_or(0, |(at, _)| at + 1);
        folders.entry(&folder[..end]).or_default().add(*total);
    }
    let mut folders = Vec::from_iter(folders);
    folders.sort_by_key(|(_, total)| Reverse(total.newest));
    let line = |(name, total): (_, Total)| {
        own_line(&format!("- /memories/{name} ({})", count(total.memories, "memory")))
    };
    folders.into_iter().map(line).collect()
}
