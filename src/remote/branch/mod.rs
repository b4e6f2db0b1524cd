//! The memories that the branch holds, without their texts. That follows from the branch alone, so
//! it is the same on every machine.

pub mod authorship;
pub mod files;
mod format1;
pub mod key;
pub mod layout;
pub mod manifest;
mod plain_commit;
mod replay;
pub mod survey;

use std::collections::BTreeSet;
use std::sync::Arc;

use imbl::OrdMap;

use super::lineage::trace::Trace;
use super::lineage::{Both, Id, Lineage, Memory};
use crate::store::{Conflict, MemPath};
use files::{File, Files, Reader, Source, Sources};
use layout::{Layout, Manifest, Piece, Role};

/// How a memory's files at the tip agree with it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    Whole,
    /// A commit without lineages has changed its text. Its piece goes along with the next push.
    Replayed,
    /// A commit has done to its files what is not taken. They are pushed again.
    Damaged,
}

#[derive(Clone)]
pub struct Stored {
    pub lineage: Arc<Lineage>,
    pub sources: Sources,
    pub conflicts: Vec<Conflict>,
    pub agreement: Agreement,
}

impl Stored {
    /// Without texts, and without files on the branch.
    pub fn new(lineage: Lineage) -> Self {
        let (sources, conflicts) = Default::default();
        Self { lineage: Arc::new(lineage), sources, conflicts, agreement: Agreement::Replayed }
    }

    pub fn memory(&self, reader: &mut Reader<'_>) -> anyhow::Result<Memory> {
        Ok(Memory { lineage: (*self.lineage).clone(), texts: reader.texts(&self.sources)? })
    }

    /// None unless the piece and the texts fit each other, as they do where memmount wrote them.
    fn of(file: &File, piece: &Piece, files: &Files, layout: &Layout) -> Option<Self> {
        let lineage = &piece.lineage;
        let current = match lineage.file().filter(|_| !layout.is_sealed()) {
            Some(path) => files.get(&layout.text_name(path))?.sources.current.clone(),
            None => file.sources.current.clone(),
        };
        let accepted =
            if lineage.waiting.is_some() { file.sources.accepted.clone() } else { current.clone() };
        let fits = |trace: &Trace, source: &Option<Arc<Source>>| {
            trace.fits(source.as_ref().map(|it| it.body), source.as_ref().map_or(0, |it| it.lines))
        };
        let is_sound = fits(&lineage.traces.current, &current)
            && fits(&lineage.traces.accepted, &accepted)
            && lineage.path().is_some() == (current.is_some() || accepted.is_some());
        is_sound.then(|| Self {
            lineage: lineage.clone(),
            sources: Both { current, accepted },
            conflicts: piece.conflicts.clone(),
            agreement: Agreement::Whole,
        })
    }
}

#[derive(Clone, Default)]
pub struct Branch {
    /// At the tip.
    pub files: Files,
    pub manifest: Option<Manifest>,
    pub is_format1: bool,
    /// The hand edits of a committed mirror that some machine has taken.
    pub hand_edits: BTreeSet<u64>,
    /// By the id that each is filed under.
    pub memories: OrdMap<Id, Stored>,
    by_path: OrdMap<MemPath, Id>,
    /// From each further id of a lineage to that one.
    filed_under: OrdMap<Id, Id>,
}

impl Branch {
    /// Takes the pieces in `files` at their word. Also returns the texts that none of them covers.
    pub fn from_pieces(files: Files, layout: &Layout) -> (Self, BTreeSet<MemPath>) {
        let (mut branch, mut strays) = (Self::default(), Vec::new());
        for file in files.by_name.values() {
            match &file.role {
                Ok(Role::Piece(piece)) => {
                    let is_twin = branch.versions_of(&piece.lineage).next().is_some()
                        || piece.lineage.path().is_some_and(|path| branch.at(path).is_some());
                    if let Some(stored) =
                        Stored::of(file, piece, &files, layout).filter(|_| !is_twin)
                    {
                        branch.insert(stored);
                    }
                }
                Ok(Role::Text { path, .. }) => strays.push(path),
                Ok(Role::HandEdits(prints)) => branch.hand_edits.clone_from(prints),
                _ => {}
            }
        }
        strays.retain(|path| branch.at(path).is_none_or(|stored| stored.sources.current.is_none()));
        let strays = strays.into_iter().cloned().collect();
        (Self { files, ..branch }, strays)
    }

    pub fn at(&self, path: &MemPath) -> Option<&Stored> {
        self.memories.get(self.by_path.get(path)?)
    }

    /// Those that share an id with `lineage`.
    pub fn versions_of<'a>(
        &'a self,
        lineage: &Lineage,
    ) -> impl Iterator<Item = &'a Stored> + use<'a> {
        let ids = BTreeSet::from_iter(
            lineage.ids.iter().map(|id| *self.filed_under.get(id).unwrap_or(id)),
        );
        ids.into_iter().filter_map(|id| self.memories.get(&id))
    }

    pub fn insert(&mut self, stored: Stored) {
        let id = stored.lineage.id();
        self.by_path.extend(stored.lineage.path().map(|path| (path.clone(), id)));
        self.filed_under.extend(stored.lineage.ids.iter().skip(1).map(|other| (*other, id)));
        self.memories.insert(id, stored);
    }

    pub fn take(&mut self, path: &MemPath) -> Option<Stored> {
        self.remove(*self.by_path.get(path)?)
    }

    pub fn remove(&mut self, id: Id) -> Option<Stored> {
        let stored = self.memories.remove(&id)?;
        if let Some(path) = stored.lineage.path() {
            self.by_path.remove(path);
        }
        Some(stored)
    }

    pub fn mark(&mut self, id: Id, agreement: Agreement) {
        if let Some(stored) = self.memories.get_mut(&id) {
            stored.agreement = stored.agreement.max(agreement);
        }
    }

    /// How many have a file.
    pub fn count(&self) -> usize {
        self.memories.values().filter(|stored| stored.sources.current.is_some()).count()
    }

    pub fn is_damaged(&self) -> bool {
        self.memories.values().any(|stored| stored.agreement == Agreement::Damaged)
    }
}
