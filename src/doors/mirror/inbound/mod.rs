//! What the mirror file last held and which edits were read from it, so that a new save can be
//! told from an old one. `save` takes the new edits into the store.

mod save;

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::OtherMachines;
use super::decide::{Edit, Origin};
use super::parse::Section;
use super::renders::{Blocks, Renders};
use crate::store::{Error, Store, fingerprint};
pub use save::GitContext;

const NOTE: &str = "mirror@";
/// Each edit has two: with its stamp, and without.
const MAX_FINGERPRINTS: usize = 10_000;

/// What the mirror must know after a restart. The order of the fields is part of the format.
#[derive(Default, Serialize, Deserialize)]
struct FileNotes {
    /// The stamp last seen in the file, and its blocks if they were not that stamp's render.
    last: Option<(String, Option<Blocks>)>,
    key: u128,
    /// Fingerprints of the edits that were read, oldest first.
    read: Vec<u64>,
}

pub struct Inbound {
    pub renders: Renders,
    pub others: Arc<dyn OtherMachines>,
    notes: FileNotes,
    /// This store has never read or written a mirror.
    is_first: bool,
}

impl FileNotes {
    fn fingerprint(&self, edit: &Edit, stamp: Option<&str>) -> u64 {
        // A removal has no new text, so the removed one identifies it.
        fingerprint(self.key, &(stamp, &edit.path, edit.new.is_some(), edit.new.or(edit.base)))
    }

    /// The oldest edits make room. These all stay, since their file may be saved again next.
    fn add_read(&mut self, edits: &[Edit], stamp: &str) {
        let fingerprints = |edit| [None, Some(stamp)].map(|stamp| self.fingerprint(edit, stamp));
        let fingerprints = HashSet::<u64>::from_iter(edits.iter().flat_map(fingerprints));
        if !fingerprints.is_empty() {
            self.read.retain(|fingerprint| !fingerprints.contains(fingerprint));
            let room = MAX_FINGERPRINTS.saturating_sub(fingerprints.len());
            self.read.drain(..self.read.len().saturating_sub(room));
            self.read.extend(fingerprints);
        }
    }
}

impl Inbound {
    pub fn load(store: &Store, others: Arc<dyn OtherMachines>) -> Result<Self, Error> {
        let fresh = || FileNotes { key: fastrand::u128(..), ..FileNotes::default() };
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
    pub fn note_section(&mut self, store: &Store, section: &Section) -> Result<(), Error> {
        let Some(stamp) = &section.stamp else { return self.set_last(store, None) };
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
        self.set_last(store, Some((stamp.clone(), Some(blocks))))
    }

    /// Notes that the file now has this stamp, over its render or over `blocks`.
    pub fn set_last(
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
}

/// The name of what was first seen under a stamp from elsewhere, if that was not its render.
fn edited(stamp: &str) -> String {
    format!("{stamp}-edited")
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::store::{Content, MemPath};

    fn edits(numbers: Range<usize>) -> Vec<Edit> {
        let new = |number: usize| Some(Content::of(&number.to_le_bytes()));
        numbers
            .map(|it| Edit { path: MemPath::root().child("a"), base: None, new: new(it) })
            .collect()
    }

    #[test]
    fn only_the_edits_that_were_read_last_are_remembered() {
        let (mut notes, most) = (FileNotes::default(), MAX_FINGERPRINTS / 2);
        for numbers in [0..1, 1..2, 2..most, 0..1, most..most + 1] {
            notes.add_read(&edits(numbers), "stamp");
        }
        let is_known =
            edits(0..3).into_iter().map(|it| notes.read.contains(&notes.fingerprint(&it, None)));
        assert_eq!(Vec::from_iter(is_known), [true, false, true]);
        assert_eq!(notes.read.len(), MAX_FINGERPRINTS);
        notes.add_read(&edits(0..most + 1), "stamp");
        assert_eq!(notes.read.len(), MAX_FINGERPRINTS + 2, "one save is kept whole");
    }
}
