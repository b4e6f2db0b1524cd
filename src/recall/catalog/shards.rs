//! The facts by path, in RAM and in notes. They are spread over many notes, so that saving one
//! memory's facts writes little else.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashMapExt, HashSet};

use super::Facts;
use crate::recall::citations::Kind;
use crate::store::{Content, Entry, MemPath, Notes, Result, Store, Tree, View};

const COUNT: usize = 128;

type Shard = HashMap<MemPath, Vec<Arc<Facts>>>;

/// What facts are looked up by, since most commands and tool calls ask for these few.
#[derive(PartialEq, Eq, Hash)]
pub enum Topic {
    Flawed,
    Scoped,
    Citing(String),
}

pub struct Shards {
    shards: Vec<Shard>,
    by_topic: HashMap<Topic, HashSet<MemPath>>,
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

fn topics(all: &[Arc<Facts>]) -> Vec<Topic> {
    let mut topics = Vec::new();
    for facts in all {
        topics.extend(facts.flaws.is_some().then_some(Topic::Flawed));
        topics.extend((!facts.scope.is_empty()).then_some(Topic::Scoped));
        let paths = facts.citations.iter().filter(|it| it.kind == Kind::Path);
        topics.extend(paths.map(|it| Topic::Citing(it.file.clone())));
    }
    topics
}

impl Default for Shards {
    fn default() -> Self {
        Self {
            shards: vec![Shard::new(); COUNT],
            by_topic: HashMap::new(),
            unsaved: HashMap::new(),
        }
    }
}

impl Shards {
    /// What cannot be decoded is left out, and so is found out anew.
    pub fn load(store: &Store) -> Self {
        let mut shards = Self::default();
        let notes = (0..COUNT).filter_map(|shard| store.note::<Shard>(&note_name(shard)).ok()?);
        for (path, all) in notes.flatten() {
            shards.set(&path, all);
        }
        shards
    }

    /// Also those of texts that the path has just lost, the oldest first.
    pub fn at(&self, path: &MemPath) -> &[Arc<Facts>] {
        self.shards[shard_of(path)].get(path).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, path: &MemPath, content: Content) -> Option<&Arc<Facts>> {
        self.at(path).iter().find(|facts| facts.content == content)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&MemPath, &Arc<Facts>)> {
        let paths = self.shards.iter().flatten();
        paths.flat_map(|(path, all)| all.iter().map(move |facts| (path, facts)))
    }

    /// All facts of the paths of which some are about `topic`.
    pub fn about(&self, topic: &Topic) -> impl Iterator<Item = (&MemPath, &Arc<Facts>)> + use<'_> {
        let paths = self.by_topic.get(topic).into_iter().flatten();
        paths.flat_map(|path| self.at(path).iter().map(move |facts| (path, facts)))
    }

    fn set(&mut self, path: &MemPath, all: Vec<Arc<Facts>>) {
        for topic in topics(self.at(path)) {
            if self.by_topic.get_mut(&topic).is_some_and(|it| it.remove(path) && it.is_empty()) {
                self.by_topic.remove(&topic);
            }
        }
        for topic in topics(&all) {
            self.by_topic.entry(topic).or_default().insert(path.clone());
        }
        let shard = &mut self.shards[shard_of(path)];
        if all.is_empty() {
            shard.remove(path);
        } else {
            shard.insert(path.clone(), all);
        }
    }

    pub(super) fn put(&mut self, path: &MemPath, facts: Arc<Facts>) {
        let others = self.at(path).iter().filter(|other| other.content != facts.content);
        let all = others.chain([&facts]).cloned().collect();
        self.set(path, all);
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
            is_changed[shard_of(&path)] |= !self.at(&path).is_empty();
            if changed.elapsed() < quiet {
                self.unsaved.insert(path, changed);
            } else {
                let all = readable(tree, &path).filter_map(|it| self.get(&path, it.0).cloned());
                self.set(&path, all.collect());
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
