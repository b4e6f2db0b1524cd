//! Merging two texts that neither side has seen of the other. Their traces give the base, and the
//! store's merge does the rest. Pure.

use std::collections::{HashMap, HashSet, VecDeque};

use super::clock::{Clock, Dot};
use super::trace::{Mark, Text, Trace};
use crate::store::{self, OnConflict, PLACEHOLDER};

#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub text: &'a Text,
    pub trace: &'a Trace,
    pub clock: &'a Clock,
}

pub struct Merged {
    pub text: Text,
    pub marks: Vec<Mark>,
    /// Both sides put different lines in one place.
    pub has_conflict: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Shared,
    /// The other side has seen it, and no longer has it.
    Removed,
    New,
}

struct Line<'a> {
    text: &'a [u8],
    mark: Mark,
    fate: Fate,
    /// The last shared line up to this one, and how far back that is.
    anchor: Option<Dot>,
    offset: usize,
}

fn compare<'a>(own: Side<'a>, other: Side<'_>) -> Option<Vec<Line<'a>>> {
    let others = HashSet::<Dot>::from_iter(other.trace.marks().iter().map(|mark| mark.dot));
    let (mut anchor, mut offset) = (None, 0);
    let line = |(text, mark): (&'a [u8], Mark)| {
        let fate = match (others.contains(&mark.dot), other.clock.has_seen(mark.dot)) {
            (true, _) => Fate::Shared,
            (false, true) => Fate::Removed,
            (false, false) => Fate::New,
        };
        (anchor, offset) =
            if fate == Fate::Shared { (Some(mark.dot), 0) } else { (anchor, offset + 1) };
        Line { text, mark, fate, anchor, offset }
    };
    Some(own.text.lines()?.into_iter().zip(own.trace.marks()).map(line).collect())
}

fn placeholders(line: &[u8]) -> usize {
    line.windows(PLACEHOLDER.len()).filter(|part| *part == PLACEHOLDER.as_bytes()).count()
}

/// The lines that both sides have seen, and at least one has kept.
fn base_of<'a>(ours: &[Line<'a>], theirs: &[Line<'a>]) -> Vec<u8> {
    // Only a redaction gives one mark two texts. The base has the one from before that.
    let shared =
        theirs.iter().filter(|line| line.fate == Fate::Shared).map(|it| (it.mark.dot, it.text));
    let shared = HashMap::<Dot, &[u8]>::from_iter(shared);
    let original = |line: &Line<'a>| match shared.get(&line.mark.dot) {
        Some(other) if *other != line.text && placeholders(other) < placeholders(line.text) => {
            *other
        }
        _ => line.text,
    };
    let mut base = Vec::from_iter(ours.iter().filter(|line| line.fate != Fate::New));
    // Where two merges have each kept another of two equal lines in one place, those are one.
    let mut twins = HashMap::<_, usize>::new();
    for line in ours.iter().filter(|line| line.fate == Fate::Removed) {
        *twins.entry((line.anchor, line.text)).or_default() += 1;
    }
    for line in theirs.iter().filter(|line| line.fate == Fate::Removed) {
        match twins.get_mut(&(line.anchor, line.text)) {
            Some(count) if *count > 0 => *count -= 1,
            _ => base.push(line),
        }
    }
    let places = ours.iter().enumerate().map(|(index, line)| (line.mark.dot, index));
    let places = HashMap::<Dot, usize>::from_iter(places);
    base.sort_by_cached_key(|line| (line.anchor.and_then(|it| places.get(&it)), line.offset));
    Vec::from_iter(base.iter().flat_map(|line| [original(line), b"\n"])).concat()
}

/// The anchors after which `own` has replaced a line that `other` lacks too.
fn replacements(own: &[Line<'_>], other: &[Line<'_>]) -> HashSet<Option<Dot>> {
    let others = HashSet::<&[u8]>::from_iter(other.iter().map(|line| line.text));
    let mut surplus = HashMap::<Option<Dot>, isize>::new();
    for line in own.iter().filter(|it| it.fate == Fate::New && it.mark.replaces) {
        *surplus.entry(line.anchor).or_default() += isize::from(!others.contains(line.text));
    }
    for line in other.iter().filter(|line| line.fate == Fate::Removed) {
        *surplus.entry(line.anchor).or_default() -= 1;
    }
    surplus.into_iter().filter(|(_, count)| *count > 0).map(|(anchor, _)| anchor).collect()
}

/// None if one of them has no lines to merge. `known_base` is for sides without a common past.
pub fn merge(
    [ours, theirs]: [Side<'_>; 2],
    known_base: Option<&[u8]>,
    tick: &mut dyn FnMut() -> Dot,
) -> Option<Merged> {
    let (our_lines, their_lines) = (compare(ours, theirs)?, compare(theirs, ours)?);
    let traced = base_of(&our_lines, &their_lines);
    let base = known_base.or((!traced.is_empty()).then_some(&traced));
    let merged = store::merge(base, &ours.text.bytes, &theirs.text.bytes, OnConflict::KeepBoth);
    let is_contested = !replacements(&our_lines, &their_lines)
        .is_disjoint(&replacements(&their_lines, &our_lines));

    // Of equal lines, the one from the branch is known to more machines.
    let known = HashSet::<_>::from_iter(their_lines.iter().map(|line| (line.mark.dot, line.text)));
    let only_ours = our_lines.iter().filter(|line| !known.contains(&(line.mark.dot, line.text)));
    let mut all = Vec::from_iter(their_lines.iter().chain(only_ours));
    all.sort_by_key(|line| line.fate == Fate::Removed);
    let mut marks = HashMap::<&[u8], VecDeque<Mark>>::new();
    all.into_iter().for_each(|line| marks.entry(line.text).or_default().push_back(line.mark));
    let text = Text::new(merged.bytes, false);
    let mark = |line: &[u8]| {
        let known = marks.get_mut(line).and_then(VecDeque::pop_front);
        known.unwrap_or_else(|| Mark { dot: tick(), replaces: false })
    };
    let marks = text.lines().unwrap_or_default().into_iter().map(mark).collect();
    Some(Merged { text, marks, has_conflict: merged.conflict || is_contested })
}
