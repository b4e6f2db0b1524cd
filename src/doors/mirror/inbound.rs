//! Taking a person's edits to the section into the store.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::advice::Fault;
use super::decide::{Edit, Knowledge, Origin, decide};
use super::parse::{Section, is_mirrored};
use super::renders::{Blocks, Renders, print};
use super::report::Effect;
use super::{OtherMachines, likely_base};
use crate::store::{
    Author, AuthorKind, Awaited, Body, COPY, Changeset, Content, Entry, Error, History, MemPath,
    OnConflict, Store, Txn, Version, Versions, Via, View, fingerprint,
};

const NOTE: &str = "mirror@";
/// Each edit has two.
const MAX_PRINTS: usize = 10_000;

/// What the mirror must know after a restart. The order of the fields is part of the format.
#[derive(Default, Serialize, Deserialize)]
struct Notes {
    /// The stamp last seen in the file, and its blocks if they were not that stamp's render.
    last: Option<(String, Option<Blocks>)>,
    key: u128,
    /// Fingerprints of the edits that were read, oldest first.
    read: Vec<u64>,
}

pub struct Inbound {
    pub renders: Renders,
    pub others: Arc<dyn OtherMachines>,
    notes: Notes,
    /// This store has never read or written a mirror.
    is_first: bool,
}

/// What git has to say about a section.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// git wrote the file.
    pub by_git: bool,
    /// The section in the commit that is checked out, whose texts the store may never have had.
    pub committed: Option<&'a Section>,
}

struct Known<'a> {
    tree: &'a dyn View,
    history: History<'a>,
    /// Why the history could not be asked, which voids the decision.
    failure: OnceCell<Error>,
    notes: &'a Notes,
    read: &'a HashSet<u64>,
    stamp: &'a str,
}

impl Notes {
    fn print(&self, edit: &Edit, stamp: Option<&str>) -> u64 {
        // A removal is told by the text that it removed.
        fingerprint(self.key, &(stamp, &edit.path, edit.new.is_some(), edit.new.or(edit.base)))
    }

    /// The oldest edits make room. These all stay, since their file may be saved again next.
    fn add_read(&mut self, edits: &[Edit], stamp: &str) {
        let prints = |edit| [None, Some(stamp)].map(|stamp| self.print(edit, stamp));
        let prints = HashSet::<u64>::from_iter(edits.iter().flat_map(prints));
        if !prints.is_empty() {
            self.read.retain(|print| !prints.contains(print));
            let room = MAX_PRINTS.saturating_sub(prints.len());
            self.read.drain(..self.read.len().saturating_sub(room));
            self.read.extend(prints);
        }
    }
}

impl Knowledge for Known<'_> {
    fn live(&self, path: &MemPath) -> Option<Content> {
        self.tree.get(path)?.file()
    }

    fn had(&self, path: &MemPath, content: Content) -> bool {
        match self.history.had(path, content) {
            Ok(had) => had,
            Err(error) => {
                _ = self.failure.set(error);
                false
            }
        }
    }

    fn read_before(&self, edit: &Edit, same_stamp: bool) -> bool {
        self.read.contains(&self.notes.print(edit, same_stamp.then_some(self.stamp)))
    }
}

impl Inbound {
    pub fn load(store: &Store, others: Arc<dyn OtherMachines>) -> Result<Self, Error> {
        let fresh = || Notes { key: fastrand::u128(..), ..Notes::default() };
        let notes = store.note(NOTE)?;
        let is_first = notes.is_none();
        Ok(Self {
            renders: Renders::default(),
            others,
            notes: notes.unwrap_or_else(fresh),
            is_first,
        })
    }

    /// The stamp and the blocks that the file last had.
    pub fn last(&self, store: &Store) -> Result<Option<(String, Blocks)>, Error> {
        let Some((stamp, blocks)) = self.notes.last.clone() else { return Ok(None) };
        let blocks = if blocks.is_some() { blocks } else { self.renders.get(store, &stamp)? };
        Ok(blocks.map(|blocks| (stamp, blocks)))
    }

    /// Whether the section's stamp says what an edit started from.
    pub fn knows(&self, store: &Store, section: &Section) -> Result<bool, Error> {
        let stamp = section.stamp.as_deref().unwrap_or_default();
        Ok(self.base(store, stamp, false)?.0 != Origin::Foreign)
    }

    /// Notes a section that holds no edit to take, so that the next edit is compared with it.
    pub fn pass(&mut self, store: &Store, section: &Section) -> Result<(), Error> {
        let Some(stamp) = &section.stamp else { return self.saw(store, None) };
        let blocks = section.contents();
        // An editor may keep this text, and save it when the file has moved on.
        match self.renders.get(store, stamp)? {
            Some(render) => {
                let paths = render.keys().chain(blocks.keys());
                let edits = paths.map(|path| Edit::between(path, &render, &blocks));
                self.notes.add_read(&Vec::from_iter(edits.filter(|it| it.base != it.new)), stamp);
            }
            None if section.is_unedited() => self.renders.save(store, stamp, &blocks)?,
            None => self.renders.save(store, &edited(stamp), &blocks)?,
        }
        self.saw(store, Some((stamp.clone(), Some(blocks))))
    }

    /// Notes that the file now has this stamp, over its render or over `blocks`.
    pub fn saw(
        &mut self,
        store: &Store,
        last: Option<(String, Option<Blocks>)>,
    ) -> Result<(), Error> {
        if let Some((old, _)) = &self.notes.last
            && last.as_ref().is_none_or(|(new, _)| new != old)
        {
            self.renders.renew(store, old)?;
            self.renders.renew(store, &edited(old))?;
        }
        (self.notes.last, self.is_first) = (last, false);
        store.set_note(NOTE, &self.notes)
    }

    /// Forgets the stamps that have not been in the file for long.
    pub fn expire(&mut self, store: &Store) -> Result<(), Error> {
        let stamp = self.notes.last.as_ref().map_or("", |(stamp, _)| stamp);
        self.renders.expire(store, &[stamp, &edited(stamp)])
    }

    fn base(&self, store: &Store, stamp: &str, by_git: bool) -> Result<(Origin, Blocks), Error> {
        let last = self.notes.last.as_ref().filter(|(last, _)| last == stamp && !by_git);
        if let Some((_, Some(blocks))) = last {
            return Ok((Origin::SameBuffer, blocks.clone()));
        }
        let mut render = self.renders.get(store, stamp)?;
        if render.is_none() {
            render = self.renders.get(store, &edited(stamp))?;
        }
        Ok(match render {
            None => (Origin::Foreign, Blocks::new()),
            Some(render) if by_git => (Origin::Checkout, render),
            Some(render) if last.is_some() => (Origin::SameBuffer, render),
            Some(render) => (Origin::StaleBuffer, render),
        })
    }

    /// Whether a section with this stamp and these blocks holds no edit that is still to be taken.
    fn has_all(&self, store: &Store, stamp: &str, blocks: &Blocks) -> Result<bool, Error> {
        Ok(self.renders.get(store, stamp)?.as_ref() == Some(blocks)
            || store.taken_edits()?.contains_key(&print(stamp, blocks)))
    }

    /// Commits the section's edits, all or nothing.
    pub fn take(
        &mut self,
        store: &Store,
        section: &Section,
        setting: Setting<'_>,
    ) -> anyhow::Result<Effect> {
        let stamp = section.stamp.as_deref().unwrap_or_default();
        let (origin, base) = self.base(store, stamp, setting.by_git)?;
        let is_from_elsewhere = origin == Origin::Foreign && section.is_stamped();
        // Any other file with an unknown stamp is an editor's buffer, whose stamp has expired.
        let is_copy =
            is_from_elsewhere && (self.is_first || setting.by_git || section.is_unedited());
        let command = if is_copy { COPY } else { "save" };
        let (file, mut author) = (section.contents(), Author::user(Via::Mirror));
        // A store in RAM reloads what it wrote itself. If that waited, the only copy would be omitted.
        if store.options.is_volatile && self.is_first && section.is_unedited() {
            author.kind = AuthorKind::Person;
        }
        store.subscribers.refresh(Awaited::All);
        let adopted = if self.is_first { adopted(store, &file)? } else { Vec::new() };
        let is_guess = origin == Origin::Foreign && section.stamp.is_some();
        let likely = if is_guess { likely_bases(store, section)? } else { Blocks::new() };
        let read = &HashSet::from_iter(self.notes.read.iter().copied());
        let done = store.writer().transact(&author, command, |txn| {
            let (tree, history, notes) = (&*txn.base(), txn.history()?, &self.notes);
            let known = Known { tree, history, failure: OnceCell::new(), notes, read, stamp };
            let mut edits = decide(origin, &base, (&file, &section.omitted), &known);
            if let Some(error) = known.failure.into_inner() {
                return Err(error.into());
            }
            for edit in &mut edits {
                edit.base = edit.base.or(likely.get(&edit.path).copied());
            }
            if origin == Origin::Foreign && store.is_shared() {
                refuse_unknown_past(txn, &edits, section)?;
            }
            let changes = Changeset {
                base: bases(txn, &edits, origin, setting.committed),
                theirs: new_versions(txn, &edits, section)?,
                is_unseen: &|it| {
                    !base.contains_key(it) && !file.contains_key(it) && is_mirrored(it)
                },
            };
            txn.merge(&changes, OnConflict::KeepTheirs)
                .map_err(|it| misplaced(&edits, section, it))?;
            txn.remove_emptied_folders();
            anyhow::Ok((edits, txn.conflicts().to_vec()))
        })?;
        // Put back, not skipped, so that the mirror's text is in the history.
        let restored = store.writer().transact(&author, "restore", |txn| {
            for (path, entry) in &adopted {
                if txn.get(path) != Some(*entry) {
                    txn.put(path, *entry)?;
                    txn.conflict(path);
                }
            }
            Ok::<_, Error>(txn.conflicts().to_vec())
        })?;
        let (edits, conflicts) = done.value;
        self.notes.add_read(&edits, stamp);
        if origin != Origin::Foreign
            && !section.is_unedited()
            && self.has_all(store, stamp, &base)?
        {
            store.add_taken_edits([(section.print(), None)].into())?;
        }
        self.saw(store, (origin != Origin::Foreign).then(|| (stamp.to_owned(), Some(file))))?;
        // The file may be written over next, and it is the only other copy.
        store.acknowledge()?;
        let conflicts = [conflicts, restored.value].concat();
        Ok(Effect { changed: done.change.is_some(), conflicts })
    }
}

/// The name of what was first seen under a stamp from elsewhere, if that was not its render.
fn edited(stamp: &str) -> String {
    format!("{stamp}-edited")
}

/// For each block with a new text, the version of its memory that it most likely started from.
fn likely_bases(store: &Store, section: &Section) -> Result<Blocks, Error> {
    let (mut bases, history) = (Blocks::new(), store.history()?);
    for (path, block) in &section.blocks {
        let text = block.text.as_bytes();
        if !history.had(path, Content::of(text))? {
            let base = likely_base::nearest(text, likely_base::versions(store, path)?);
            bases.extend(base.map(|base| (path.clone(), Content::of(&base))));
        }
    }
    Ok(bases)
}

/// The memories that came from the plain files and differ from their block. A mirror that is read
/// for the first time is only a copy of those, and may be an old one.
fn adopted(store: &Store, file: &Blocks) -> Result<Vec<(MemPath, Entry)>, Error> {
    let mut adopted = Vec::new();
    for (path, content) in file {
        let entry = store.tree().get(path).filter(|it| it.file().is_some_and(|it| it != *content));
        if let Some(entry) = entry
            && store.history()?.changes(path, 1)?.iter().any(|version| version.via == Via::Folder)
        {
            adopted.push((path.clone(), entry));
        }
    }
    Ok(adopted)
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

/// What the edits started from. A section from elsewhere that names no such text replaces the memory.
fn bases(txn: &Txn<'_>, edits: &[Edit], origin: Origin, committed: Option<&Section>) -> Versions {
    let base = |Edit { path, base, .. }: &Edit| {
        let live = || txn.memory(path)?.file().filter(|_| origin == Origin::Foreign);
        let content = base.or_else(live)?;
        let committed = committed.and_then(|section| section.text(path)).map(str::as_bytes);
        let bytes = committed.filter(|text| Content::of(text) == content).map(Into::into);
        Some((path.clone(), Version { bytes, ..Version::stored(Body::File(content)) }))
    };
    edits.iter().filter_map(base).collect()
}

/// The edited blocks. Each is stored even if it is merged away: it is the base of the next edit.
fn new_versions(txn: &mut Txn<'_>, edits: &[Edit], section: &Section) -> Result<Versions, Fault> {
    let mut versions = Versions::new();
    for (path, block) in edits.iter().filter_map(|edit| section.blocks.get_key_value(&edit.path)) {
        let content = txn.add_content(path, block.text.as_bytes());
        let content = content.map_err(|error| misplaced(edits, section, error))?;
        versions.insert(path.clone(), Version::stored(Body::File(content)));
    }
    Ok(versions)
}

/// Names the line of the edited block that the store has refused.
fn misplaced(edits: &[Edit], section: &Section, error: Error) -> Fault {
    let is_concerned = |edit: &&Edit| error.path().is_none_or(|path| edit.path.is_within(path));
    let mut concerned = Vec::from_iter(edits.iter().filter(is_concerned));
    // Of two blocks that are in each other's way, the new one.
    concerned.sort_by_key(|edit| edit.base.is_some());
    let block = concerned.into_iter().find_map(|edit| section.blocks.get(&edit.path));
    let line = block.map_or(1, |block| block.line);
    Fault { line, problem: format!("{error}; choose another path for this block") }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    fn edits(numbers: Range<usize>) -> Vec<Edit> {
        let new = |number: usize| Some(Content::of(&number.to_le_bytes()));
        numbers
            .map(|it| Edit { path: MemPath::root().child("a"), base: None, new: new(it) })
            .collect()
    }

    #[test]
    fn only_the_edits_that_were_read_last_are_remembered() {
        let (mut notes, most) = (Notes::default(), MAX_PRINTS / 2);
        for numbers in [0..1, 1..2, 2..most, 0..1, most..most + 1] {
            notes.add_read(&edits(numbers), "stamp");
        }
        let is_known =
            edits(0..3).into_iter().map(|it| notes.read.contains(&notes.print(&it, None)));
        assert_eq!(Vec::from_iter(is_known), [true, false, true]);
        assert_eq!(notes.read.len(), MAX_PRINTS);
        notes.add_read(&edits(0..most + 1), "stamp");
        assert_eq!(notes.read.len(), MAX_PRINTS + 2, "one save is kept whole");
    }
}
