//! What a record does to the review states. It runs as the record is made, so no door can forget it.
//!
//! An agent's step makes its path pending. A person's edit of a pending memory is carried over to
//! the accepted text, without the agent's lines.

use std::collections::HashSet;

use super::carry::carry;
use super::pins;
use crate::store::record::ReviewStep;
use crate::store::review_states::{PendingLines, ReviewStates};
use crate::store::txn::Staged;
use crate::store::{
    AuthorKind, Body, Bytes, Content, Entry, Hashed, MemPath, OnConflict, Record, Result, Review,
    ReviewState, Step, Store, merge, step_at, worded_lines,
};
use crate::text::changed_lines;

/// More names would only make every record longer.
const MAX_ACTORS: usize = 20;
/// The history names the user for such a change, but nobody knows that it was theirs.
const UNKNOWN: &str = "unknown";

#[derive(Default)]
pub struct Outcome {
    pub steps: Vec<ReviewStep>,
    /// The accepted texts that are new, and must be stored with the record.
    pub texts: Vec<Hashed>,
}

/// Works out the new state of each path of one record.
struct Update<'a> {
    record: &'a Record,
    states: &'a ReviewStates,
    store: &'a Store,
    staged: &'a Staged,
    texts: Vec<Hashed>,
}

fn memory(entry: Option<Entry>) -> Option<Entry> {
    entry.filter(Entry::is_memory)
}

fn body(entry: Option<Entry>) -> Option<Body> {
    memory(entry).map(|entry| entry.body)
}

/// Empty if there is none, or it is lost. `made` are accepted texts that are not stored yet.
pub fn text_of(
    body: Option<Body>,
    made: &[Hashed],
    store: &Store,
    staged: &Staged,
) -> Result<Bytes> {
    let read = |content| match made.iter().rfind(|text| text.content == content) {
        Some(text) => Ok(text.bytes()),
        None => staged.read(store, content),
    };
    match body.and_then(Body::content).map(read).transpose() {
        Err(error) if error.is_lost_content() => Ok(Bytes::default()),
        text => text.map(Option::unwrap_or_default),
    }
}

pub fn effects_of(
    record: &Record,
    store: &Store,
    states: &ReviewStates,
    staged: &Staged,
) -> Result<Outcome> {
    let (given, review) = (&staged.reviews, store.options.review);
    let vouched = match review {
        Review::Optional => &pins::with_pinned_accepted(record, states),
        Review::Required => states,
    };
    let (mut update, mut after) =
        (Update { record, states: vouched, store, staged, texts: Vec::new() }, given.clone());
    for step in record.steps.iter().filter(|step| !given.contains_key(&step.path)) {
        if body(step.before) != body(step.after) {
            let state = if review.holds_back(record.author.kind) {
                update.after_agent(step)
            } else {
                let state = update.after_person(step)?;
                update.without_accepting(step, state, staged.pending_lines.get(&step.path))?
            };
            after.insert(step.path.clone(), state);
        }
    }
    for step in record.steps.iter().filter(|step| step.changes_pin()) {
        let state =
            after.entry(step.path.clone()).or_insert_with(|| states.state(&step.path).cloned());
        pins::follow_pin(step, state);
    }
    let step = |(path, after): (MemPath, _)| ReviewStep {
        before: states.state(&path).cloned(),
        after,
        path,
    };
    let steps = after.into_iter().map(step).filter(|step| step.before != step.after).collect();
    Ok(Outcome { steps, texts: update.texts })
}

impl Update<'_> {
    fn after_agent(&self, step: &Step) -> Option<ReviewState> {
        let (accepted, since) = (memory(step.before), self.record.time);
        let first = ReviewState { accepted, actors: Vec::new(), since, withdrawn: None };
        let mut state = self.states.get(&step.path).cloned().unwrap_or(first);
        state.accepted = state.accepted.or(pins::moved_along(step, self.states));
        let author = &self.record.author;
        let actor = if author.kind == AuthorKind::Unknown { UNKNOWN } else { &author.actor };
        if state.actors.iter().all(|it| it != actor) && state.actors.len() < MAX_ACTORS {
            state.actors.push(actor.to_owned());
        }
        (state.accepted_body() != body(step.after)).then_some(state)
    }

    /// The agents' changes that `step` starts from, with the version that holds them.
    fn pending_in(&self, step: &Step) -> Option<(&ReviewState, Option<Body>)> {
        let moved = step.from.as_ref().and_then(|from| {
            Some((
                self.states.get(from)?,
                body(step_at(&self.record.steps, from.relative())?.before),
            ))
        });
        moved.or_else(|| {
            let (before, state) = (body(step.before), self.states.state(&step.path)?);
            // An editor removes or empties a file before it writes it.
            let is_back =
                before.is_none_or(|it| it.size() == 0) || state.withdrawn == body(step.after);
            match state.withdrawn {
                None => Some((state, before)),
                withdrawn => is_back.then_some((state, withdrawn)),
            }
        })
    }

    fn after_person(&mut self, step: &Step) -> Result<Option<ReviewState>> {
        let Some((state, old)) = self.pending_in(step).map(|(it, old)| (it.clone(), old)) else {
            return Ok(self.states.state(&step.path).cloned());
        };
        let (new, mut accepted) = (body(step.after), state.accepted_body());
        // A rename back, to where an agent's own rename has left the accepted text.
        if let Some(left) =
            self.states.get(&step.path).filter(|_| step.from.is_some() && step.before.is_none())
        {
            accepted = self.joined(left.accepted_body(), accepted)?;
        }
        let accepted = match (old, new) {
            _ if new == old || new == accepted => accepted,
            (Some(Body::File(old)), Some(Body::File(new))) if new.size > 0 => {
                self.carried(accepted, old, new)?
            }
            _ => new,
        };
        Ok(match accepted == new {
            true => old.map(|old| ReviewState { withdrawn: Some(old), ..state }),
            false => Some(state.with_accepted(accepted, self.record.time)),
        })
    }

    /// The agents' lines in the version that was withdrawn at `path`. An editor may still hold them.
    fn withdrawn_lines(&self, path: &MemPath) -> Result<Option<PendingLines>> {
        let Some(state) = self.states.state(path).filter(|it| it.withdrawn.is_some()) else {
            return Ok(None);
        };
        let (theirs, accepted) = (self.text(state.withdrawn)?, self.text(state.accepted_body())?);
        let lines = (&worded_lines(&theirs) - &worded_lines(&accepted)).into_iter();
        Ok(Some(PendingLines {
            lines: lines.map(|line| line.trim_ascii().to_vec()).collect(),
            state: state.clone(),
        }))
    }

    /// `state`, without the agents' lines that `step` would bring into the accepted text: those that
    /// were withdrawn at its path, and the `given` ones.
    fn without_accepting(
        &mut self,
        step: &Step,
        state: Option<ReviewState>,
        given: Option<&PendingLines>,
    ) -> Result<Option<ReviewState>> {
        let pending_lines =
            Vec::from_iter(self.withdrawn_lines(&step.path)?.into_iter().chain(given.cloned()));
        let (Some(latest), Some(Body::File(_))) = (pending_lines.last(), body(step.after)) else {
            return Ok(state);
        };
        let pending = state.as_ref().filter(|it| it.withdrawn.is_none());
        let earlier =
            self.states.get(&step.path).map_or(body(step.before), ReviewState::accepted_body);
        let (old, new) = (
            self.text(earlier)?,
            self.text(pending.map_or(body(step.after), ReviewState::accepted_body))?,
        );
        let is_pending = |line: &[u8]| pending_lines.iter().any(|it| it.lines.contains(line));
        let [_, changed] = changed_lines(&old, &new, 0);
        if !changed.split(|byte| *byte == b'\n').any(|line| is_pending(line.trim_ascii())) {
            return Ok(state);
        }
        let known: HashSet<&[u8]> =
            worded_lines(&old).into_iter().map(<[u8]>::trim_ascii).collect();
        let is_agents = |line: &[u8]| !known.contains(line) && is_pending(line);
        let lines = new.split_inclusive(|byte| *byte == b'\n');
        let text = Vec::from_iter(lines.filter(|line| !is_agents(line.trim_ascii()))).concat();
        if text.len() == new.len() {
            return Ok(state);
        }
        let is_something = earlier.is_some() || !worded_lines(&text).is_empty();
        let accepted = if is_something { Some(self.keep(text)) } else { None };
        Ok(Some(pending.unwrap_or(&latest.state).with_accepted(accepted, self.record.time)))
    }

    /// Has a new accepted text stored with the record.
    fn keep(&mut self, text: Vec<u8>) -> Body {
        Body::File(self.texts.push_mut(self.store.contents.hash(text, None)).content)
    }

    fn text(&self, body: Option<Body>) -> Result<Bytes> {
        // Only the newest can be asked for, and a search of all would take long in a large record.
        text_of(body, self.texts.last().map_or(&[], std::slice::from_ref), self.store, self.staged)
    }

    fn joined(&mut self, first: Option<Body>, second: Option<Body>) -> Result<Option<Body>> {
        if first.is_none() || second.is_none() || first == second {
            return Ok(first.or(second));
        }
        let both = merge(None, &self.text(first)?, &self.text(second)?, OnConflict::KeepBoth).bytes;
        Ok(Some(self.keep(both)))
    }

    /// `accepted`, with a person's edit from `old` to `new`.
    fn carried(
        &mut self,
        accepted: Option<Body>,
        old: Content,
        new: Content,
    ) -> Result<Option<Body>> {
        let (before, after) =
            (self.text(Some(Body::File(old)))?, self.staged.read(self.store, new)?);
        let text = carry(&self.text(accepted)?, &before, &after);
        let text = self.store.contents.hash(text, accepted.and_then(Body::content));
        let content = text.content;
        if content != new && content.size > 0 {
            self.texts.push(text);
        }
        Ok((content.size > 0 || accepted.is_some()).then_some(Body::File(content)))
    }
}
