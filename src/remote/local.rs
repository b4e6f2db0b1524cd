//! Bringing the ledger up to the store's tree, so that each change here is in a lineage.

use std::collections::{BTreeMap, HashSet};

use super::held::{Deletes, Difference, to_hold};
use super::ledger::{Ledger, Row, read_texts};
use super::lineage::{Both, Id, Lineage, Origin, Signature, Waiting, name_hash};
use super::trace::short_hash;
use super::trail::{Footprint, Trail};
use crate::store::{Body, COPY, Content, Entry, Erasure, MemPath, Result, Store, Tree, Via, View};
use crate::text::credential;

/// What the shortest redacted part of a name looks like.
const MASK: &str = "______";
/// A first sync reads no larger version of the history.
const MAX_EARLIER_TEXT: u64 = 64 << 10;

/// How a look treats deletes by file operations.
#[derive(Clone, Copy)]
pub enum Caution {
    /// This many have gone through shortly before, and count with those that it finds.
    After(usize),
    /// A person has confirmed them all.
    Confirmed,
}

/// What the tree has at one path.
#[derive(Default)]
struct Present {
    entry: Option<Entry>,
    bodies: Both<Option<Body>>,
    is_pinned: bool,
    waiting: Option<Waiting>,
}

impl Present {
    fn at(tree: &Tree, path: &MemPath) -> Self {
        let (entry, state) = (tree.memory(path), tree.unreviewed().get(path));
        let accepted = state.map_or(entry, |state| state.accepted);
        Self {
            entry,
            bodies: Both { current: entry.map(|it| it.body), accepted: accepted.map(|it| it.body) },
            is_pinned: entry.or(accepted).is_some_and(|entry| entry.pinned),
            waiting: state.map(|it| Waiting { actors: it.actors.clone(), since: it.since }),
        }
    }

    fn is_executable(&self) -> Option<bool> {
        self.entry.map(|entry| entry.file().is_some() && entry.mode & 0o100 != 0)
    }

    fn is_in(&self, row: &Row, path: &MemPath) -> bool {
        let Lineage { pin, executable, .. } = &row.lineage;
        row.bodies == self.bodies
            && row.lineage.path() == Some(path)
            && pin.value.is_some() == self.is_pinned
            && self.is_executable().is_none_or(|it| it == executable.value)
    }
}

/// A path at which the tree differs from the ledger, with the lineage that belongs there.
type Change = (MemPath, Option<Id>, Present);

impl Ledger {
    /// Says how many deletes by file operations it has let through. Nothing is saved yet.
    pub fn follow_store(&mut self, store: &Store, caution: Caution) -> Result<usize> {
        let tree = store.tree();
        let has_verdict = matches!(caution, Caution::Confirmed) || self.state.was_tracked;
        if self.state.seen == Some(tree.head()) && !has_verdict {
            return Ok(0);
        }
        let mut trail = Trail { places: self.paths().clone(), ..Trail::default() };
        store.scan(self.state.seen.unwrap_or_default().max(store.floor()?), |record| {
            let is_copy = record.command == COPY || self.known_edits.contains(&record.change);
            // What came from the branch has entered the ledger in one step with its record.
            let is_known = record.author.via == Via::Remote && self.state.seen.is_some();
            (record.change <= tree.head() && !is_known).then(|| trail.add(&record, is_copy));
            Ok(())
        })?;
        if trail.erasures.contains(&Erasure::Text) {
            self.follow_masked_names(store, &mut trail)?;
        }
        let mut changes = self.changes(&tree, &trail);
        let passed = self.hold(&tree, &trail, &mut changes, caution);
        for (path, id, present) in changes {
            let row = id.and_then(|id| self.take(id));
            let row = self.followed(store, row, (&path, present), trail.footprints.get(&path))?;
            self.insert(row);
        }
        if self.state.seen.is_none() {
            self.bury_deleted(store, &trail);
        } else {
            trail.erasures.iter().for_each(|erasure| self.forget_erased(erasure));
        }
        (self.state.seen, self.state.was_tracked) = (Some(tree.head()), false);
        Ok(passed)
    }

    fn changes(&self, tree: &Tree, trail: &Trail) -> Vec<Change> {
        let live = tree.walk(&MemPath::root()).into_iter().filter(|(_, entry)| entry.is_memory());
        let waiting = tree.unreviewed().iter().map(|(path, _)| path.clone());
        let paths =
            live.map(|(path, _)| path).chain(waiting.filter(|it| tree.memory(it).is_none()));
        let (mut changes, mut found) = (Vec::new(), HashSet::new());
        for path in paths {
            let (id, present) = (trail.places.get(&path).copied(), Present::at(tree, &path));
            found.extend(id);
            if !id.and_then(|id| self.get(id)).is_some_and(|row| present.is_in(row, &path)) {
                changes.push((path, id, present));
            }
        }
        // What is written where a memory was deleted goes on with its lineage.
        for (path, id, _) in changes.iter_mut().filter(|(_, id, _)| id.is_none()) {
            let free = self.named(name_hash(path)).filter(|row| !found.contains(&row.lineage.id()));
            *id = free.max_by_key(|row| row.place == *path).map(|row| row.lineage.id());
            found.extend(*id);
        }
        let moved = BTreeMap::from_iter(trail.places.iter().map(|(path, id)| (id, path)));
        for (path, id) in self.paths().iter().filter(|(_, id)| !found.contains(id)) {
            changes.push((
                moved.get(id).copied().unwrap_or(path).clone(),
                Some(*id),
                Present::default(),
            ));
        }
        changes
    }

    /// Takes out of `changes` what must wait for a person. Says how many deletes by files are left in.
    fn hold(
        &mut self,
        tree: &Tree,
        trail: &Trail,
        changes: &mut Vec<Change>,
        caution: Caution,
    ) -> usize {
        let mut held = std::mem::take(&mut self.state.held);
        let Caution::After(earlier) = caution else { return 0 };
        held.retain(|path, held| tree.memory(path).map(|entry| entry.body) == held.now);
        let row_of = |id: &Option<Id>| id.and_then(|id| self.get(id));
        let differences = changes.iter().filter_map(|(path, id, present)| {
            let (row, now) = (row_of(id)?, present.bodies.current);
            let is_new = row.bodies.current != now && !held.contains_key(&row.place);
            is_new.then(|| Difference { row, now, footprint: trail.footprints.get(path) })
        });
        let deletes = Deletes { earlier: earlier + held.len(), left: tree.totals().files as usize };
        let (more, passed) = to_hold(&Vec::from_iter(differences), deletes, self.state.was_tracked);
        held.extend(more);
        // Another memory may have been renamed to its place.
        held.retain(|path, held| tree.memory(path).map(|entry| entry.body) == held.now);
        changes.retain(|(_, id, _)| !row_of(id).is_some_and(|row| held.contains_key(&row.place)));
        self.state.held = held;
        passed
    }

    /// `old`, or a new row, with what the tree has now.
    fn followed(
        &self,
        store: &Store,
        old: Option<Row>,
        (path, present): (&MemPath, Present),
        footprint: Option<&Footprint>,
    ) -> Result<Row> {
        let (replica, is_new) = (self.replica, old.is_none());
        let mut row = old
            .unwrap_or_else(|| Row { lineage: Lineage::new(fastrand::u64(..)), ..Row::default() });
        let actor = footprint.map_or("memmount", |footprint| &footprint.actor).to_owned();
        let signature = Signature { actor, ..self.signature.clone() };
        let has_changed = Both {
            current: row.bodies.current != present.bodies.current,
            accepted: row.bodies.accepted != present.bodies.accepted,
        };
        let lineage = &mut row.lineage;
        if present.bodies != Both::default() {
            lineage.rename(replica, path);
            lineage.set_pin(replica, present.is_pinned.then(|| signature.clone()));
            row.place = path.clone();
        }
        present.is_executable().inspect(|it| lineage.set_executable(replica, *it));
        if let Some(entry) = present.entry.filter(|_| has_changed.current) {
            lineage.modified = entry.mtime;
        }
        if has_changed != Both::default() {
            let texts = read_texts(store, &present.bodies)?;
            lineage.edit(replica, &row.prints, &texts, has_changed);
            lineage.settle(texts.differ(), present.waiting);
            (row.bodies, row.prints) = (present.bodies, texts.prints());
        }
        if has_changed.current {
            lineage.writer = signature.clone();
        }
        lineage.signature = signature;
        if is_new {
            lineage.past_texts = self.earlier_texts(store, footprint);
            row.copy = footprint.and_then(|footprint| footprint.copy);
            lineage.origin = match row.bodies.current.and_then(Body::content) {
                Some(content) if row.copy == Some(content) => Origin::Copied,
                _ if self.state.seen.is_none() => Origin::Found,
                _ => Origin::Written,
            };
        }
        Ok(row)
    }

    /// What a memory had before the first sync. Another machine may have got that through git.
    fn earlier_texts(&self, store: &Store, footprint: Option<&Footprint>) -> Vec<u32> {
        let is_harmless = |content: &&Content| {
            let read = (content.size <= MAX_EARLIER_TEXT)
                .then(|| store.contents.read_uncached(**content).ok());
            read.flatten().is_some_and(|bytes| !credential::is_in(&String::from_utf8_lossy(&bytes)))
        };
        let earlier =
            footprint.filter(|_| self.state.seen.is_none()).into_iter().flat_map(|it| &it.replaced);
        earlier.filter(is_harmless).map(|content| short_hash(Body::File(*content))).collect()
    }

    /// Tombstones for what was deleted before the first sync, of which others may still have a copy.
    pub fn bury_deleted(&mut self, store: &Store, trail: &Trail) {
        let deleted = trail.footprints.iter().filter(|(_, footprint)| footprint.deleted.is_some());
        for (path, footprint) in deleted {
            if self.named(name_hash(path)).next().is_some() || credential::is_in(path.relative()) {
                continue;
            }
            let (names, past_texts) =
                (vec![name_hash(path)], self.earlier_texts(store, Some(footprint)));
            let signature = Signature { actor: footprint.actor.clone(), ..self.signature.clone() };
            let mut lineage = Lineage {
                names,
                past_texts,
                writer: signature.clone(),
                signature,
                ..Lineage::new(fastrand::u64(..))
            };
            lineage.tick(self.replica);
            self.insert(Row { lineage, place: path.clone(), ..Row::default() });
        }
    }

    /// A redaction renames memories, and then leaves no record of their old names.
    fn follow_masked_names(&mut self, store: &Store, trail: &mut Trail) -> Result<()> {
        let (redacted, replica) = (store.redacted()?, self.replica);
        for (path, id) in std::mem::take(&mut trail.places) {
            let masked = redacted.masked_path(&path);
            if masked.relative().contains(MASK) {
                self.change(id, |Row { lineage, .. }| {
                    (lineage.names, lineage.name.value) = (Vec::new(), None);
                    lineage.rename(replica, &masked);
                });
            }
            trail.places.insert(masked, id);
        }
        Ok(())
    }

    /// Drops the hashes of texts that may have been erased.
    fn forget_erased(&mut self, erasure: &Erasure) {
        let is_concerned = |row: &&Row| match erasure {
            Erasure::Redact(path) => row.place.is_within(path),
            Erasure::Text => !row.lineage.past_texts.is_empty(),
            Erasure::Prune => false,
        };
        let replica = self.replica;
        self.state.has_erased |= *erasure != Erasure::Prune;
        for id in Vec::from_iter(self.rows().filter(is_concerned).map(|row| row.lineage.id())) {
            self.change(id, |Row { lineage, .. }| {
                if matches!(erasure, Erasure::Redact(_)) && lineage.path().is_none() {
                    lineage.erase(replica);
                }
                let current = lineage.traces.current.hash;
                if lineage.past_texts.iter().any(|hash| Some(*hash) != current) {
                    lineage.past_texts.clear();
                    lineage.tick(replica);
                }
            });
        }
    }
}
