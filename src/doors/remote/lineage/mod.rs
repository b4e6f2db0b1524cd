//! A memory's identity and all that has happened to it, as far as a merge must know. Pure. The order
//! of fields and variants is part of the formats of the store and of the branch.

pub mod clock;
pub mod join;
mod merge;
pub mod trace;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::store::{MemPath, Time, fingerprint};
use clock::{Clock, Dot, Dotted};
use trace::{Edit, LineHash, Text, Trace};

const MAX_REMEMBERED: usize = 32;

pub type Id = u64;

/// One run of one daemon, or one change in a plain clone. None ever continues another's counts.
#[derive(Clone, Copy)]
pub struct Replica(pub u128);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Credit {
    pub actor: String,
    pub host: Option<String>,
    /// Whose machine that is.
    pub person: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PendingReview {
    pub actors: Vec<String>,
    pub since: Time,
}

impl PendingReview {
    pub fn joined(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        all.into_iter().reduce(|mut first, other| {
            other.actors.into_iter().for_each(|actor| remember(&mut first.actors, actor));
            Self { since: first.since.min(other.since), ..first }
        })
    }
}

/// Where the text is from, until somebody edits it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    #[default]
    Written,
    /// It was there before the first sync, so it may be an old version of another memory.
    Found,
    /// It is a committed mirror's copy of another store's memory.
    Copied,
}

/// A memory has two texts, which are the same unless a change waits for review.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Both<T> {
    pub current: T,
    pub accepted: T,
}

impl<T> Both<T> {
    pub fn each(&self) -> [&T; 2] {
        [&self.current, &self.accepted]
    }

    pub fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> Both<U> {
        Both { current: change(&self.current), accepted: change(&self.accepted) }
    }
}

pub type Texts = Both<Option<Text>>;

impl Texts {
    pub fn differ(&self) -> bool {
        let bodies = self.map(|text| text.as_ref().map(|it| it.body));
        bodies.current != bodies.accepted
    }

    pub fn line_hashes(&self) -> Both<Vec<LineHash>> {
        let line_hashes =
            |text: &Option<Text>| text.as_ref().map(Text::line_hashes).unwrap_or_default();
        let current = line_hashes(&self.current);
        Both {
            accepted: if self.differ() { line_hashes(&self.accepted) } else { current.clone() },
            current,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    /// Several, once memories have met at one path.
    pub ids: BTreeSet<Id>,
    pub clock: Clock,
    /// None in a tombstone.
    pub name: Dotted<Option<MemPath>>,
    pub executable: Dotted<bool>,
    pub pin: Dotted<Option<Credit>>,
    pub traces: Both<Trace>,
    pub pending: Option<PendingReview>,
    /// When the text changed. It orders the brief, and decides nothing.
    pub modified: Time,
    /// Who changed anything last, and who wrote the text.
    pub changed_by: Credit,
    pub written_by: Credit,
    pub origin: Origin,
    /// Short hashes of its last names, and of its last texts on a branch. They recognise a copy from
    /// before the first sync.
    pub names: Vec<u32>,
    pub past_texts: Vec<u32>,
}

/// A lineage with its texts at hand.
#[derive(Clone, Debug)]
pub struct Memory {
    pub lineage: Lineage,
    pub texts: Texts,
}

pub fn name_hash(path: &MemPath) -> u32 {
    fingerprint(0, &path.relative()) as u32
}

/// Adds to a list that forgets its oldest.
pub fn remember<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.drain(..list.len().saturating_sub(MAX_REMEMBERED - 1));
        list.push(item);
    }
}

impl Lineage {
    pub fn new(id: Id) -> Self {
        Self { ids: [id].into(), ..Self::default() }
    }

    /// The id that it is filed under.
    pub fn id(&self) -> Id {
        self.ids.first().copied().unwrap_or_default()
    }

    pub fn path(&self) -> Option<&MemPath> {
        self.name.value.as_ref()
    }

    /// The path, if there is a file.
    pub fn file(&self) -> Option<&MemPath> {
        self.path().filter(|_| self.traces.current.hash.is_some())
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.ids.is_superset(&other.ids) && self.clock.covers(&other.clock)
    }

    /// To whom the step from `earlier` is put down. To pin or accept a text is not to write it.
    pub fn credit(&self, earlier: Option<&Self>) -> &Credit {
        let has_text = earlier.is_some_and(|it| it.traces.current.hash == self.traces.current.hash);
        if has_text { &self.changed_by } else { &self.written_by }
    }

    /// Each memory has counts of its own, so that two of them can become one.
    pub fn tick(&mut self, replica: Replica) -> Dot {
        self.clock.tick(fingerprint(replica.0, &self.id()))
    }

    pub fn rename(&mut self, replica: Replica, path: &MemPath) {
        if self.path() != Some(path) {
            self.name = Dotted { value: Some(path.clone()), dot: self.tick(replica) };
            remember(&mut self.names, name_hash(path));
        }
    }

    pub fn set_executable(&mut self, replica: Replica, value: bool) {
        if self.executable.value != value {
            self.executable = Dotted { value, dot: self.tick(replica) };
        }
    }

    pub fn set_pin(&mut self, replica: Replica, value: Option<Credit>) {
        if self.pin.value.is_some() != value.is_some() {
            self.pin = Dotted { value, dot: self.tick(replica) };
        }
    }

    /// `old` has the line hashes of the text before.
    pub fn edit_current(&mut self, replica: Replica, old: &[LineHash], new: Option<&Text>) {
        let trace = self.traces.current.clone();
        self.traces.current = trace.edited(old, new, &mut || self.tick(replica));
        self.origin = Origin::Written;
    }

    pub fn edit_accepted(&mut self, replica: Replica, old: &[LineHash], new: Option<&Text>) {
        let trace = self.traces.accepted.clone();
        self.traces.accepted = trace.edited(old, new, &mut || self.tick(replica));
    }

    /// Edits those of the texts that `has_changed` names.
    pub fn edit(
        &mut self,
        replica: Replica,
        old: &Both<Vec<LineHash>>,
        new: &Texts,
        has_changed: Both<bool>,
    ) {
        let are_one = self.traces.current == self.traces.accepted && !new.differ();
        if has_changed.current {
            self.edit_current(replica, &old.current, new.current.as_ref());
        }
        if are_one {
            self.traces.accepted = self.traces.current.clone();
        } else if has_changed.accepted {
            self.edit_accepted(replica, &old.accepted, new.accepted.as_ref());
        }
    }

    /// Says that the last edit, from `old`, was a redaction.
    pub fn count_as_redaction_of(&mut self, old: &Both<Trace>) {
        self.traces.current.count_as_redaction_of(&old.current);
        self.traces.accepted.count_as_redaction_of(&old.accepted);
    }

    /// Call after the texts have changed. If neither is left, it becomes a tombstone.
    pub fn settle(&mut self, texts_differ: bool, pending: Option<PendingReview>) {
        let unknown = || PendingReview { actors: vec!["unknown".into()], since: self.modified };
        self.pending = texts_differ.then(|| pending.unwrap_or_else(unknown));
        if self.traces.each().iter().all(|trace| trace.hash.is_none()) {
            self.name.value = None;
        }
    }

    /// Counts from now on as the later version of `other`, and takes nothing from it.
    pub fn supersede(&mut self, other: &Self) {
        self.ids.extend(&other.ids);
        self.clock.absorb(&other.clock);
    }

    /// Makes a tombstone forget its lines, so that no edit elsewhere brings any of them back.
    pub fn erase(&mut self, replica: Replica) {
        let trace =
            Trace::new(None, [], vec![Edit { dot: self.tick(replica), is_redaction: true }]);
        self.traces = Both { current: trace.clone(), accepted: trace };
    }

    /// Notes that its text is on a branch.
    pub fn publish(&mut self) {
        if let Some(hash) = self.traces.current.hash {
            remember(&mut self.past_texts, hash);
        }
    }

    /// Whether this is a copy of `other` as that is or once was, though they share no id.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        let has_name = self.path().is_some_and(|path| other.names.contains(&name_hash(path)));
        let had = |one: &Self, other: &Self| {
            other.traces.current.hash.is_some_and(|it| one.past_texts.contains(&it))
        };
        let had_text = had(other, self);
        has_name
            && self.ids.is_disjoint(&other.ids)
            && match self.origin {
                Origin::Written => false,
                Origin::Found => had_text,
                Origin::Copied => had_text || (other.origin != Origin::Copied && !had(self, other)),
            }
    }
}

impl Memory {
    /// Changes the texts as an edit on this machine.
    pub fn edit(&mut self, replica: Replica, new: Texts) {
        let [old_bodies, bodies] =
            [&self.texts, &new].map(|it| it.map(|it| it.as_ref().map(|it| it.body)));
        let has_changed = Both {
            current: old_bodies.current != bodies.current,
            accepted: old_bodies.accepted != bodies.accepted,
        };
        self.lineage.edit(replica, &self.texts.line_hashes(), &new, has_changed);
        self.lineage.settle(new.differ(), self.lineage.pending.clone());
        self.texts = new;
    }
}
