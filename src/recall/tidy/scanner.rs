//! Which memories hold a credential, or conflict markers.
//!
//! A text is read once, soon after it has changed, and a note keeps the findings across starts. So
//! `status` reads next to nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::markers::Markers;
use crate::os::alarm::Alarm;
use crate::store::{ChangeNo, Committed, MemPath, Record, Store, Subscriber, Tree, View};
use crate::text::credential;

const NOTE: &str = "suspects@";
const DELAY: Duration = Duration::from_secs(2);

/// What is wrong with one text.
#[derive(Clone)]
pub struct Flaws {
    pub markers: Option<Markers>,
    /// The numbers of the lines that hold a credential.
    pub credentials: Vec<usize>,
}

impl Flaws {
    fn of(bytes: &[u8]) -> Option<Self> {
        // Not `decode`: a credential leaks from a file with a NUL byte too.
        let credentials = str::from_utf8(bytes).map(credential::lines).unwrap_or_default();
        let flaws = Self { markers: Markers::find(bytes), credentials };
        (flaws.markers.is_some() || !flaws.credentials.is_empty()).then_some(flaws)
    }
}

/// As of `change`, no other paths have a flaw. The order of the fields is part of the format.
#[derive(Serialize, Deserialize)]
struct Saved {
    change: ChangeNo,
    suspects: BTreeSet<MemPath>,
}

#[derive(Default)]
struct Progress {
    /// The last record that it has taken note of.
    head: ChangeNo,
    /// The newest is last, and is read first.
    unread: Vec<MemPath>,
    flawed: BTreeMap<MemPath, Flaws>,
    /// The paths of `unread` and `flawed` together.
    suspects: BTreeSet<MemPath>,
}

pub struct Scanner {
    store: Arc<Store>,
    state: Mutex<Progress>,
    alarm: Alarm,
}

impl Progress {
    fn committed(&mut self, record: &Record) {
        self.head = self.head.max(record.change);
        for step in record.steps.iter().filter(|step| step.is_version()) {
            self.enqueue(step.path.clone());
        }
    }

    fn enqueue(&mut self, path: MemPath) {
        let was_read = self.flawed.remove(&path).is_some();
        if self.suspects.insert(path.clone()) || was_read {
            self.unread.push(path);
        }
    }
}

impl Scanner {
    /// Call before any door opens.
    pub fn open(store: &Arc<Store>) -> Arc<Self> {
        let scanner = Arc::new(Self {
            store: store.clone(),
            state: Mutex::default(),
            alarm: Alarm::default(),
        });
        store.subscribers.add(&scanner);
        if scanner.resume().is_none() {
            let (mut state, tree) = (scanner.state.lock(), store.tree());
            tree.walk(&MemPath::root()).into_iter().for_each(|(path, _)| state.enqueue(path));
            state.head = tree.head();
        }
        let background = scanner.clone();
        thread::spawn(move || {
            while background.alarm.wait() {
                while background.read_one() {}
                background.save();
            }
        });
        scanner.alarm.set(DELAY);
        scanner
    }

    /// Goes on from the note. None if there is none, or the records since cannot be read.
    fn resume(&self) -> Option<()> {
        let Saved { change, suspects } = self.store.note(NOTE).ok()??;
        self.state.lock().head = change;
        suspects.into_iter().for_each(|path| self.state.lock().enqueue(path));
        let note = |record| {
            self.state.lock().committed(&record);
            Ok(())
        };
        self.store.scan(change, note).ok().map(drop)
    }

    fn save(&self) {
        let state = self.state.lock();
        let note = Saved { change: state.head, suspects: state.suspects.clone() };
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
        let found = content.and_then(|it| Flaws::of(&self.store.contents.read_uncached(it).ok()?));
        // Lock first: a change that this tree lacks is then noted after our result, and replaces it.
        let (mut state, tree) = (self.state.lock(), self.store.tree());
        // Otherwise it has changed, or the other reader was faster.
        if file(&tree, &path) == content && state.unread.pop_if(|last| *last == path).is_some() {
            match found {
                Some(found) => _ = state.flawed.insert(path.clone(), found),
                None => _ = state.suspects.remove(&path),
            }
        }
        true
    }

    /// What is known after reading for at most `timeout`.
    pub fn found(&self, timeout: Duration) -> BTreeMap<MemPath, Flaws> {
        let start = Instant::now();
        while start.elapsed() < timeout && self.read_one() {}
        self.state.lock().flawed.clone()
    }
}

impl Subscriber for Scanner {
    fn committed(&self, committed: &Committed) {
        self.state.lock().committed(&committed.record);
        self.alarm.set(DELAY);
    }
}
