//! Which memories hold conflict markers that git left there.
//!
//! A text is read once, soon after it has changed, and a note keeps the findings across starts. So
//! `status` reads next to nothing, and asks git only while some memory has markers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Config;
use super::markers::Markers;
use crate::os::alarm::Alarm;
use crate::store::{ChangeNo, Committed, MemPath, Record, Store, Subscriber, Tree, Via, View};
use crate::{git, text};

const NOTE: &str = "conflicts@";
const DELAY: Duration = Duration::from_secs(2);
/// How long `status` reads, when a large import has left much to read.
const SLICE: Duration = Duration::from_millis(20);
const PATHS_PER_QUESTION: usize = 500;

/// As of `change`, no other paths have markers. The order of the fields is part of the format.
#[derive(Serialize, Deserialize)]
struct Note {
    change: ChangeNo,
    suspects: BTreeSet<MemPath>,
}

#[derive(Default)]
struct State {
    /// The last record that it has taken note of.
    head: ChangeNo,
    /// The newest is last, and is read first.
    unread: Vec<MemPath>,
    marked: BTreeMap<MemPath, Markers>,
    /// Those two together.
    suspects: BTreeSet<MemPath>,
}

pub struct Conflicts {
    store: Arc<Store>,
    /// The folders in which git can see the memories.
    places: BTreeSet<PathBuf>,
    state: Mutex<State>,
    alarm: Alarm,
}

impl State {
    fn committed(&mut self, record: &Record) {
        self.head = self.head.max(record.change);
        for step in &record.steps {
            // Git does not write through the tool, but the tool can move or mend what git wrote.
            let mut names = step.from.iter().chain([&step.path]);
            if record.author.via != Via::Tool || names.any(|it| self.suspects.contains(it)) {
                self.suspect(step.path.clone());
            }
        }
    }

    fn suspect(&mut self, path: MemPath) {
        let was_read = self.marked.remove(&path).is_some();
        if self.suspects.insert(path.clone()) || was_read {
            self.unread.push(path);
        }
    }
}

impl Conflicts {
    /// Call before any door opens.
    pub fn open(store: &Arc<Store>, config: &Config) -> Arc<Self> {
        let places = config.plain_files().into_iter().chain([&*config.mountpoint]);
        let conflicts = Arc::new(Self {
            store: store.clone(),
            places: places.map(Path::to_owned).collect(),
            state: Mutex::default(),
            alarm: Alarm::default(),
        });
        store.subscribers.add(&conflicts);
        if conflicts.recall().is_none() {
            let (mut state, tree) = (conflicts.state.lock(), store.tree());
            tree.walk(&MemPath::root()).into_iter().for_each(|(path, _)| state.suspect(path));
            state.head = tree.head();
        }
        let background = conflicts.clone();
        thread::spawn(move || {
            while background.alarm.wait() {
                while background.read_one() {}
                background.save();
            }
        });
        conflicts.alarm.set(DELAY);
        conflicts
    }

    fn recall(&self) -> Option<()> {
        let Note { change, suspects } = self.store.note(NOTE).ok()??;
        self.state.lock().head = change;
        suspects.into_iter().for_each(|path| self.state.lock().suspect(path));
        let note = |record| {
            self.state.lock().committed(&record);
            Ok(())
        };
        self.store.scan(change, note).ok().map(drop)
    }

    fn save(&self) {
        let state = self.state.lock();
        let note = Note { change: state.head, suspects: state.suspects.clone() };
        drop(state);
        // Without it, the next start only has more to read.
        _ = self.store.set_note(NOTE, &note);
    }

    pub fn stop(&self) {
        self.alarm.stop();
        self.save();
    }

    /// Returns whether there was a text to read.
    fn read_one(&self) -> bool {
        let file = |tree: &Tree, path| tree.get(path).filter(|it| !it.scratch)?.file();
        let Some(path) = self.state.lock().unread.last().cloned() else { return false };
        let content = file(&self.store.tree(), &path);
        let found =
            content.and_then(|it| Markers::find(&self.store.contents.read_uncached(it).ok()?));
        // In this order, so that a change which the tree lacks is still to be noted.
        let (mut state, tree) = (self.state.lock(), self.store.tree());
        // Otherwise it has changed, or the other reader was faster.
        if file(&tree, &path) == content && state.unread.pop_if(|last| *last == path).is_some() {
            match found {
                Some(found) => _ = state.marked.insert(path.clone(), found),
                None => _ = state.suspects.remove(&path),
            }
        }
        true
    }

    pub fn warning(&self) -> Option<String> {
        let start = Instant::now();
        while start.elapsed() < SLICE && self.read_one() {}
        let marked = self.state.lock().marked.clone();
        let mut questions: BTreeMap<PathBuf, BTreeMap<String, &MemPath>> = BTreeMap::new();
        for path in marked.keys() {
            for (dir, name) in self.places.iter().filter_map(|place| self.locate(place, path)) {
                questions.entry(dir).or_default().insert(name, path);
            }
        }
        let mut left = BTreeSet::new();
        for (dir, paths) in &questions {
            let names = Vec::from_iter(paths.keys().map(String::as_str));
            let answers = names.chunks(PATHS_PER_QUESTION).map(|it| git::tracked_among(dir, it));
            for (name, merging) in answers.flatten() {
                left.extend(
                    paths.get(&name).filter(|it| merging || marked[**it] == Markers::Unfenced),
                );
            }
        }
        let names = text::some(left.into_iter().map(|path: &MemPath| path.to_string()));
        (!names.is_empty()).then(|| {
            format!(
                "git left conflict markers in {names}; keep the right lines, and remove the rest"
            )
        })
    }

    /// The folder in which to ask git about `path`, and the name to ask for.
    fn locate(&self, place: &Path, path: &MemPath) -> Option<(PathBuf, String)> {
        let tree = self.store.tree();
        match path.ancestors().skip(1).find(|folder| tree.get(&folder.child(".git")).is_some()) {
            Some(top) => Some((place.join(top.relative()), path.below(&top)?.to_owned())),
            // From outside, since git does not look for a repository beyond a mount.
            None => {
                let name = format!("{}/{}", place.file_name()?.to_str()?, path.relative());
                Some((Path::new(".").join(place.parent()?), name))
            }
        }
    }
}

impl Subscriber for Conflicts {
    fn committed(&self, committed: &Committed) {
        self.state.lock().committed(&committed.record);
        self.alarm.set(DELAY);
    }
}
