//! Joining this machine's version of a memory with the branch's. Pure.

use std::collections::{BTreeSet, HashSet};

use super::clock::{Clock, Dot, Dotted};
use super::merge::{Side, merge};
use super::trace::{Edit, Mark, Text, Trace};
use super::{Both, Lineage, Memory, Origin, PendingReview, Replica, Texts, remember};
use crate::store::{Bytes, Review};

/// What this machine knows of a memory besides its lineage.
pub struct Circumstances {
    pub replica: Replica,
    pub review: Review,
    /// The copy that ours was edited from, before it was ever synced.
    pub copy: Option<Bytes>,
}

pub enum NewConflict {
    /// Both put different lines in one place. These are the texts before the merge.
    Lines([Bytes; 2]),
    /// Theirs cannot be merged by lines, and needs another name.
    Whole(Text, Option<PendingReview>),
}

/// One of the two texts of one side.
#[derive(Clone, Copy)]
struct Version<'a> {
    text: Option<&'a Text>,
    trace: &'a Trace,
    clock: &'a Clock,
}

impl<'a> Version<'a> {
    fn both_of(memory: &'a Memory) -> Both<Self> {
        let Memory { lineage: Lineage { traces, clock, .. }, texts } = memory;
        Both {
            current: Self { text: texts.current.as_ref(), trace: &traces.current, clock },
            accepted: Self { text: texts.accepted.as_ref(), trace: &traces.accepted, clock },
        }
    }

    fn has_seen(self, other: Self) -> bool {
        other.trace.edits.iter().all(|edit| self.clock.has_seen(edit.dot))
    }

    fn side(self) -> Option<Side<'a>> {
        Some(Side { text: self.text?, trace: self.trace, clock: self.clock })
    }

    fn taken(self, edits: Vec<Edit>) -> Outcome {
        let trace = Trace::new(self.text, self.trace.marks(), edits);
        Outcome { text: self.text.cloned(), trace, new_conflict: None }
    }

    /// An edit beats a delete, but brings back no line that `deleted` had lost before.
    fn against(self, deleted: Self, edits: Vec<Edit>) -> Outcome {
        let is_moot = |edit: &Edit| edit.is_redaction || deleted.clock.has_seen(edit.dot);
        // A merge may have left nothing of an edit, so that this is the very text that was deleted.
        let marks = self.trace.marks();
        let is_same = !marks.is_empty() && marks == deleted.trace.marks();
        if is_same || self.trace.edits.iter().all(is_moot) {
            return deleted.taken(edits);
        }
        self.without_lost(deleted, edits)
    }

    fn without_lost(self, deleted: Self, edits: Vec<Edit>) -> Outcome {
        let last = HashSet::<Dot>::from_iter(deleted.trace.marks().iter().map(|mark| mark.dot));
        // A rewording of an erased line may still hold the secret.
        let is_erased = deleted.trace.is_erased();
        let is_old = |mark: &Mark| deleted.clock.has_seen(mark.dot) || (is_erased && mark.replaces);
        let stays = |mark: &Mark| last.contains(&mark.dot) || !is_old(mark);
        let marks = self.trace.marks();
        if marks.iter().all(stays) {
            return self.taken(edits);
        }
        let text = self.text.and_then(|text| {
            let lines = text.bytes.split_inclusive(|byte| *byte == b'\n').zip(&marks);
            let rest = Vec::from_iter(lines.filter(|(_, mark)| stays(mark)).map(|(line, _)| line))
                .concat();
            (!rest.is_empty()).then(|| Text::new(rest, false))
        });
        Outcome {
            trace: Trace::new(text.as_ref(), marks.into_iter().filter(stays), edits),
            text,
            new_conflict: None,
        }
    }
}

struct Outcome {
    text: Option<Text>,
    trace: Trace,
    new_conflict: Option<NewConflict>,
}

/// The edits that neither side has written over.
fn last_edits(sides: [Version<'_>; 2]) -> Vec<Edit> {
    let stands = |edit: &Edit| {
        sides.iter().all(|it| it.trace.edits.contains(edit) || !it.clock.has_seen(edit.dot))
    };
    let all = BTreeSet::from_iter(sides.iter().flat_map(|side| side.trace.edits.clone()));
    all.into_iter().filter(stands).collect()
}

fn join_versions(
    sides @ [ours, theirs]: [Version<'_>; 2],
    copy: Option<&[u8]>,
    tick: &mut dyn FnMut() -> Dot,
) -> Outcome {
    if theirs.has_seen(ours) {
        return theirs.taken(theirs.trace.edits.clone());
    } else if ours.has_seen(theirs) {
        return ours.taken(ours.trace.edits.clone());
    }
    let edits = last_edits(sides);
    let Some((own, other)) = ours.side().zip(theirs.side()) else {
        return if ours.text.is_some() {
            ours.against(theirs, edits)
        } else {
            theirs.against(ours, edits)
        };
    };
    match merge([own, other], copy, tick) {
        Some(merged) => Outcome {
            trace: Trace::new(Some(&merged.text), merged.marks, edits),
            text: Some(merged.text),
            new_conflict: merged
                .has_conflict
                .then(|| NewConflict::Lines([own, other].map(|it| it.text.bytes.clone()))),
        },
        None if own.text.body == other.text.body => theirs.taken(edits),
        None => Outcome {
            new_conflict: Some(NewConflict::Whole(other.text.clone(), None)),
            ..ours.taken(edits)
        },
    }
}

/// `original`, which from now on counts as newer than `copy`.
fn without_copy(mut original: Memory, copy: Memory, replica: Replica) -> Memory {
    let (lineage, copy) = (&mut original.lineage, copy.lineage);
    lineage.supersede(&copy);
    lineage.tick(replica);
    let is_same = lineage.traces.current.hash == copy.traces.current.hash;
    if is_same && copy.origin == Origin::Found && lineage.pin == Dotted::default() {
        lineage.pin = copy.pin;
    }
    original
}

fn has_same_lines(texts: &Texts) -> bool {
    let sorted = |text: &'_ Option<Text>| {
        let mut lines = Vec::from_iter(text.as_ref()?.lines()?.into_iter().map(<[u8]>::to_vec));
        lines.sort_unstable();
        Some(lines)
    };
    sorted(&texts.current).is_some_and(|lines| Some(lines) == sorted(&texts.accepted))
}

/// All of a joined lineage but what follows from its texts.
fn join_facts(ours: &Lineage, theirs: &Lineage) -> Lineage {
    let (mut joined, clocks) = (theirs.clone(), [&ours.clock, &theirs.clock]);
    joined.supersede(ours);
    joined.name = match (ours.path(), theirs.path()) {
        (Some(_), Some(_)) => Dotted::later([&ours.name, &theirs.name], clocks),
        (Some(_), None) => ours.name.clone(),
        (None, _) => theirs.name.clone(),
    };
    joined.executable = Dotted::later([&ours.executable, &theirs.executable], clocks);
    joined.pin = Dotted::later([&ours.pin, &theirs.pin], clocks);
    // What the branch learns from it is what this side has done.
    joined.changed_by = ours.changed_by.clone();
    if ours.traces.current.edits.iter().any(|edit| !theirs.clock.has_seen(edit.dot)) {
        joined.written_by = ours.written_by.clone();
    }
    joined.modified = ours.modified.max(theirs.modified);
    joined.origin = if ours.origin == theirs.origin { ours.origin } else { Origin::Written };
    ours.names.iter().for_each(|name| remember(&mut joined.names, *name));
    ours.past_texts.iter().for_each(|text| remember(&mut joined.past_texts, *text));
    joined
}

pub fn join(ours: Memory, theirs: Memory, known: &Circumstances) -> (Memory, Option<NewConflict>) {
    let replica = known.replica;
    if theirs.lineage.covers(&ours.lineage) {
        return (theirs, None);
    } else if ours.lineage.is_copy_of(&theirs.lineage) {
        return (without_copy(theirs, ours, replica), None);
    } else if theirs.lineage.is_copy_of(&ours.lineage) {
        return (without_copy(ours, theirs, replica), None);
    }
    let mut lineage = join_facts(&ours.lineage, &theirs.lineage);
    let (own, other) = (Version::both_of(&ours), Version::both_of(&theirs));
    let copy = known.copy.as_deref().filter(|_| ours.lineage.ids.is_disjoint(&theirs.lineage.ids));
    let tick = &mut || lineage.tick(replica);
    let current = join_versions([own.current, other.current], copy, tick);
    let mut accepted = join_versions([own.accepted, other.accepted], copy, tick);
    // What an edit has brought back is as accepted as it was.
    let survivor = match (ours.lineage.path(), theirs.lineage.path()) {
        (Some(_), None) => Some((own.accepted, other.accepted)),
        (None, Some(_)) => Some((other.accepted, own.accepted)),
        _ => None,
    };
    if let Some((survivor, deleted)) = survivor.filter(|_| current.text.is_some()) {
        accepted = survivor.without_lost(deleted, accepted.trace.edits);
    }
    lineage.traces = Both { current: current.trace, accepted: accepted.trace };
    // Two machines may merge differently, so the result is news to both sides.
    lineage.tick(replica);

    let texts = Both { current: current.text, accepted: accepted.text };
    let pending = PendingReview::joined(
        [&ours, &theirs].into_iter().filter_map(|it| it.lineage.pending.clone()),
    );
    let mut joined = Memory { lineage, texts: texts.clone() };
    let pinner = [&ours, &theirs].into_iter().find(|it| it.lineage.pin == joined.lineage.pin);
    let accepted = match pinner.filter(|it| it.lineage.pin.value.is_some()) {
        _ if pending.is_none() || has_same_lines(&texts) => texts.current.clone(),
        // A pin vouches for the text that it was put on, and for no other.
        Some(pinner)
            if texts.accepted.is_none()
                && known.review == Review::Optional
                && pinner.lineage.traces.current.hash != joined.lineage.traces.current.hash =>
        {
            texts.current.as_ref().and(pinner.texts.current.clone())
        }
        _ => texts.accepted,
    };
    joined.lineage.pending = pending;
    joined.edit(replica, Both { current: texts.current, accepted });
    let new_conflict = match current.new_conflict {
        Some(NewConflict::Whole(text, _)) => Some(NewConflict::Whole(text, theirs.lineage.pending)),
        new_conflict => new_conflict,
    };
    (joined, new_conflict)
}
