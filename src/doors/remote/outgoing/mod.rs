//! What the branch lacks of the ledger, and what of that must stay here.

pub mod commits;

use std::collections::{BTreeMap, BTreeSet};

use super::branch::{Agreement, Branch, Stored};
use super::ledger::{Ledger, Row};
use super::lineage::Id;
use super::paths::{in_the_way, objection};
use crate::store::{MemPath, Result, Store};
use crate::text::credential;

pub const HOLDS_CREDENTIAL: &str = "it holds a credential";
const NAME_IS_TAKEN: &str = "a memory that is withheld still has that name on the branch";
const UNREADABLE: &str = "its text cannot be read";

pub struct Outgoing {
    /// The rows to push.
    pub ids: Vec<Id>,
    /// Each with the reason. The branch keeps the version that it has.
    pub withheld: BTreeMap<MemPath, &'static str>,
    /// All that the branch should have.
    pub hand_edits: BTreeSet<u64>,
}

fn why_withheld(
    store: &Store,
    row: &Row,
    branch: &Branch,
    is_encrypted: bool,
) -> Option<&'static str> {
    let path = row.lineage.path()?;
    let Ok(memory) = row.memory(store) else { return Some(UNREADABLE) };
    let versions = Vec::from_iter(branch.versions_of(&row.lineage));
    let is_out = |body| versions.iter().any(|it| it.sources.bodies().each().contains(&&Some(body)));
    let has_credential = || {
        let accepted = memory.texts.accepted.iter().filter(|_| memory.texts.differ());
        let mut news =
            memory.texts.current.iter().chain(accepted).filter(|text| !is_out(text.body));
        (versions.iter().all(|it| it.lineage.path() != Some(path))
            && credential::is_in(path.relative()))
            || news.any(|text| credential::is_in(&String::from_utf8_lossy(&text.bytes)))
    };
    objection(path, &memory.texts)
        .or_else(|| (!is_encrypted && has_credential()).then_some(HOLDS_CREDENTIAL))
}

impl Outgoing {
    /// The ledger must cover the branch.
    pub fn find(
        store: &Store,
        ledger: &Ledger,
        branch: &Branch,
        is_encrypted: bool,
    ) -> Result<Self> {
        let is_news = |row: &&Row| {
            branch.memories.get(&row.lineage.id()).is_none_or(|it| !it.lineage.covers(&row.lineage))
        };
        let (mut rows, mut withheld) =
            (Vec::from_iter(ledger.rows().filter(is_news)), BTreeMap::new());
        let is_withheld = |row: &mut &Row| {
            let why = why_withheld(store, row, branch, is_encrypted);
            why.map(|why| withheld.insert(row.place.clone(), why)).is_some()
        };
        let mut held_back = Vec::from_iter(rows.extract_if(.., is_withheld));
        // Each of those keeps its old name on the branch, which may hold back more.
        while !held_back.is_empty() {
            let versions = held_back.iter().flat_map(|row| branch.versions_of(&row.lineage));
            let taken = BTreeMap::from_iter(
                versions.filter_map(|it| Some((it.lineage.path()?.clone(), ()))),
            );
            let is_blocked = |row: &mut &Row| {
                row.lineage.path().is_some_and(|it| in_the_way(&taken, it).next().is_some())
            };
            held_back = rows.extract_if(.., is_blocked).collect();
            withheld.extend(held_back.iter().map(|row| (row.place.clone(), NAME_IS_TAKEN)));
        }
        let hand_edits =
            store.taken_edits()?.into_keys().chain(branch.hand_edits.iter().copied()).collect();
        Ok(Self { ids: rows.iter().map(|row| row.lineage.id()).collect(), withheld, hand_edits })
    }

    pub fn is_empty(&self, branch: &Branch) -> bool {
        self.ids.is_empty() && self.hand_edits == branch.hand_edits && !branch.is_damaged()
    }

    /// The memories of the branch that no row takes the place of, and whose files must be written anew.
    pub fn repairs<'a>(&self, ledger: &Ledger, branch: &'a Branch) -> Vec<&'a Stored> {
        let is_replaced = |stored: &Stored| {
            ledger
                .get(stored.lineage.id())
                .is_some_and(|row| self.ids.binary_search(&row.lineage.id()).is_ok())
        };
        branch
            .memories
            .values()
            .filter(|it| it.agreement != Agreement::Whole && !is_replaced(it))
            .collect()
    }
}
