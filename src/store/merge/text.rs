//! The three-way merge of a text. A line of the base stays if both sides kept it, and every line
//! that either added is there once. It never writes conflict markers. Pure.
//!
//! The three-way merge of `similar` does not serve: it takes edits of neighbouring lines and two
//! appends for conflicts, brings back a removed line that the other side moved, and has no deadline.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::lines::{
    Edit, Line, has_mixed_ends, has_words, hunks, join, kept_lines, lines, splice, with_crlf,
    without_crlf,
};
use super::rewordings::{resembles, rewordings};
use crate::text::{fenced_lines, is_binary, strip_mark};

/// What becomes of a line that both sides have reworded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnConflict {
    /// For sides with an equal claim, such as two machines. Nothing is lost, but a person has to
    /// remove one of the texts.
    KeepBoth,
    /// For a save, whose author expects to see their own text. Ours stays in the history.
    KeepTheirs,
    /// For a caller that gives up. Removing what the other side has changed is a conflict too.
    Refuse,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Merged {
    pub bytes: Vec<u8>,
    /// Both sides put different texts in place of the same lines.
    pub conflict: bool,
}

/// What makes two added lines one: the same words under the same heading.
type Identity<'a> = (Line<'a>, Line<'a>);

struct Side<'a> {
    hunks: Vec<Edit<'a>>,
    /// Each edit, with the number of its first new line.
    edits: Vec<(Edit<'a>, usize)>,
    counts: HashMap<Line<'a>, usize>,
    /// For each line. Code has none, since two programs may well share a line.
    identities: Vec<Option<Identity<'a>>>,
}

fn count<'a>(lines: &[Line<'a>]) -> HashMap<Line<'a>, usize> {
    let mut counts = HashMap::new();
    lines.iter().for_each(|line| *counts.entry(*line).or_default() += 1);
    counts
}

/// For each line, whether it is in a code fence. Bytes that are not UTF-8 move no line.
fn fenced(lines: &[Line<'_>]) -> Vec<bool> {
    let bytes = lines.join(&b'\n');
    let text = String::from_utf8_lossy(strip_mark(&bytes));
    let mut fenced = Vec::from_iter(fenced_lines(&text).map(|(_, is_fenced)| is_fenced));
    // An empty last line is lost in the join.
    fenced.resize(lines.len(), false);
    fenced
}

impl<'a> Side<'a> {
    fn new(base: &[Line<'a>], lines: &'a [Line<'a>]) -> Self {
        let (mut added, mut removed) = (0, 0);
        let numbered = |edit: Edit<'a>| {
            let first = edit.old.start + added - removed;
            (added, removed) = (added + edit.new.len(), removed + edit.old.len());
            (edit, first)
        };
        let counts = count(lines);
        let mut heading = Line::default();
        let identity = |(line, in_code): (&Line<'a>, bool)| {
            if !in_code && line.starts_with(b"#") {
                heading = line;
            }
            (!in_code && has_words(line) && counts[line] == 1).then_some((heading, *line))
        };
        let identities = lines.iter().zip(fenced(lines)).map(identity).collect();
        let hunks = hunks(base, lines);
        let edits = hunks.iter().flat_map(Edit::split).map(numbered).collect();
        Self { hunks, edits, counts, identities }
    }

    fn added(&self) -> HashSet<Identity<'a>> {
        let numbers = self.edits.iter().flat_map(|(edit, first)| *first..first + edit.new.len());
        numbers.filter_map(|number| self.identities[number]).collect()
    }

    /// The edits that overlap or touch `edit`.
    fn near<'s>(&'s self, edit: &'s Edit<'a>) -> impl Iterator<Item = &'s Edit<'a>> {
        let first = self.edits.partition_point(|(own, _)| own.old.end < edit.old.start);
        let later = self.edits[first..].iter().map(|(own, _)| own);
        later.take_while(|own| own.old.start <= edit.old.end)
    }
}

fn contains(outer: &[Line<'_>], inner: &[Line<'_>]) -> bool {
    inner.is_empty() || outer.windows(inner.len()).any(|window| window == inner)
}

/// The places in `edit` of the lines that `is_spare` does not reject. If that leaves only blank
/// lines, those are dropped too.
fn remainder<'a>(edit: &Edit<'a>, is_spare: impl Fn(usize, Line<'a>) -> bool) -> Vec<usize> {
    let kept = Vec::from_iter((0..edit.new.len()).filter(|it| !is_spare(*it, edit.new[*it])));
    let emptied = kept.len() < edit.new.len() && !kept.iter().any(|it| has_words(edit.new[*it]));
    if emptied { Vec::new() } else { kept }
}

/// Applies what both sides did to `base`. Without a base no line counts as removed, and it is a
/// conflict if each has lines of its own. Of binary files, theirs is kept.
pub fn merge(base: Option<&[u8]>, ours: &[u8], theirs: &[u8], on_conflict: OnConflict) -> Merged {
    let Some(base) = base else {
        let texts = [ours, theirs].map(without_crlf);
        let [our_lines, their_lines] = texts.each_ref().map(|text| lines(text));
        let common = kept_lines(&our_lines, &their_lines).into_iter().flatten();
        let base = Vec::from_iter(common.flat_map(|index| [our_lines[index], b"\n"])).concat();
        let merged = merge(Some(&base), ours, theirs, on_conflict);
        let has_both = merged.bytes != ours && merged.bytes != theirs;
        return Merged { conflict: merged.conflict || has_both, ..merged };
    };
    let whole = |bytes: &[u8], conflict| Merged { bytes: bytes.to_vec(), conflict };
    if ours == base || ours == theirs {
        return whole(theirs, false);
    } else if theirs == base {
        return whole(ours, false);
    } else if [base, ours, theirs].into_iter().any(is_binary) {
        return whole(theirs, true);
    }
    // An editor that saves with other line ends has reworded no line.
    if let Some(even) =
        [theirs, ours].into_iter().find(|it| has_mixed_ends(base) && !has_mixed_ends(it))
    {
        let is_crlf = matches!(without_crlf(even), Cow::Owned(_));
        let alike =
            |text| if is_crlf { with_crlf(text) } else { without_crlf(&with_crlf(text)).into() };
        let [base, ours, theirs] = [base, ours, theirs].map(alike);
        return merge_even(&base, &ours, &theirs, on_conflict);
    }
    merge_even(base, ours, theirs, on_conflict)
}

/// Each text has one kind of line end throughout, or keeps those of the base.
fn merge_even(base: &[u8], ours: &[u8], theirs: &[u8], on_conflict: OnConflict) -> Merged {
    let texts = [base, ours, theirs].map(without_crlf);
    let [base_is_crlf, ours_is_crlf, theirs_is_crlf] =
        texts.each_ref().map(|text| matches!(text, Cow::Owned(_)));
    let [base_lines, our_lines, their_lines] = texts.each_ref().map(|text| lines(text));
    let (merged, conflict) = merge_lines(&base_lines, &our_lines, &their_lines, on_conflict);
    let bytes = join(merged, [base, theirs, ours]);
    let is_crlf = if theirs_is_crlf == base_is_crlf { ours_is_crlf } else { theirs_is_crlf };
    Merged { bytes: if is_crlf { with_crlf(&bytes) } else { bytes }, conflict }
}

/// The order of the lines that are added at one place.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Ours,
    Theirs,
}

fn merge_lines<'a>(
    base: &[Line<'a>],
    our_lines: &'a [Line<'a>],
    their_lines: &'a [Line<'a>],
    on_conflict: OnConflict,
) -> (Vec<Line<'a>>, bool) {
    let (ours, theirs, in_base) =
        (Side::new(base, our_lines), Side::new(base, their_lines), count(base));
    // A line that one side only moved is not an addition, so the other side's removal holds.
    let is_withdrawn = |line: Line<'_>, own: &Side<'_>, rival: &Side<'_>| {
        let moved = in_base.get(line).is_some_and(|before| own.counts[line] <= *before);
        moved && has_words(line) && !rival.counts.contains_key(line)
    };
    // An edit that is part of a longer one of the other side adds nothing.
    let is_part = |edit: &Edit<'_>| {
        ours.near(edit)
            .any(|rival| rival.new.len() > edit.new.len() && contains(rival.new, edit.new))
    };
    let (mut additions, mut added_by_them) = (Vec::new(), theirs.added());
    // The lines of the base in whose place they have written something that we lack.
    let mut is_contested = vec![false; base.len()];
    // Where their rewording keeps the words, a line of ours without those is an addition.
    let mut keeps_words = vec![false; base.len()];
    for (edit, number) in &theirs.edits {
        let has_news = edit.new.iter().any(|line| !ours.counts.contains_key(line));
        is_contested[edit.old.clone()].fill(has_news);
        if edit.old.len() == 1 {
            let old = edit.old.start;
            keeps_words[old] = edit.new.iter().any(|new| resembles(base[old], new));
        }
        if is_part(edit) {
            let identities = theirs.identities[*number..][..edit.new.len()].iter().flatten();
            identities.for_each(|identity| _ = added_by_them.remove(identity));
        } else {
            let kept = remainder(edit, |_, line| is_withdrawn(line, &theirs, &ours));
            additions
                .extend(kept.into_iter().map(|it| (edit.old.start, Rank::Theirs, edit.new[it])));
        }
    }

    // Our new lines in order. Each that must give way to theirs has the base line that both reword.
    let mut overruled = ours.hunks.iter().flat_map(|hunk| {
        let can_lose =
            on_conflict == OnConflict::KeepTheirs && is_contested[hunk.old.clone()].contains(&true);
        let sources = if can_lose {
            rewordings(base, hunk, |old| !keeps_words[old])
        } else {
            vec![None; hunk.new.len()]
        };
        sources.into_iter().map(|source| source.filter(|line| is_contested[*line]))
    });
    let (mut conflict, mut position) = (false, 0);
    for (edit, number) in &ours.edits {
        let overruled = Vec::from_iter(overruled.by_ref().take(edit.new.len()));
        conflict |= on_conflict == OnConflict::Refuse
            && theirs.near(edit).any(|rival| rival != edit && rival.overlaps(edit));
        if theirs.near(edit).any(|rival| contains(rival.new, edit.new)) {
            continue;
        }
        let kept = remainder(edit, |index, line| {
            let identity = ours.identities[number + index];
            is_withdrawn(line, &ours, &theirs)
                || identity.is_some_and(|it| added_by_them.contains(&it))
        });
        conflict |= !kept.is_empty() && is_contested[edit.old.clone()].contains(&true);
        position = position.max(edit.old.start);
        for index in kept {
            match overruled[index] {
                // What followed it now follows their line.
                Some(line) => (conflict, position) = (true, position.max(line + 1)),
                None => additions.push((position, Rank::Ours, edit.new[index])),
            }
        }
    }
    additions.sort_by_key(|(position, rank, _)| (*position, *rank));

    let mut stays = vec![true; base.len()];
    for (edit, _) in ours.edits.iter().chain(&theirs.edits) {
        stays[edit.old.clone()].fill(false);
    }
    let merged = splice(base, stays, additions.into_iter().map(|(at, _, line)| (at, vec![line])));
    // If the result is their lines in another order, and we moved none, take their order. A
    // reordered text would count as one more change.
    let mut our_additions = ours.edits.iter().flat_map(|(edit, _)| edit.new);
    let is_theirs = count(&merged) == theirs.counts
        && our_additions.all(|line| !in_base.contains_key(line) || !has_words(line));
    (if is_theirs { their_lines.to_vec() } else { merged }, conflict)
}
