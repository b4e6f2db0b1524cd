//! The facts by path, in RAM and in notes. They are spread over many notes, so that saving one
//! memory's facts writes little else.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Facts;
use crate::store::{Content, Entry, MemPath, Notes, Result, Store, Tree, View};

const COUNT: usize = 128;

type Shard = HashMap<MemPath, Vec<Arc<Facts>>>;

pub struct Shards {
    shards: Vec<Shard>,
    /// When each path changed that has not been saved since.
    unsaved: HashMap<MemPath, Instant>,
}

fn note_name(shard: usize) -> String {
    format!("facts-{shard}@")
}

fn shard_of(path: &MemPath) -> usize {
    let mix = |sum: u32, byte| sum.wrapping_mul(31).wrapping_add(u32::from(byte));
    path.relative().bytes().fold(0, mix) as usize % COUNT
}

/// The texts at `path` that a reader can get: the current one, and the accepted one.
pub fn readable(tree: &Tree, path: &MemPath) -> impl Iterator<Item = (Content, Entry)> + use<> {
    let accepted = tree.review_states().get(path).and_then(|state| state.accepted);
    [tree.memory(path), accepted].into_iter().filter_map(|entry| Some((entry?.file()?, entry?)))
}

impl Default for Shards {
    fn default() -> Self {
        Self { shards: vec![Shard::new(); COUNT], unsaved: HashMap::new() }
    }
}

impl Shards {
    /// What cannot be decoded is left out, and so is found out anew.
    pub fn load(store: &Store) -> Self {
        let load = |shard| store.note(&note_name(shard)).ok().flatten().unwrap_or_default();
        Self { shards: (0..COUNT).map(load).collect(), unsaved: HashMap::new() }
    }

    /// Also those of texts that the path has just lost, the oldest first.
    pub fn at(&self, path: &MemPath) -> &[Arc<Facts>] {
        self.shards[shard_of(path)].get(path).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, path: &MemPath, content: Content) -> Option<&Arc<Facts>> {
        self.at(path).iter().find(|facts| facts.content == content)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&MemPath, &Arc<Facts>)> {
        let paths = self.shards.iter().flatten();
        paths.flat_map(|(path, all)| all.iter().map(move |facts| (path, facts)))
    }

    pub(super) fn put(&mut self, path: &MemPath, facts: Arc<Facts>) {
        let all = self.shards[shard_of(path)].entry(path.clone()).or_default();
        all.retain(|other| other.content != facts.content);
        all.push(facts);
        self.mark_unsaved(path);
    }

    pub(super) fn mark_unsaved(&mut self, path: &MemPath) {
        self.unsaved.insert(path.clone(), Instant::now());
    }

    pub(super) fn is_saved(&self) -> bool {
        self.unsaved.is_empty()
    }

    /// The notes to write. Facts of texts that are gone are dropped once their path has been left
    /// alone for `quiet`: an editor removes a file before it writes the next text, which needs them.
    pub(super) fn changed_notes(&mut self, tree: &Tree, quiet: Duration) -> Result<Notes> {
        let mut is_changed = [false; COUNT];
        for (path, changed) in std::mem::take(&mut self.unsaved) {
            let index = shard_of(&path);
            let Some(all) = self.shards[index].get_mut(&path) else { continue };
            is_changed[index] = true;
            if changed.elapsed() < quiet {
                self.unsaved.insert(path, changed);
                continue;
            }
            all.retain(|facts| readable(tree, &path).any(|(content, _)| content == facts.content));
            if all.is_empty() {
                self.shards[index].remove(&path);
            }
        }
        let mut notes = Notes::default();
        for (index, shard) in self.shards.iter().enumerate().filter(|(at, _)| is_changed[*at]) {
            if shard.is_empty() {
                notes.remove(&note_name(index));
            } else {
                notes.set(&note_name(index), shard)?;
            }
        }
        Ok(notes)
    }
}
