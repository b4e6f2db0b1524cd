//! The brief's index: a line for each memory or, past its room, the newest and their folders.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::summary::{Text, summary};
use super::{Memory, Source};
use crate::store::Time;
use crate::text::{count, one_line};

/// What a fully folded index needs.
pub const MIN_ROOM: usize = 170;
const HEADING: &str = "\n## Index\n";
const MAX_FOLDER_DEPTH: usize = 3;

fn line(source: &Source<'_>, memory: &Memory) -> String {
    let pin = source.pin(memory).map(|pin| format!(" ({pin}: view it first)")).unwrap_or_default();
    let about = match Text::of(source, memory) {
        Text::Shown(text) => {
            source.warning(memory, &text)
                + &summary(&text).map(|it| format!(": {it}")).unwrap_or_default()
        }
        Text::Withheld(why) => format!(" ({why})"),
    };
    format!("{}\n", one_line(&format!("- {}{pin}{about}", memory.path)))
}

/// The first of `lines` that fit in `room` together.
fn fitting(lines: impl Iterator<Item = String>, mut room: usize) -> Vec<String> {
    let mut fitting = Vec::new();
    for line in lines {
        let Some(left) = room.checked_sub(line.len()) else { break };
        room = left;
        fitting.push(line);
    }
    fitting
}

/// A line for each folder of this depth with its count, the most recently changed first.
fn folders(memories: &[Memory], depth: usize) -> Vec<String> {
    let mut folders: BTreeMap<&str, (usize, Time)> = BTreeMap::new();
    for Memory { path, changed, .. } in memories {
        let path = path.relative();
        let end = path.match_indices('/').take(depth).last().map_or(0, |(at, _)| at + 1);
        let (files, newest) = folders.entry(&path[..end]).or_default();
        (*files, *newest) = (*files + 1, *changed.max(newest));
    }
    let mut folders = Vec::from_iter(folders);
    folders.sort_by_key(|(_, (_, newest))| Reverse(*newest));
    let line = |(name, (files, _))| {
        format!("- /memories/{} ({})\n", one_line(name), count(files, "memory"))
    };
    folders.into_iter().map(line).collect()
}

pub fn index(source: &Source<'_>, memories: &[Memory], room: usize) -> String {
    if memories.is_empty() {
        return String::new();
    }
    let all =
        fitting(memories.iter().map(|it| line(source, it)), room.saturating_sub(HEADING.len()));
    if all.len() == memories.len() {
        return HEADING.to_owned() + &all.concat();
    }
    let total = memories.len();
    let footer = |listed: usize| {
        format!(
            "Not listed: {} of {total}. Find them with `memory_search`, or view a folder.\n",
            total - listed
        )
    };
    let (recent_heading, folder_heading) = ("\n## Index, newest first\n", "By folder:\n");
    let more = |hidden| format!("- and {}\n", count(hidden, "more folder"));
    let frame = recent_heading.len() + folder_heading.len() + footer(0).len() + more(total).len();
    let room = room.saturating_sub(frame);

    // As fine as a third of the room allows. The top level may take half.
    let finer = (2..=MAX_FOLDER_DEPTH).rev().map(|depth| folders(memories, depth));
    let mut finer = finer.filter(|lines| lines.iter().map(String::len).sum::<usize>() <= room / 3);
    let all_folders = finer.next().unwrap_or_else(|| folders(memories, 1));
    let folder_count = all_folders.len();
    let mut folders = fitting(all_folders.into_iter(), room / 2);
    let room = room - folders.iter().map(String::len).sum::<usize>();
    if folders.len() < folder_count {
        folders.push(more(folder_count - folders.len()));
    }

    let mut recent = Vec::from_iter(memories);
    recent.sort_by_key(|memory| Reverse((memory.is_wanted_whole(), memory.changed)));
    let recent = fitting(recent.into_iter().map(|it| line(source, it)), room);
    [recent_heading, &recent.concat(), folder_heading, &folders.concat(), &footer(recent.len())]
        .concat()
}
