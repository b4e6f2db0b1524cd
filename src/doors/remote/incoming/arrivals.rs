//! One batch from the branch: which memories here each of its lineages meets, and what they become.

use std::collections::{BTreeMap, BTreeSet};

use super::staging::{Arrival, stage};
use crate::doors::remote::ledger::{Ledger, Row};
use crate::doors::remote::lineage::join::{Circumstances, join};
use crate::doors::remote::lineage::trace::Text;
use crate::doors::remote::lineage::{Id, Lineage, Memory, Origin, Texts, name_hash};
use crate::store::{Conflict, MemPath, Notes, Redacted, Result, Store, Txn};

pub struct Arrivals<'a> {
    store: &'a Store,
    /// It lacks the rows that the arrivals go on from, until they are staged.
    ledger: &'a mut Ledger,
    redacted: Redacted,
    all: Vec<Arrival>,
}

impl<'a> Arrivals<'a> {
    pub fn new(store: &'a Store, ledger: &'a mut Ledger) -> Result<Self> {
        Ok(Self { store, ledger, redacted: store.redacted()?, all: Vec::new() })
    }

    /// Joins `theirs` with the memories here that it is a version of. Returns the ids of all.
    pub fn add(&mut self, theirs: Memory, conflicts: Vec<Conflict>) -> Result<BTreeSet<Id>> {
        if self.ledger.covers(&theirs.lineage) {
            return Ok(BTreeSet::new());
        }
        let ids =
            Vec::from_iter(theirs.lineage.ids.iter().copied().chain(self.copies(&theirs.lineage)));
        let mut arrival = Arrival { conflicts, ..Arrival::new(theirs) };
        for id in ids {
            if let Some(row) = self.ledger.take(id) {
                arrival = self.meet(row, arrival)?;
            }
        }
        self.redact(&mut arrival.memory);
        Ok(self.all.push_mut(arrival).memory.lineage.ids.clone())
    }

    /// The memories here that are old copies of `theirs`, or else the one that it is an old copy of.
    fn copies(&self, theirs: &Lineage) -> Vec<Id> {
        let is_copy = |row: &&Row| {
            let is_edited_copy =
                row.copy.is_some() && theirs.path().is_some() && row.lineage.path().is_some();
            row.lineage.is_copy_of(theirs)
                || (is_edited_copy && theirs.names.contains(&name_hash(&row.place)))
        };
        let copies = theirs.names.iter().flat_map(|hash| self.ledger.named(*hash)).filter(is_copy);
        let may_be_copy = theirs
            .path()
            .filter(|_| theirs.origin != Origin::Written && self.ledger.get(theirs.id()).is_none());
        let originals = may_be_copy.into_iter().flat_map(|path| self.ledger.named(name_hash(path)));
        let original = originals
            .filter(|row| theirs.is_copy_of(&row.lineage))
            .max_by_key(|row| row.lineage.path() == theirs.path());
        copies.chain(original).map(|row| row.lineage.id()).collect()
    }

    fn circumstances(&self) -> Circumstances {
        let (replica, review) = (self.ledger.replica, self.store.options.review);
        Circumstances { replica, review, copy: None }
    }

    fn meet(&mut self, row: Row, mut arrival: Arrival) -> Result<Arrival> {
        let is_held = self.ledger.state.held.remove(&row.place).is_some();
        arrival
            .replaces
            .extend((row.lineage.path().is_some() || is_held).then(|| row.place.clone()));
        arrival.last_place = row.place.clone();
        if arrival.memory.lineage.covers(&row.lineage) {
            return Ok(arrival);
        }
        let ours = match row.memory(self.store) {
            Ok(ours) => ours,
            // It was deleted here, and the history has lost it since.
            Err(_) if is_held => return Ok(arrival),
            Err(error) => return Err(error),
        };
        let copy = row.copy.and_then(|content| self.store.contents.read(content).ok());
        let known = Circumstances { copy, ..self.circumstances() };
        Ok(Self::joined(ours, arrival, &known))
    }

    fn joined(ours: Memory, mut arrival: Arrival, known: &Circumstances) -> Arrival {
        let (memory, new_conflict) = join(ours, arrival.memory, known);
        arrival.new_conflicts.extend(new_conflict);
        Arrival { memory, ..arrival }
    }

    /// Takes out what was redacted here. That is a change of ours, and so reaches the others.
    fn redact(&mut self, memory: &mut Memory) {
        let replica = self.ledger.replica;
        let cleaned =
            |text: &Text| Some(Text::new(self.redacted.removed_from(&text.bytes)?, text.is_link()));
        let texts: Texts = memory.texts.map(|text| text.as_ref().and_then(cleaned));
        if texts.each().iter().any(|text| text.is_some()) {
            let (old, Texts { current, accepted }) = (memory.texts.clone(), texts);
            let traces = memory.lineage.traces.clone();
            memory.edit(
                replica,
                Texts { current: current.or(old.current), accepted: accepted.or(old.accepted) },
            );
            memory.lineage.count_as_redaction_of(&traces);
            memory.lineage.past_texts.clear();
            self.ledger.state.has_erased = true;
        }
        let masked = memory.lineage.path().map(|path| self.redacted.masked_path(path));
        if let Some(masked) = masked.filter(|masked| Some(masked) != memory.lineage.path()) {
            memory.lineage.names.clear();
            memory.lineage.rename(replica, &masked);
            self.ledger.state.has_erased = true;
        }
    }

    /// Stages them all, and returns the ledger's notes that belong to that change.
    pub fn stage(mut self, txn: &mut Txn<'_>) -> Result<Notes> {
        let (mut tombstones, mut living) = (Vec::new(), BTreeMap::<MemPath, Arrival>::new());
        for mut arrival in std::mem::take(&mut self.all) {
            let Some(path) = arrival.memory.lineage.path().cloned() else {
                tombstones.push(arrival);
                continue;
            };
            // Two memories at one path become one.
            if let Some(other) = living.remove(&path) {
                arrival.replaces.extend(other.replaces);
                arrival.new_conflicts.extend(other.new_conflicts);
                arrival = Self::joined(other.memory, arrival, &self.circumstances());
            }
            if let Some(row) = self.ledger.take_at(&path) {
                arrival = self.meet(row, arrival)?;
            }
            living.insert(path, arrival);
        }
        stage(txn, self.ledger, tombstones.into_iter().chain(living.into_values()).collect())?;
        self.ledger.notes()
    }
}
