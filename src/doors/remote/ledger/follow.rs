//! Bringing the ledger up to the store's tree, so that each change here is in a lineage.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::held::{Deletes, Difference};
use super::recent::RecentChanges;
use super::{Ledger, Row, read_texts};
use crate::doors::remote::lineage::trace::short_hash;
use crate::doors::remote::lineage::{Both, Credit, Id, Lineage, Origin, PendingReview, name_hash};
use crate::store::{Body, COPY, Entry, Erasure, MemPath, Result, Store, Tree, Via, View};

/// What the tree has at one path.
#[derive(Default)]
struct Present {
    entry: Option<Entry>,
    bodies: Both<Option<Body>>,
    is_pinned: bool,
    pending: Option<PendingReview>,
}

impl Present {
    fn at(tree: &Tree, path: &MemPath) -> Self {
        let (entry, state) = (tree.memory(path), tree.review_states().get(path));
        let accepted = state.map_or(entry, |state| state.accepted);
        Self {
            entry,
            bodies: Both { current: entry.map(|it| it.body), accepted: accepted.map(|it| it.body) },
            is_pinned: entry.or(accepted).is_some_and(|entry| entry.pinned),
            pending: state.map(|it| PendingReview { actors: it.actors.clone(), since: it.since }),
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
    pub fn follow_store(&mut self, store: &Store, deletes: Deletes) -> Result<usize> {
        let tree = store.tree();
        let has_verdict = matches!(deletes, Deletes::Confirmed) || self.state.was_tracked;
        if self.state.seen == Some(tree.head()) && !has_verdict {
            return Ok(0);
        }
        let floor = store.floor()?;
        let records_tell_all = self.state.seen.is_some_and(|seen| seen >= floor)
            && self.state.held.is_empty()
            && !has_verdict
            && self.has_looked;
        let mut recent = RecentChanges {
            places: self.paths().clone(),
            touched: records_tell_all.then(BTreeSet::new),
            ..RecentChanges::default()
        };
        let taken = store.taken_edits()?.into_iter();
        let sections =
            BTreeMap::from_iter(taken.filter_map(|(section, change)| Some((change?, section))));
        store.scan(self.state.seen.unwrap_or_default().max(floor), |record| {
            recent.touch(&record);
            let is_copy = record.command == COPY || self.known_edits.contains(&record.change);
            // What came from the branch has entered the ledger in one step with its record.
            let is_known = record.author.via == Via::Remote && self.state.seen.is_some();
            if record.change <= tree.head() && !is_known {
                recent.add(&record, is_copy);
                if let Some(section) = sections.get(&record.change) {
                    recent.add_hand_edits(&record, *section);
                }
            }
            Ok(())
        })?;
        if recent.erasures.contains(&Erasure::Text) {
            self.follow_masked_names(store, &mut recent)?;
        }
        let changes = self.changes(&tree, &recent);
        let differences = changes.iter().filter_map(|(path, id, present)| {
            let (row, last) = (self.get((*id)?)?, recent.by_path.get(path));
            Some(Difference { row, path, now: present.bodies.current, last })
        });
        let passed;
        (self.state.held, passed) = self.to_hold(&tree, differences.collect(), deletes);
        for (path, id, present) in changes {
            let place =
                id.and_then(|id| self.get(id)).map(|row| row.lineage.path().unwrap_or(&path));
            if place.is_some_and(|place| self.state.held.contains_key(place)) {
                continue;
            }
            let row = id.and_then(|id| self.take(id));
            let row = self.followed(store, row, (&path, present), &recent)?;
            self.insert(row);
        }
        if self.state.seen.is_none() {
            self.bury_deleted(store, &recent);
        } else {
            recent.erasures.iter().for_each(|erasure| self.forget_erased(erasure));
        }
        (self.state.seen, self.state.was_tracked) = (Some(tree.head()), false);
        self.has_looked = true;
        Ok(passed)
    }

    fn changes(&self, tree: &Tree, recent: &RecentChanges) -> Vec<Change> {
        let everywhere = || {
            let live = tree.walk(&MemPath::root()).into_iter().map(|(path, _)| path);
            let pending = tree.review_states().iter().map(|(path, _)| path);
            live.chain(pending.chain(self.paths().keys()).cloned()).collect()
        };
        let paths: BTreeSet<MemPath> = recent.touched.clone().unwrap_or_else(everywhere);
        let (mut changes, mut found) = (Vec::new(), HashSet::new());
        for path in &paths {
            let (id, present) = (recent.places.get(path).copied(), Present::at(tree, path));
            if present.bodies != Both::default() {
                found.extend(id);
                if !id.and_then(|id| self.get(id)).is_some_and(|row| present.is_in(row, path)) {
                    changes.push((path.clone(), id, present));
                }
            }
        }
        // What is written where a memory has just been goes on with its lineage. Only an old text
        // continues a tombstone, or two machines could give its id to two new memories.
        for (path, id, present) in changes.iter_mut().filter(|(_, id, _)| id.is_none()) {
            let hash = present.bodies.current.map(short_hash);
            let is_gone = |Row { lineage, .. }: &&Row| {
                let is_old_text = || hash.is_some_and(|hash| lineage.past_texts.contains(&hash));
                lineage.path().map_or_else(is_old_text, |it| paths.contains(it))
                    && !found.contains(&lineage.id())
            };
            let free = self.named(name_hash(path)).filter(is_gone);
            *id = free.max_by_key(|row| row.place == *path).map(|row| row.lineage.id());
            found.extend(*id);
        }
        let moved = HashMap::<_, _>::from_iter(
            paths.iter().filter_map(|path| Some((recent.places.get(path)?, path))),
        );
        let known = paths.iter().filter_map(|path| self.paths().get_key_value(path));
        for (path, id) in known.filter(|(_, id)| !found.contains(id)) {
            changes.push((
                moved.get(id).copied().unwrap_or(path).clone(),
                Some(*id),
                Present::default(),
            ));
        }
        changes
    }

    /// `old`, or a new row, with what the tree has now.
    fn followed(
        &self,
        store: &Store,
        old: Option<Row>,
        (path, present): (&MemPath, Present),
        recent: &RecentChanges,
    ) -> Result<Row> {
        let last = recent.by_path.get(path);
        let (replica, is_new) = (self.replica, old.is_none());
        let mut row = old
            .unwrap_or_else(|| Row { lineage: Lineage::new(fastrand::u64(..)), ..Row::default() });
        let actor = last.map_or("memmount", |last| &last.actor).to_owned();
        let credit = Credit { actor, ..self.credit.clone() };
        let has_changed = Both {
            current: row.bodies.current != present.bodies.current,
            accepted: row.bodies.accepted != present.bodies.accepted,
        };
        let (earlier, lineage) = (row.lineage.clock.clone(), &mut row.lineage);
        if present.bodies != Both::default() {
            lineage.rename(replica, path);
            lineage.set_pin(replica, present.is_pinned.then(|| credit.clone()));
            row.place = path.clone();
        }
        lineage
            .set_executable(replica, present.is_executable().unwrap_or(lineage.executable.value));
        if let Some(entry) = present.entry.filter(|_| has_changed.current) {
            lineage.modified = entry.mtime;
        }
        if has_changed != Both::default() {
            let texts = read_texts(store, &present.bodies)?;
            let traces = lineage.traces.clone();
            lineage.edit(replica, &row.line_hashes, &texts, has_changed);
            if !is_new && recent.is_only_redacted(path) {
                lineage.count_as_redaction_of(&traces);
            }
            lineage.settle(texts.differ(), present.pending);
            (row.bodies, row.line_hashes) = (present.bodies, texts.line_hashes());
        }
        if has_changed.current {
            lineage.written_by = credit.clone();
        }
        lineage.changed_by = credit;
        if is_new {
            lineage.past_texts = self.earlier_texts(store, last);
            row.copy = last.and_then(|last| last.copy);
            lineage.origin = match row.bodies.current.and_then(Body::content) {
                Some(content) if row.copy == Some(content) => Origin::Copied,
                _ if self.state.seen.is_none() => Origin::Found,
                _ => Origin::Written,
            };
        }
        row.credit_hand_edits(store, last.map_or(&[], |last| &last.hand_edits), &earlier);
        Ok(row)
    }
}
