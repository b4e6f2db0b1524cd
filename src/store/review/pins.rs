//! A pin says that a person trusts a text, so an agent must not get its own text under one. These
//! are the rules for that while changes are pending. It follows from them that a pinned memory
//! with no accepted text still has the text that a person pinned.

use std::collections::{BTreeMap, BTreeSet};

use crate::store::review_states::ReviewStates;
use crate::store::{Entry, MemPath, Record, ReviewState, Step, Tree, View};

/// The accepted version at `path`, whether or not a change to it is pending.
fn accepted(tree: &Tree, path: &MemPath) -> Option<Entry> {
    let current = tree.memory(path);
    match tree.review_states.get(path) {
        Some(state) => state.accepted.or(current.filter(|entry| entry.pinned)),
        None => current,
    }
}

/// Sets the pin of each memory that an agent creates or moves. A path with an accepted version
/// keeps that one's pin. A new path is pinned only if a pinned memory moves there, within this
/// store or, for `moved_in`, from the other.
pub fn settle_pins(tree: &Tree, steps: &mut BTreeMap<MemPath, Step>, moved_in: &BTreeSet<MemPath>) {
    for step in steps.values_mut().filter(|step| step.before.is_none() || step.from.is_some()) {
        let Some(entry) = step.after.as_mut().filter(|entry| entry.is_memory()) else { continue };
        let brings_pin = moved_in.contains(&step.path)
            || step.from.as_ref().is_some_and(|from| tree.memory(from).is_some_and(|it| it.pinned));
        entry.pinned = accepted(tree, &step.path).map_or(brings_pin, |own| own.pinned);
    }
}

/// `states`, in which the pinned texts that `record` changes or moves count as accepted.
pub fn with_pinned_accepted(record: &Record, states: &ReviewStates) -> ReviewStates {
    let mut states = states.clone();
    for step in record.steps.iter().filter(|step| step.before.is_some_and(|it| it.pinned)) {
        if states.get(&step.path).is_some_and(|state| state.accepted.is_none()) {
            states.set(&step.path, None);
        }
    }
    states
}

/// The accepted text that `step` must take along, if it moves a pinned memory with a pending change.
pub fn moved_along(step: &Step, states: &ReviewStates) -> Option<Entry> {
    let from = step.from.as_ref().filter(|_| step.after.is_some_and(|entry| entry.pinned))?;
    states.get(from)?.accepted
}

/// A pin or an unpin holds for the accepted version too, which outlasts an agent's delete.
pub fn follow_pin(step: &Step, state: &mut Option<ReviewState>) {
    if let Some(accepted) = state.as_mut().and_then(|state| state.accepted.as_mut()) {
        accepted.pinned = step.after.is_some_and(|entry| entry.pinned);
    }
}
