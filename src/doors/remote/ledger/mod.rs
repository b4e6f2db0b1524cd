//! The lineages of this store's memories, kept in its notes. They outlast the remote's removal and
//! a migration, so that a store always knows how old its memories are.

pub mod burst;
mod erasures;
mod follow;
mod hand_edits;
pub mod held;
mod prehistory;
pub mod recent;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::lineage::trace::{LineHash, Text};
use super::lineage::{Both, Credit, Id, Lineage, Memory, Replica, Texts};
use crate::store::{Body, ChangeNo, Content, MemPath, Notes, PINNERS_NOTE, Result, Store};
use held::Held;

const NOTE: &str = "ledger@";
const ROW_NOTE: &str = "lineage-";

/// A lineage, and what only this machine knows of it. The order of the fields is part of the store's format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    pub lineage: Lineage,
    /// Its path, or for a tombstone the last that it had here.
    pub place: MemPath,
    pub bodies: Both<Option<Body>>,
    /// So that an edit can be traced after the history has dropped the text before it.
    pub line_hashes: Both<Vec<LineHash>>,
    /// The mirror's copy that it was edited from, before its first sync.
    pub copy: Option<Content>,
}

impl Row {
    pub fn new(lineage: Lineage, texts: &Texts) -> Self {
        Self {
            place: lineage.path().cloned().unwrap_or_default(),
            lineage,
            bodies: texts.map(|text| text.as_ref().map(|it| it.body)),
            line_hashes: texts.line_hashes(),
            ..Self::default()
        }
    }

    pub fn memory(&self, store: &Store) -> Result<Memory> {
        Ok(Memory { lineage: self.lineage.clone(), texts: read_texts(store, &self.bodies)? })
    }
}

pub fn read_texts(store: &Store, bodies: &Both<Option<Body>>) -> Result<Texts> {
    let read = |body: Option<Body>| -> Result<Option<Text>> {
        let Some((body, content)) = body.zip(body.and_then(Body::content)) else { return Ok(None) };
        Ok(Some(Text { body, bytes: store.contents.read_uncached(content)?.into() }))
    };
    let current = read(bodies.current)?;
    let accepted =
        if bodies.accepted == bodies.current { current.clone() } else { read(bodies.accepted)? };
    Ok(Both { current, accepted })
}

/// The order of the fields is part of the store's format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LedgerState {
    /// The rows are as the tree was after this change. None before the first sync.
    pub seen: Option<ChangeNo>,
    /// What the rows leave out of that, until a person confirms it.
    pub held: BTreeMap<MemPath, Held>,
    /// The project's git has tracked the memories since then.
    pub was_tracked: bool,
    /// Our repository may have what was redacted, so it goes after the next push.
    pub has_erased: bool,
}

pub struct Ledger {
    pub replica: Replica,
    /// This machine and its user, without an actor.
    pub credit: Credit,
    pub state: LedgerState,
    /// The changes that took a mirror's hand edits which the branch has had before. They are copies too.
    pub known_edits: BTreeSet<ChangeNo>,
    rows: BTreeMap<Id, Row>,
    /// From each id of a lineage to the one that it is filed under.
    filed_under: HashMap<Id, Id>,
    by_path: BTreeMap<MemPath, Id>,
    by_name_hash: BTreeSet<(u32, Id)>,
    /// It has been compared with the whole tree, after which the records say where to look.
    has_looked: bool,
    unsaved: BTreeSet<Id>,
    saved_state: LedgerState,
}

fn note_of(id: Id) -> String {
    format!("{ROW_NOTE}{id:016x}@")
}

impl Ledger {
    pub fn load(store: &Store, credit: Credit) -> Result<Self> {
        let state: LedgerState = store.note(NOTE)?.unwrap_or_default();
        let mut ledger = Self {
            replica: Replica(fastrand::u128(..)),
            credit,
            saved_state: state.clone(),
            state,
            known_edits: BTreeSet::new(),
            rows: BTreeMap::new(),
            filed_under: HashMap::new(),
            by_path: BTreeMap::new(),
            by_name_hash: BTreeSet::new(),
            has_looked: false,
            unsaved: BTreeSet::new(),
        };
        for name in store.note_names()?.iter().filter(|name| name.starts_with(ROW_NOTE)) {
            if let Some(row) = store.note(name)? {
                ledger.insert(row);
            }
        }
        ledger.unsaved.clear();
        Ok(ledger)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.values()
    }

    /// The row with `id` among its ids.
    pub fn get(&self, id: Id) -> Option<&Row> {
        self.rows.get(self.filed_under.get(&id)?)
    }

    pub fn at(&self, path: &MemPath) -> Option<&Row> {
        self.rows.get(self.by_path.get(path)?)
    }

    /// The rows that are no tombstones.
    pub fn paths(&self) -> &BTreeMap<MemPath, Id> {
        &self.by_path
    }

    /// The rows that have, or once had, a name with this hash.
    pub fn named(&self, hash: u32) -> impl Iterator<Item = &Row> {
        self.by_name_hash.range((hash, 0)..=(hash, Id::MAX)).filter_map(|(_, id)| self.rows.get(id))
    }

    pub fn covers(&self, lineage: &Lineage) -> bool {
        self.get(lineage.id()).is_some_and(|row| row.lineage.covers(lineage))
    }

    pub fn insert(&mut self, row: Row) {
        let (lineage, id) = (&row.lineage, row.lineage.id());
        self.filed_under.extend(lineage.ids.iter().map(|other| (*other, id)));
        self.by_path.extend(lineage.path().map(|path| (path.clone(), id)));
        self.by_name_hash.extend(lineage.names.iter().map(|hash| (*hash, id)));
        self.unsaved.insert(id);
        self.rows.insert(id, row);
    }

    pub fn take(&mut self, id: Id) -> Option<Row> {
        let id = *self.filed_under.get(&id)?;
        let row = self.rows.remove(&id)?;
        row.lineage.ids.iter().for_each(|other| _ = self.filed_under.remove(other));
        row.lineage.names.iter().for_each(|hash| _ = self.by_name_hash.remove(&(*hash, id)));
        if let Some(path) = row.lineage.path().filter(|path| self.by_path.get(*path) == Some(&id)) {
            self.by_path.remove(path);
        }
        self.unsaved.insert(id);
        Some(row)
    }

    pub fn take_at(&mut self, path: &MemPath) -> Option<Row> {
        self.take(*self.by_path.get(path)?)
    }

    pub fn change(&mut self, id: Id, change: impl FnOnce(&mut Row)) {
        if let Some(mut row) = self.take(id) {
            change(&mut row);
            self.insert(row);
        }
    }

    pub fn is_saved(&self) -> bool {
        self.unsaved.is_empty() && self.state == self.saved_state
    }

    /// The notes that have changed. Call [`Ledger::mark_saved`] once they are written.
    pub fn notes(&self) -> Result<Notes> {
        let mut notes = Notes::default();
        if !self.unsaved.is_empty() {
            notes.set(PINNERS_NOTE, &self.pinners())?;
        }
        for id in self.unsaved.iter().copied() {
            match self.rows.get(&id) {
                Some(row) => notes.set(&note_of(id), row)?,
                None => notes.remove(&note_of(id)),
            }
        }
        if self.state != self.saved_state {
            notes.set(NOTE, &self.state)?;
        }
        Ok(notes)
    }

    pub fn mark_saved(&mut self) {
        (self.unsaved, self.saved_state) = (BTreeSet::new(), self.state.clone());
    }

    pub fn save(&mut self, store: &Store) -> Result<()> {
        store.write_notes(self.notes()?).map(|()| self.mark_saved())
    }

    /// The pins of other people.
    fn pinners(&self) -> BTreeMap<&MemPath, &str> {
        let pins = self.rows().filter_map(|Row { lineage, .. }| {
            Some((lineage.path()?, lineage.pin.value.as_ref()?.person.as_deref()?))
        });
        pins.filter(|(_, person)| Some(*person) != self.credit.person.as_deref()).collect()
    }
}
