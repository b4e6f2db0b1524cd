//! Taking a person's edits to the section into the store.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::{FileNotes, Inbound};
use crate::doors::mirror::advice::Fault;
use crate::doors::mirror::decide::{Edit, Knowledge, Origin, decide};
use crate::doors::mirror::likely_base;
use crate::doors::mirror::parse::{Section, is_mirrored};
use crate::doors::mirror::renders::{Blocks, section_fingerprint};
use crate::doors::mirror::report::Effect;
use crate::protocol::advice::explain;
use crate::store::{
    Author, AuthorKind, Awaited, Body, COPY, Changeset, Content, Entry, Error, History, MemPath,
    OnConflict, RESTORE, Store, Txn, Version, Versions, Via, View,
};

/// What git has to say about a section.
#[derive(Clone, Copy)]
pub struct GitContext<'a> {
    /// git wrote the file.
    pub by_git: bool,
    /// The section in the commit that is checked out, whose texts the store may never have had.
    pub committed: Option<&'a Section>,
}

struct StoreKnowledge<'a> {
    tree: &'a dyn View,
    history: History<'a>,
    /// Why the history could not be asked, which voids the decision.
    failure: OnceCell<Error>,
    notes: &'a FileNotes,
    read: &'a HashSet<u64>,
    stamp: &'a str,
}

impl Knowledge for StoreKnowledge<'_> {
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
        self.read.contains(&self.notes.fingerprint(edit, same_stamp.then_some(self.stamp)))
    }
}

impl Inbound {
    /// Whether a section with this stamp and these blocks holds no edit that is still to be taken.
    fn has_all(&self, store: &Store, stamp: &str, blocks: &Blocks) -> Result<bool, Error> {
        Ok(self.renders.get(store, stamp)?.as_ref() == Some(blocks)
            || store.taken_edits()?.contains_key(&section_fingerprint(stamp, blocks)))
    }

    /// Commits the section's edits, all or nothing.
    pub fn take(
        &mut self,
        store: &Store,
        section: &Section,
        context: GitContext<'_>,
    ) -> anyhow::Result<Effect> {
        let stamp = section.stamp.as_deref().unwrap_or_default();
        let (origin, base) = self.base(store, stamp, context.by_git)?;
        let is_from_elsewhere = origin == Origin::Foreign && section.is_stamped();
        // Any other file with an unknown stamp is an editor's buffer, whose stamp has expired.
        let is_copy =
            is_from_elsewhere && (self.is_first || context.by_git || section.is_unedited());
        let command = if is_copy { COPY } else { "save" };
        let (file, mut author) = (section.contents(), Author::user(Via::Mirror));
        // A store in RAM reloads what it wrote itself. If that waited for review, the next write
        // would omit it from the file, which is the only copy.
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
            let known =
                StoreKnowledge { tree, history, failure: OnceCell::new(), notes, read, stamp };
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
                base: bases(txn, &edits, origin, context.committed),
                theirs: new_versions(txn, &edits, section)?,
                is_unseen: &|it| {
                    !base.contains_key(it) && !file.contains_key(it) && is_mirrored(it)
                },
            };
            txn.merge(&changes, OnConflict::KeepTheirs)
                .map_err(|it| refused_block(&edits, section, it))?;
            txn.remove_emptied_folders();
            anyhow::Ok((edits, txn.conflicts().to_vec()))
        })?;
        // The plain files win. Restoring them afterwards keeps the mirror's text in the history.
        let restored = store.writer().transact(&author, RESTORE, |txn| {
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
            store.add_taken_edits([(section.fingerprint(), None)].into())?;
        }
        self.set_last(store, (origin != Origin::Foreign).then(|| (stamp.to_owned(), Some(file))))?;
        // The file may be written over next, and it is the only other copy.
        store.acknowledge()?;
        let conflicts = [conflicts, restored.value].concat();
        Ok(Effect { changed: done.change.is_some(), conflicts })
    }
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
        let content = content.map_err(|error| refused_block(edits, section, error))?;
        versions.insert(path.clone(), Version::stored(Body::File(content)));
    }
    Ok(versions)
}

/// Names the line of the edited block that the store has refused.
fn refused_block(edits: &[Edit], section: &Section, error: Error) -> Fault {
    let is_concerned = |edit: &&Edit| error.path().is_none_or(|path| edit.path.is_within(path));
    let mut concerned = Vec::from_iter(edits.iter().filter(is_concerned));
    // Of two blocks that are in each other's way, the new one.
    concerned.sort_by_key(|edit| edit.base.is_some());
    let block = concerned.into_iter().find_map(|edit| section.blocks.get(&edit.path));
    let line = block.map_or(1, |block| block.line);
    Fault { line, problem: format!("{}; choose another path for this block", explain(error)) }
}
