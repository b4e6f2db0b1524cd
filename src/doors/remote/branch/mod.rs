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
use layout::{HAND_EDITS, Layout, Manifest, Piece, Role};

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
        let current = match lineage.file().filter(|_| !layout.is_encrypted()) {
            Some(path) => files.get(&layout.text_name(path))?.sources.current.clone(),
            None => file.sources.current.clone(),
        };
        let accepted =
            if lineage.pending.is_some() { file.sources.accepted.clone() } else { current.clone() };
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
    /// Some of it is not from pieces.
    has_replayed: bool,
    /// The hand edits of a committed mirror that some machine has taken.
    pub hand_edits: BTreeSet<u64>,
    /// By the id that each is filed under.
    pub memories: OrdMap<Id, Stored>,
    by_path: OrdMap<MemPath, Id>,
    /// From each further id of a lineage to that one.
    filed_under: OrdMap<Id, Id>,
}

impl Branch {
    /// Moves on to `commit`, and takes its pieces at their word. Returns the texts that none of them covers.
    pub fn read_pieces(
        &mut self,
        reader: &mut Reader<'_>,
        commit: &str,
    ) -> anyhow::Result<BTreeSet<MemPath>> {
        // Only what follows from the files alone can be updated file by file.
        if self.has_replayed {
            *self = Self::default();
        }
        let changes = reader.git.changes(self.files.commit.as_deref(), commit)?;
        let mut names = BTreeSet::from_iter(changes.iter().map(|change| change.name.clone()));
        let old = names
            .iter()
            .filter_map(|name| Some(self.files.by_name.get(name)?.piece()?.lineage.id()));
        let old = Vec::from_iter(old);
        let mut paths = reader.apply(&mut self.files, commit, changes)?;
        old.into_iter().for_each(|id| _ = self.remove(id));
        for path in &paths {
            names.extend(
                self.take(path).map(|it| reader.layout.piece_name(it.lineage.id()).into_bytes()),
            );
        }
        for name in names {
            let Some(file) = self.files.by_name.get(&name).cloned() else { continue };
            let stored =
                file.piece().and_then(|piece| Stored::of(&file, piece, &self.files, reader.layout));
            if let Some(stored) = stored.filter(|it| !self.has_twin_of(&it.lineage)) {
                self.insert(stored);
            }
        }
        self.hand_edits = match self.files.get(HAND_EDITS).map(|file| &file.role) {
            Some(Ok(Role::HandEdits(prints))) => prints.clone(),
            _ => BTreeSet::new(),
        };
        paths.retain(|path| {
            self.at(path).is_none_or(|stored| stored.sources.current.is_none())
                && self.files.get(&reader.layout.text_name(path)).is_some()
        });
        Ok(paths)
    }

    fn has_twin_of(&self, lineage: &Lineage) -> bool {
        self.versions_of(lineage).next().is_some()
            || lineage.path().is_some_and(|it| self.at(it).is_some())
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
        stored.lineage.ids.iter().for_each(|other| _ = self.filed_under.remove(other));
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
        self.has_replayed
            && self.memories.values().any(|stored| stored.agreement == Agreement::Damaged)
    }
}
