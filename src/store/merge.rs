//! The three-way merge of lines that every door uses. It never writes conflict markers.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// Past this the diff gets coarser instead of holding up other writers.
const DIFF_TIME: Duration = Duration::from_millis(500);

#[derive(Debug, PartialEq, Eq)]
pub struct Merged {
    pub bytes: Vec<u8>,
    /// Both sides put different texts in place of the same lines.
    pub conflict: bool,
}

/// Some lines of the base, and what one side has in their place.
#[derive(PartialEq)]
pub(super) struct Edit<'a> {
    pub old: Range<usize>,
    pub new: &'a [&'a [u8]],
}

impl Edit<'_> {
    /// Edits that only touch do not overlap, so both sides can add lines at one place.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.old.start < other.old.end && other.old.start < self.old.end
    }
}

/// Lines without their `\n`, so that adding after an unfinished last line does not change it.
pub(super) fn lines(text: &[u8]) -> Vec<&[u8]> {
    let body = text.strip_suffix(b"\n").unwrap_or(text);
    let lines = body.split(|byte| *byte == b'\n');
    if text.is_empty() { Vec::new() } else { lines.collect() }
}

pub(super) fn edits<'a>(base: &[&'a [u8]], side: &'a [&'a [u8]]) -> Vec<Edit<'a>> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    let mut edits = Vec::new();
    for op in capture_diff_slices_deadline(Algorithm::Myers, base, side, deadline) {
        let (tag, old, new) = op.as_tag_tuple();
        if tag == DiffTag::Equal {
            continue;
        }
        // Line by line where that is possible, so that a conflict costs as little as it can.
        let new = &side[new];
        if old.len() == new.len() {
            let pairs = old.zip(new.chunks(1));
            edits.extend(pairs.map(|(line, new)| Edit { old: line..line + 1, new }));
        } else {
            edits.push(Edit { old, new });
        }
    }
    edits
}

/// For each line of `side`, where it is in `base`, unless it is new.
pub(super) fn kept_lines(base: &[&[u8]], side: &[&[u8]]) -> Vec<Option<usize>> {
    let (mut places, mut done) = (Vec::with_capacity(side.len()), 0);
    for edit in edits(base, side) {
        places.extend((done..edit.old.start).map(Some).chain(edit.new.iter().map(|_| None)));
        done = edit.old.end;
    }
    places.extend((done..base.len()).map(Some));
    places
}

/// The result where there are no lines to weave: one side changed nothing, or a text is binary.
pub(super) fn whole(base: &[u8], winner: &[u8], other: &[u8]) -> Option<Merged> {
    let (bytes, conflict) = match () {
        () if other == base || other == winner => (winner, false),
        () if winner == base => (other, false),
        () if [base, winner, other].iter().any(|text| text.contains(&0)) => (winner, true),
        () => return None,
    };
    Some(Merged { bytes: bytes.to_vec(), conflict })
}

/// The lines of `base` that stay, with each addition before the line that it names. Those are in order.
pub(super) fn splice<'a>(
    base: &[&'a [u8]],
    stays: Vec<bool>,
    additions: impl Iterator<Item = (usize, Vec<&'a [u8]>)>,
) -> Vec<&'a [u8]> {
    let (mut spliced, mut additions) = (Vec::new(), additions.peekable());
    let kept = base.iter().zip(stays).map(|(line, stays)| stays.then_some(*line));
    for (position, line) in kept.chain([None]).enumerate() {
        while let Some((_, lines)) = additions.next_if(|(at, _)| *at == position) {
            spliced.extend(lines);
        }
        spliced.extend(line);
    }
    spliced
}

/// Joins merged lines. The final newline is merged too.
pub(super) fn join(mut merged: Vec<&[u8]>, [base, winner, other]: [&[u8]; 3]) -> Vec<u8> {
    let finished = |text: &[u8]| text.last().is_none_or(|byte| *byte == b'\n');
    let decides = if finished(winner) == finished(base) { other } else { winner };
    if finished(decides) && !merged.is_empty() {
        merged.push(b"");
    }
    merged.join(&b'\n')
}

/// Applies what both sides did to `base`. Where they changed the same lines, `winner` wins.
pub fn merge(base: &[u8], winner: &[u8], other: &[u8]) -> Merged {
    if let Some(merged) = whole(base, winner, other) {
        return merged;
    }

    let (base_lines, winner_lines, other_lines) = (lines(base), lines(winner), lines(other));
    let winning = edits(&base_lines, &winner_lines);
    let mut conflict = false;
    let mut kept = edits(&base_lines, &other_lines);
    kept.retain(|edit| {
        let first = winning.partition_point(|won| won.old.end < edit.old.start);
        let mut near = winning[first..].iter().take_while(|won| won.old.start <= edit.old.end);
        let rival = near.find(|won| *won == edit || won.overlaps(edit));
        conflict |= rival.is_some_and(|won| won != edit);
        rival.is_none()
    });
    kept.extend(winning);
    kept.sort_by_key(|edit| (edit.old.start, edit.old.end));
    // Lines that both sides added may be part of a larger edit on one of them.
    kept.dedup_by(|later, earlier| {
        if earlier.old.end != later.old.start {
            false
        } else if earlier.old.is_empty() && later.new.starts_with(earlier.new) {
            std::mem::swap(earlier, later);
            true
        } else {
            later.old.is_empty() && earlier.new.ends_with(later.new)
        }
    });

    let mut merged: Vec<&[u8]> = Vec::new();
    let mut done = 0;
    for edit in kept {
        merged.extend(&base_lines[done.min(edit.old.start)..edit.old.start]);
        merged.extend(edit.new);
        done = done.max(edit.old.end);
    }
    merged.extend(&base_lines[done..]);
    Merged { bytes: join(merged, [base, winner, other]), conflict }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(base: &str, winner: &str, other: &str) -> (String, bool) {
        let result = merge(base.as_bytes(), winner.as_bytes(), other.as_bytes());
        (String::from_utf8(result.bytes).unwrap(), result.conflict)
    }

    #[test]
    fn neighbouring_lines_both_change() {
        assert_eq!(merged("a\nb\n", "A\nb\n", "a\nB\n"), ("A\nB\n".into(), false));
    }

    #[test]
    fn additions_at_one_place_are_both_kept() {
        assert_eq!(merged("a\n", "a\nw\n", "a\no\n"), ("a\no\nw\n".into(), false));
        assert_eq!(merged("", "w\n", "o\n"), ("o\nw\n".into(), false));
        assert_eq!(merged("a", "a\nw\n", "a\no"), ("a\no\nw\n".into(), false));
    }

    #[test]
    fn the_same_edit_on_both_sides_counts_once() {
        assert_eq!(merged("a\nb\n", "a\nx\nb\n", "a\nx\nB\n").0.matches('x').count(), 1);
        assert_eq!(merged("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n"), ("A\nb\nC\n".into(), false));
    }

    #[test]
    fn a_conflict_costs_only_its_line() {
        assert_eq!(merged("a\nb\n", "w\nb\n", "o\nB\n"), ("w\nB\n".into(), true));
    }

    #[test]
    fn binary_files_are_not_mixed() {
        assert_eq!(merged("\0\nb\n", "\0\nB\n", "x\n\0\nb\n"), ("\0\nB\n".into(), true));
    }
}
