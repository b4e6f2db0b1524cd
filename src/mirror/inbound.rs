//! Taking the edits in a section into the store.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::decide::{Edit, Knowledge, Origin, decide};
use super::parse::{Fault, Section};
use super::renders::{Blocks, Renders};
use crate::store::{
    Author, Content, Error, MemPath, Past, Store, Txn, Via, View, fingerprint, merge,
};

const NOTE: &str = "mirror@";

/// What the mirror must know after a restart. The order of the fields is part of the format.
#[derive(Default, Serialize, Deserialize)]
struct Notes {
    /// The stamp last seen in the file, and its blocks if they were not that stamp's render.
    last: Option<(String, Option<Blocks>)>,
    key: u128,
    /// Fingerprints of the edits that were read.
    read: HashSet<u64>,
}

pub struct Inbound {
    pub renders: Renders,
    notes: Notes,
}

#[derive(Default)]
pub struct Taken {
    pub changed: bool,
    pub conflicts: Vec<MemPath>,
}

struct Known<'a> {
    tree: &'a dyn View,
    past: Past<'a>,
    notes: &'a Notes,
    stamp: &'a str,
}

impl Notes {
    fn print(&self, edit: &Edit, stamp: Option<&str>) -> u64 {
        // A removal is told by the text that it removed.
        fingerprint(self.key, &(stamp, &edit.path, edit.new.is_some(), edit.new.or(edit.base)))
    }
}

impl Knowledge for Known<'_> {
    fn live(&self, path: &MemPath) -> Option<Content> {
        self.tree.get(path)?.file()
    }

    fn had(&self, path: &MemPath, content: Content) -> bool {
        self.past.had(path, content)
    }

    fn read_before(&self, edit: &Edit, same_stamp: bool) -> bool {
        self.notes.read.contains(&self.notes.print(edit, same_stamp.then_some(self.stamp)))
    }
}

impl Inbound {
    pub fn load(store: &Store) -> Result<Self, Error> {
        let fresh = || Notes { key: fastrand::u128(..), ..Notes::default() };
        let notes = store.note(NOTE)?.unwrap_or_else(fresh);
        Ok(Self { renders: Renders::default(), notes })
    }

    /// Notes that the file now has this stamp, over its render or over `blocks`.
    pub fn saw(
        &mut self,
        store: &Store,
        last: Option<(String, Option<Blocks>)>,
    ) -> Result<(), Error> {
        self.notes.last = last;
        store.set_note(NOTE, &self.notes)
    }

    fn base(&self, store: &Store, stamp: &str, by_git: bool) -> Result<(Origin, Blocks), Error> {
        let last = self.notes.last.as_ref().filter(|(last, _)| last == stamp && !by_git);
        if let Some((_, Some(blocks))) = last {
            return Ok((Origin::SameBuffer, blocks.clone()));
        }
        Ok(match self.renders.get(store, stamp)? {
            None => (Origin::Foreign, Blocks::new()),
            Some(render) if by_git => (Origin::Checkout, render),
            Some(render) if last.is_some() => (Origin::SameBuffer, render),
            Some(render) => (Origin::StaleBuffer, render),
        })
    }

    /// Commits the section's edits, all or nothing.
    pub fn take(
        &mut self,
        store: &Store,
        section: &Section,
        by_git: bool,
    ) -> anyhow::Result<Taken> {
        let stamp = section.stamp.as_deref().unwrap_or_default();
        let (origin, base) = self.base(store, stamp, by_git)?;
        let content = |(path, block): (&MemPath, &super::parse::Block)| {
            (path.clone(), Content::of(block.text.as_bytes()))
        };
        let file: Blocks = section.blocks.iter().map(content).collect();
        store.refresh();
        let done = store.transact(&Author::user(Via::Mirror), "save", |txn| {
            let known = Known { tree: txn.base(), past: store.past()?, notes: &self.notes, stamp };
            let edits = decide(origin, &base, (&file, &section.omitted), &known);
            drop(known);
            if origin == Origin::Foreign && store.is_shared() {
                refuse_unknown_past(txn, &edits, section)?;
            }
            let conflicts = stage(txn, &edits, section, origin)?;
            anyhow::Ok((edits, conflicts))
        })?;
        let (edits, conflicts) = done.value;
        let prints = edits
            .iter()
            .flat_map(|edit| [None, Some(stamp)].map(|stamp| self.notes.print(edit, stamp)));
        let prints = Vec::from_iter(prints);
        self.notes.read.extend(prints);
        self.saw(store, (origin != Origin::Foreign).then(|| (stamp.to_owned(), Some(file))))?;
        // The file may be written over next, and it is the only other copy.
        store.acknowledge(Via::Mirror)?;
        Ok(Taken { changed: done.change.is_some(), conflicts })
    }
}

/// Every host of a shared store meets the same old checkouts, and each would put that text over
/// the team's.
fn refuse_unknown_past(txn: &Txn<'_>, edits: &[Edit], section: &Section) -> Result<(), Fault> {
    let risky = |edit: &&Edit| section.stamp.is_some() || txn.get(&edit.path).is_some();
    let Some(Edit { path, .. }) = edits.iter().find(risky) else { return Ok(()) };
    Err(Fault {
        line: section.blocks.get(path).map_or(1, |block| block.line),
        problem: format!(
            "the shared store never had this text of {path}, and this machine does not know what \
             it was based on; take it with `memmount import FILE --force`, or remove the section"
        ),
    })
}

fn stage(
    txn: &mut Txn<'_>,
    edits: &[Edit],
    section: &Section,
    origin: Origin,
) -> anyhow::Result<Vec<MemPath>> {
    let (mut removed, mut conflicts) = (HashMap::new(), Vec::new());
    for edit in edits.iter().filter(|edit| edit.new.is_none()) {
        removed.insert(edit.base, (&edit.path, txn.get(&edit.path)));
        txn.remove(&edit.path)?;
    }
    for Edit { path, base, new } in edits {
        let Some(block) = section.blocks.get(path) else { continue };
        let live = txn.get(path);
        let source = if live.is_none() { removed.remove(new) } else { None };
        let staged = match (source, live.and_then(|entry| entry.file())) {
            // The same text under another path is a rename, which keeps the pin and the history.
            (Some((from, Some(entry))), _) => txn.put_moved(from, path, entry),
            (_, Some(live)) if origin != Origin::Foreign && Some(live) != *base => {
                let (bytes, conflict) = merged(txn, *base, block.text.as_bytes(), live)?;
                conflicts.extend(conflict.then(|| path.clone()));
                txn.write(path, bytes).map(drop)
            }
            _ => txn.write(path, block.text.as_bytes()).map(drop),
        };
        staged.map_err(|error| Fault {
            line: block.line,
            problem: format!("{error}; choose another path"),
        })?;
    }
    conflicts.iter().for_each(|path| txn.conflict(path));
    Ok(conflicts)
}

fn merged(
    txn: &Txn<'_>,
    base: Option<Content>,
    own: &[u8],
    live: Content,
) -> Result<(Vec<u8>, bool), Error> {
    // Without the base, which may have been pruned or redacted, the person's text wins whole.
    let Ok(base) = base.map(|base| txn.read(base)).transpose() else {
        return Ok((own.to_vec(), true));
    };
    let merged = merge(&base.unwrap_or_default(), own, &txn.read(live)?);
    Ok((merged.bytes, merged.conflict))
}
