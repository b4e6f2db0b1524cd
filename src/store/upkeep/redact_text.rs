//! Erasing one text from every memory and version, and keeping the rest of each.
//!
//! An ordinary change first takes it out of the tree, so that every door follows. Then the records
//! that still lead to it are written anew, with cleaned contents and names.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::cleaner::Cleaner;
use super::{SecretText, snapshot};
use crate::journal::Key;
use crate::store::history::{Fingerprints, is_index_note};
use crate::store::record::Erasure;
use crate::store::typed_journal::{REWRITTEN, encode_record, note_write};
use crate::store::{
    Author, Body, ChangeNo, Content, Error, Ino, MemPath, REDACT, Record, Result, ReviewState,
    Step, Store, Txn, View,
};

/// Bounds the cleaned contents that are in RAM at once.
const BYTES_PER_BATCH: usize = 32 << 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TextRedaction {
    /// The memories that held it until now.
    pub memories: Vec<MemPath>,
    /// How many different texts held it, theirs included.
    pub versions: usize,
    /// Whether it was part of a name.
    pub in_names: bool,
    /// The files in a repository's own folder that hold it. They stay, or it would be damaged.
    pub in_git_files: Vec<MemPath>,
}

struct Redactor<'a> {
    store: &'a Store,
    secret: &'a SecretText,
    cleaner: Cleaner<'a>,
    in_names: bool,
}

impl Redactor<'_> {
    fn is_in_record(&mut self, record: &Record) -> Result<bool> {
        let mut found = self.with_masked_names(record.clone()) != *record;
        self.in_names |= found;
        for [before, after] in record.kept_pairs() {
            for (content, earlier) in [(before, None), (after, before)] {
                found |= content.map_or(Ok(false), |it| self.cleaner.has_secret(it, earlier))?;
            }
        }
        Ok(found)
    }

    /// `earlier` is the version before it, as that was with the secret.
    fn clean_body(
        &mut self,
        txn: &mut Txn<'_>,
        path: &MemPath,
        body: &mut Body,
        earlier: Option<Content>,
    ) -> Result<()> {
        if let Body::File(content) | Body::Link(content) = body
            && let Some(cleaned) = self.cleaner.clean(*content, earlier)?
        {
            *content = txn.add_hashed(path, cleaned)?;
        }
        Ok(())
    }

    fn clean_state(
        &mut self,
        txn: &mut Txn<'_>,
        path: &MemPath,
        it: &mut ReviewState,
        earlier: Option<Content>,
    ) -> Result<()> {
        it.actors.iter_mut().for_each(|actor| self.secret.mask(actor));
        let mut bodies =
            it.accepted.iter_mut().map(|entry| &mut entry.body).chain(&mut it.withdrawn);
        bodies.try_for_each(|body| self.clean_body(txn, path, body, earlier))
    }

    /// Stages the tree without the secret, and returns the memories that had it.
    fn clean_tree(&mut self, txn: &mut Txn<'_>) -> Result<Vec<MemPath>> {
        self.cleaner.start_batch();
        let (tree, mut memories) = (txn.base(), Vec::new());
        for (old, mut entry) in tree.walk(&MemPath::root()) {
            let (path, body) = (self.secret.masked_path(&old), entry.body);
            if !old.is_in_repository() {
                self.clean_body(txn, &path, &mut entry.body, None)?;
            }
            if entry.body != body {
                (entry.ino, entry.mtime) = (Ino::fresh(), txn.time());
            }
            if path != old {
                if txn.get(&path).is_some_and(|other| !(other.is_folder() && entry.is_folder())) {
                    return Err(Error::BadSecret(format!("{path} is in the way; rename that")));
                }
                if txn.get(&old).is_some() {
                    txn.remove(&old)?;
                }
                txn.put_moved(&old, &path, entry)?;
            } else if entry.body != body {
                txn.put(&path, entry)?;
            }
            if (path != old || entry.body != body) && entry.is_memory() {
                [&old, &path].into_iter().for_each(|path| txn.set_review_state(path, None));
                memories.push(path);
            }
        }
        for (old, state) in tree.review_states.states() {
            let (path, mut state) = (self.secret.masked_path(old), state.clone());
            self.clean_state(txn, &path, &mut state, None)?;
            let differs = state.accepted_body() != txn.memory(&path).map(|entry| entry.body);
            txn.set_review_state(old, None);
            txn.set_review_state(&path, (differs || state.withdrawn.is_some()).then_some(state));
        }
        Ok(memories)
    }

    fn with_masked_names(&self, mut record: Record) -> Record {
        let mask = |path: &mut MemPath| *path = self.secret.masked_path(path);
        // A rename that took the secret out of a name now has one path on both ends.
        let mut steps: BTreeMap<MemPath, Step> = BTreeMap::new();
        for mut step in std::mem::take(&mut record.steps) {
            let was_moved = step.from.as_ref() != Some(&step.path);
            step.from.iter_mut().chain([&mut step.path]).for_each(mask);
            step.from.take_if(|from| was_moved && *from == step.path);
            let twin = steps.entry(step.path.clone()).or_insert_with(|| step.clone());
            (twin.before, twin.after) = (twin.before.or(step.before), twin.after.or(step.after));
        }
        record.steps = steps.into_values().collect();
        record.conflicts.iter_mut().for_each(mask);
        if let Some(Erasure::Redact(path)) = &mut record.erases {
            mask(path);
        }
        for step in &mut record.reviews {
            mask(&mut step.path);
            let states = step.before.iter_mut().chain(&mut step.after);
            states.flat_map(|it| &mut it.actors).for_each(|actor| self.secret.mask(actor));
        }
        let Record { author: Author { actor, worktree, person, .. }, host, .. } = &mut record;
        worktree
            .iter_mut()
            .chain(person)
            .chain(host)
            .chain([actor])
            .for_each(|name| self.secret.mask(name));
        record
    }

    fn clean_record(&mut self, txn: &mut Txn<'_>, record: Record) -> Result<Record> {
        let mut record = self.with_masked_names(record);
        for Step { path, before, after, .. } in &mut record.steps {
            let earlier = before.and_then(|entry| entry.content());
            for entry in before.iter_mut().chain(after).filter(|entry| !entry.scratch) {
                self.clean_body(txn, path, &mut entry.body, earlier)?;
            }
        }
        for step in &mut record.reviews {
            let earlier = step.before.as_ref().and_then(ReviewState::accepted_content);
            for state in step.before.iter_mut().chain(&mut step.after) {
                self.clean_state(txn, &step.path, state, earlier)?;
            }
        }
        Ok(record)
    }

    /// The records after `change` that lead to the secret, and the last that was looked at.
    fn find_records(&mut self, change: ChangeNo) -> Result<(Vec<ChangeNo>, ChangeNo)> {
        let (store, mut found) = (self.store, Vec::new());
        let last =
            store.typed_journal.scan(change.max(store.typed_journal.floor()?), |record| {
                if self.is_in_record(&record)? {
                    found.push(record.change);
                }
                Ok(())
            })?;
        Ok((found, last))
    }

    /// Stages the first of `changes` anew, and says how many. The tree must be clean.
    fn rewrite(&mut self, txn: &mut Txn<'_>, changes: &[ChangeNo]) -> Result<usize> {
        self.cleaner.start_batch();
        let (typed_journal, tree) = (&self.store.typed_journal, txn.base());
        // So that an old copy of the mirror is still known for one, and does not bring it back.
        let mut texts: Fingerprints = typed_journal.note(Fingerprints::NOTE)?.unwrap_or_default();
        let (floor, mut writes, mut done) = (typed_journal.floor()?, Vec::new(), 0);
        for change in changes {
            if self.cleaner.batch_bytes > BYTES_PER_BATCH {
                break;
            }
            done += 1;
            if *change > floor {
                let record = typed_journal.record(*change)?;
                texts.add(&record);
                let cleaned = self.clean_record(txn, record)?;
                writes.push((Key::Record(*change), Some(encode_record(&cleaned)?)));
            }
        }
        for (key, body) in snapshot::writes(&tree)? {
            writes.push((key, body.map(|body| self.masked_note(body))));
        }
        writes.extend([
            note_write(Fingerprints::NOTE, &texts)?,
            note_write(REWRITTEN, &tree.head())?,
        ]);
        if done == changes.len() {
            // Erased here, since a sweep would spare a content that a program holds open.
            let live = HashSet::<Content>::from_iter(tree.contents());
            let to_remove = self.cleaner.with_secret().filter(|content| !live.contains(content));
            writes.extend(to_remove.map(|content| (Key::Blob(content.id), Some(Vec::new()))));
        }
        (txn.staged.erases, txn.staged.writes) = (Some(Erasure::Text), writes);
        Ok(done)
    }

    fn masked_note(&self, body: Vec<u8>) -> Vec<u8> {
        if self.secret.is_in(&body) { self.secret.masked_in(&body) } else { body }
    }

    /// The doors keep paths in notes, whose forms only they know.
    fn mask_notes(&self) -> Result<()> {
        let journal = &self.store.journal;
        let _writer = self.store.writer();
        for key in journal.notes()?.into_iter().filter(|it| !is_index_note(it)).map(Key::Note) {
            if let Some(body) = journal.get(&key)?.filter(|body| self.secret.is_in(body)) {
                journal.write(vec![(key, Some(self.secret.masked_in(&body)))])?;
            }
        }
        Ok(())
    }
}

impl Store {
    /// `settle` is called once the tree is clean, and must bring every door up to date.
    pub fn redact_text(
        &self,
        author: &Author,
        secret: &SecretText,
        settle: impl Fn(),
    ) -> Result<TextRedaction> {
        self.remember_redacted(secret)?;
        let cleaner = Cleaner::new(&self.contents, secret);
        let mut redactor = Redactor { store: self, secret, cleaner, in_names: false };
        let mut report = TextRedaction::default();
        // Most of the reading is done before writers have to wait.
        let (mut changes, mut seen) = redactor.find_records(ChangeNo(0))?;
        loop {
            let cleaned = self.transact(author, REDACT, |txn| redactor.clean_tree(txn))?;
            report.memories.extend(cleaned.value);
            settle();
            let mut writer = self.writer();
            let rewritten = writer.transact(author, REDACT, |txn| {
                // Someone may have written it again meanwhile.
                if !self
                    .dry_run(author, |it| redactor.clean_tree(it).map(|_| it.staged.is_empty()))?
                {
                    return Ok::<_, Error>(None);
                }
                let (more, last) = redactor.find_records(seen)?;
                changes.extend(more);
                seen = last;
                redactor.rewrite(txn, &changes).map(Some)
            })?;
            if let Some(done) = rewritten.value {
                changes.drain(..done);
                if changes.is_empty() {
                    break;
                }
            }
        }
        self.activity.mask(|text| secret.mask(text))?;
        report.versions = redactor.cleaner.with_secret().count();
        report.in_names = redactor.in_names;
        if report.in_names {
            self.accesses.save()?;
            redactor.mask_notes()?;
        }
        for (path, entry) in self.tree().walk(&MemPath::root()) {
            if path.is_in_repository()
                && let Some(content) = entry.content()
                && redactor.cleaner.has_secret(content, None)?
            {
                report.in_git_files.push(path);
            }
        }
        self.scrub().map(|()| report)
    }
}
