//! The vectors of the memories, and the notes that keep them. A note is encrypted if the store is.
//!
//! A vector gives away its text. So those of text that is gone are dropped soon, whether or not
//! there is a model.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::journal;
use crate::recall::model::Vector;
use crate::recall::search::passages::{all_searchable, changed_by, passages, searchable, text_of};
use crate::store::{Content, Error, MemPath, Record, Result, Store, View, fingerprint};

const KEY_NOTE: &str = "vectors@";
const PREFIX: &str = "vectors-";
/// Later passages of a file are found by their words alone.
const MAX_PASSAGES: usize = 1000;

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
pub struct Embedded {
    /// None if it lacks some passages.
    content: Option<Content>,
    /// Each with the fingerprint of what was embedded.
    pub passages: Vec<(u64, Vector)>,
}

pub type Ready = imbl::HashMap<MemPath, Arc<Embedded>>;

#[derive(Default)]
struct Progress {
    /// Of the memories as they are now.
    ready: Ready,
    pending: HashSet<MemPath>,
    /// Their notes may hold what the memories no longer do.
    changed: HashSet<MemPath>,
}

pub struct Vectors {
    store: Arc<Store>,
    /// For the fingerprints, since a note's name is no secret. It is set once the notes are loaded.
    key: OnceLock<u128>,
    /// Held while notes are written. A search takes it only to load them.
    writing: Mutex<()>,
    /// None while the store has no vectors.
    state: Mutex<Option<Progress>>,
}

fn note_name(key: u128, path: &MemPath) -> String {
    format!("{PREFIX}{:016x}@", fingerprint(key, path))
}

/// What is embedded for a passage: the path as words, and then its lines.
pub fn model_input(path: &MemPath, lines: &[(usize, &str)]) -> String {
    let name = path.relative().rsplit_once('.').filter(|(_, it)| !it.contains('/'));
    let words =
        name.map_or(path.relative(), |(name, _)| name).split(|c: char| !c.is_alphanumeric());
    let title = Vec::from_iter(words.filter(|word| !word.chars().all(char::is_numeric))).join(" ");
    Vec::from_iter([&*title].into_iter().chain(lines.iter().map(|(_, line)| *line))).join("\n")
}

impl Vectors {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, key: OnceLock::new(), writing: Mutex::default(), state: Mutex::default() }
    }

    /// Says whether that leaves work.
    pub fn committed(&self, record: &Record) -> bool {
        let Some(state) = &mut *self.state.lock() else { return false };
        for path in changed_by(record) {
            state.ready.remove(path);
            state.pending.insert(path.clone());
            state.changed.insert(path.clone());
        }
        !state.changed.is_empty()
    }

    pub fn ready(&self) -> Ready {
        self.state.lock().as_ref().map(|state| state.ready.clone()).unwrap_or_default()
    }

    /// How many memories wait for their vectors.
    pub fn count_pending(&self) -> u64 {
        let state = self.state.lock();
        let loaded = state.as_ref().filter(|_| self.key.get().is_some());
        loaded.map_or_else(|| self.store.tree().totals().files, |state| state.pending.len() as u64)
    }

    pub fn pending(&self) -> Vec<MemPath> {
        self.state.lock().iter().flat_map(|state| state.pending.iter().cloned()).collect()
    }

    /// A damaged note is as good as none.
    fn note<T: for<'a> Deserialize<'a>>(&self, name: &str) -> Result<Option<T>> {
        match self.store.note(name) {
            Err(Error::Journal(journal::Error::Damaged(_))) => {
                self.store.remove_note(name).map(|()| None)
            }
            note => note,
        }
    }

    fn names(&self) -> Result<impl Iterator<Item = String>> {
        Ok(self.store.note_names()?.into_iter().filter(|name| name.starts_with(PREFIX)))
    }

    /// Like [`Vectors::load`], and from now on the store has vectors.
    pub fn load_or_begin(&self) -> Result<()> {
        if self.key.get().is_none() {
            let _writing = self.writing.lock();
            if self.note::<u128>(KEY_NOTE)?.is_none() {
                self.store.set_note(KEY_NOTE, &fastrand::u128(..))?;
            }
        }
        self.load()
    }

    /// Finds the notes, if the store has any. [`Vectors::drop_outdated`] then reads them.
    pub fn load(&self) -> Result<()> {
        if self.key.get().is_some() {
            return Ok(());
        }
        let _writing = self.writing.lock();
        // Another thread may have loaded them meanwhile.
        if self.key.get().is_some() {
            return Ok(());
        }
        let Some(key) = self.note(KEY_NOTE)? else { return Ok(()) };
        // First, so that no change after the walk is missed.
        *self.state.lock() = Some(Progress::default());
        let paths = Vec::from_iter(all_searchable(&self.store.tree()).into_iter().map(|it| it.0));
        let wanted: HashSet<String> = paths.iter().map(|path| note_name(key, path)).collect();
        self.names()?
            .filter(|it| !wanted.contains(it))
            .try_for_each(|it| self.store.remove_note(&it))?;
        if let Some(state) = &mut *self.state.lock() {
            state.pending.extend(paths.iter().cloned());
            state.changed.extend(paths);
        }
        self.key.get_or_init(|| key);
        Ok(())
    }

    pub fn remove_all(&self) -> Result<()> {
        if self.note::<u128>(KEY_NOTE)?.is_some() {
            self.names()?
                .chain([KEY_NOTE.into()])
                .try_for_each(|it| self.store.remove_note(&it))?;
        }
        Ok(())
    }

    /// Leaves in the notes only the vectors of text that the memories still have.
    pub fn drop_outdated(&self) -> Result<()> {
        let Some(&key) = self.key.get() else { return Ok(()) };
        let _writing = self.writing.lock();
        let changed = self.state.lock().as_mut().map(|state| std::mem::take(&mut state.changed));
        let mut changed = changed.unwrap_or_default().into_iter();
        while let Some(path) = changed.next() {
            if let Err(error) = self.reconcile(key, &path) {
                if let Some(state) = &mut *self.state.lock() {
                    state.changed.extend(changed.chain([path]));
                }
                return Err(error);
            }
        }
        Ok(())
    }

    fn reconcile(&self, key: u128, path: &MemPath) -> Result<()> {
        let name = note_name(key, path);
        match (searchable(self.store.tree().get(path)), self.note::<Embedded>(&name)?) {
            (Some(_), None) => {}
            (Some(content), Some(note)) if note.content == Some(content) => {
                self.mark_done(path, Some(note))
            }
            (Some(content), Some(mut note)) => {
                self.trim(key, path, content, &mut note)?;
                self.store.set_note(&name, &note)?;
            }
            (None, note) => {
                if note.is_some() {
                    self.store.remove_note(&name)?;
                }
                self.mark_done(path, None);
            }
        }
        Ok(())
    }

    /// Leaves in `note` only the passages that `content` has.
    fn trim(&self, key: u128, path: &MemPath, content: Content, note: &mut Embedded) -> Result<()> {
        let wanted: HashSet<u64> = self.inputs(key, path, content)?.iter().map(|it| it.0).collect();
        note.passages.retain(|(print, _)| wanted.contains(print));
        note.content = None;
        Ok(())
    }

    /// `path` needs no more work, unless it has changed again.
    fn mark_done(&self, path: &MemPath, embedded: Option<Embedded>) {
        if let Some(state) = self.state.lock().as_mut().filter(|it| !it.changed.contains(path)) {
            state.pending.remove(path);
            state.ready.extend(embedded.map(|it| (path.clone(), Arc::new(it))));
        }
    }

    fn inputs(&self, key: u128, path: &MemPath, content: Content) -> Result<Vec<(u64, String)>> {
        let text = text_of(&self.store, content)?;
        let inputs = passages(&text).take(MAX_PASSAGES).map(|lines| model_input(path, &lines));
        Ok(inputs.map(|input| (fingerprint(key, &input), input)).collect())
    }

    /// Gives `path` its vectors. `encode` gets only the passages that have none yet, and gives none
    /// once it is time to pause. What is done by then is kept.
    pub fn embed(
        &self,
        path: &MemPath,
        encode: impl Fn(&str) -> anyhow::Result<Option<Vector>>,
    ) -> anyhow::Result<()> {
        let present = || searchable(self.store.tree().get(path));
        let Some((key, content)) = self.key.get().copied().zip(present()) else { return Ok(()) };
        let (name, mut passages) = (note_name(key, path), Vec::new());
        let mut known = HashMap::<u64, Vector>::from_iter(
            self.note::<Embedded>(&name)?.into_iter().flat_map(|it| it.passages),
        );
        let inputs = self.inputs(key, path, content)?;
        for (print, input) in &inputs {
            let vector =
                known.get(print).map_or_else(|| encode(input), |it| Ok(Some(it.clone())))?;
            if let Some(vector) = vector {
                passages.push((*print, known.entry(*print).or_insert(vector).clone()));
            }
        }
        let (_writing, is_whole) = (self.writing.lock(), passages.len() == inputs.len());
        let mut note = Embedded { content: Some(content), passages };
        let now = present();
        if let Some(newer) = now.filter(|newer| *newer != content || !is_whole) {
            // What still holds is kept, or a file that changes often would never be done.
            self.trim(key, path, newer, &mut note)?;
            self.store.set_note(&name, &note)?;
        } else if now.is_some() {
            // On a full disk it still serves until the daemon stops.
            _ = self.store.set_note(&name, &note);
            self.mark_done(path, Some(note));
        }
        Ok(())
    }
}
