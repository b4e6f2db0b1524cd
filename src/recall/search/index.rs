//! The index of words, in RAM, where it can leak nothing.
//!
//! A search takes the segments as they are, and reads the memories that those lack for its own
//! terms. So it waits neither for an index nor for another search. It then has a thread add them.

use std::sync::Arc;
use std::thread;

use imbl::HashMap;
use parking_lot::Mutex;

use super::passages::{all_searchable, changed_by, searchable};
use super::segment::Segment;
use super::terms::Term;
use crate::store::{ChangeNo, Committed, Content, MemPath, Result, Store, Tree, View};

/// A segment, and which of its files are still as it has them.
#[derive(Clone)]
pub struct Layer {
    pub segment: Arc<Segment>,
    pub is_live: Arc<Vec<bool>>,
}

impl Layer {
    fn new(segment: Segment) -> Self {
        Self { is_live: Arc::new(vec![true; segment.files.len()]), segment: Arc::new(segment) }
    }

    fn live_files(&self) -> Vec<(MemPath, Content)> {
        let live = self.segment.files.iter().zip(&*self.is_live).filter(|(_, is_live)| **is_live);
        live.map(|(file, _)| (file.path.clone(), file.content)).collect()
    }
}

#[derive(Clone)]
struct Snapshot {
    tree: Arc<Tree>,
    /// The largest first. None until the first are built.
    layers: Option<Vec<Layer>>,
    /// The paths that have changed since, each with its last record.
    stale: HashMap<MemPath, ChangeNo>,
    is_building: bool,
}

impl Snapshot {
    /// The layers without what is stale, and the files that they then lack.
    fn split(&self) -> (Vec<Layer>, Vec<(MemPath, Content)>) {
        let Some(mut layers) = self.layers.clone() else {
            return (Vec::new(), all_searchable(&self.tree));
        };
        for Layer { segment, is_live } in &mut layers {
            let outdated = self.stale.keys().filter_map(|path| segment.position(path));
            outdated.for_each(|position| Arc::make_mut(is_live)[position] = false);
        }
        let file = |path: &MemPath| Some((path.clone(), searchable(self.tree.get(path))?));
        (layers, self.stale.keys().filter_map(file).collect())
    }

    /// The new layer absorbs those that are not much larger. So there are few layers, and each
    /// file is read again only a few times.
    fn build(&self, store: &Store) -> Result<Vec<Layer>> {
        let weight =
            |files: &[(MemPath, Content)]| files.iter().map(|it| it.1.size + 100).sum::<u64>();
        let (mut layers, mut files) = self.split();
        let is_mostly_dead = |it: &mut Layer| 2 * it.live_files().len() < it.is_live.len();
        for layer in Vec::from_iter(layers.extract_if(.., is_mostly_dead)) {
            files.extend(layer.live_files());
        }
        while let Some(last) =
            layers.pop_if(|last| weight(&last.live_files()) <= 2 * weight(&files))
        {
            files.extend(last.live_files());
        }
        if !files.is_empty() {
            layers.push(Layer::new(Segment::build(store, files, None)?));
        }
        Ok(layers)
    }
}

pub struct Index {
    store: Arc<Store>,
    /// None until the first search. It is locked only to copy or swap pointers.
    state: Mutex<Option<Snapshot>>,
}

impl Index {
    pub fn new(store: Arc<Store>) -> Arc<Self> {
        Arc::new(Self { store, state: Mutex::default() })
    }

    pub fn committed(&self, Committed { record, tree, .. }: &Committed) {
        if let Some(state) = self.state.lock().as_mut().filter(|it| it.tree.head() < record.change)
        {
            state.stale.extend(changed_by(record).map(|path| (path.clone(), record.change)));
            state.tree = tree.clone();
        }
    }

    /// The newest tree, and layers that answer for `terms` with each of its files once.
    pub fn layers_for(self: &Arc<Self>, terms: &[Term]) -> Result<(Arc<Tree>, Vec<Layer>)> {
        let first = || Snapshot {
            tree: self.store.tree(),
            layers: None,
            stale: HashMap::new(),
            is_building: false,
        };
        let state = self.state.lock().get_or_insert_with(first).clone();
        let (mut layers, lacking) = state.split();
        layers.push(Layer::new(Segment::build(&self.store, lacking, Some(terms))?));
        self.catch_up();
        Ok((state.tree, layers))
    }

    fn catch_up(self: &Arc<Self>) {
        let mut slot = self.state.lock();
        let is_due =
            |it: &&mut Snapshot| !it.is_building && (it.layers.is_none() || !it.stale.is_empty());
        let Some(state) = slot.as_mut().filter(is_due) else { return };
        state.is_building = true;
        let (index, start) = (self.clone(), state.clone());
        thread::spawn(move || {
            // After a failure, searches go on reading those files, and report it.
            let built = start.build(&index.store);
            let mut slot = index.state.lock();
            let Some(state) = slot.as_mut() else { return };
            state.is_building = false;
            if let Ok(layers) = built {
                state.layers = Some(layers);
                state.stale.retain(|_, change| *change > start.tree.head());
            }
        });
    }
}
