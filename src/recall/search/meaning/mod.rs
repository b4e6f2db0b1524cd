//! Search by meaning: the vector of a query against those of all passages.
//!
//! The first search loads the model. From then on a thread embeds what changes.

mod loader;
mod vectors;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::ranked::{Ranked, is_in_scope};
use super::terms::{MAX_QUERY, key_words};
use super::words::Role;
use crate::os::alarm::Alarm;
use crate::recall::model::{Encoder, Priority, Vector};
use crate::store::{Error, MemPath, Record, Result, Store, View};
use loader::ModelLoader;
pub use loader::Unavailable;
use vectors::{Ready, Vectors, model_input};

/// Lets the steps of a save arrive together.
const DELAY: Duration = Duration::from_millis(200);
/// After this long, what has changed meanwhile goes first.
const ROUND: Duration = Duration::from_secs(1);
const LARGE_FILE: u64 = 16 << 10;
/// The search that loads the model waits this long for vectors, if so few memories lack them. So a
/// small store answers its first question well.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const FEW: u64 = 200;

/// The cosine that some passage must reach, or the query is about nothing here. The nearest of many
/// unrelated passages is nearer than that of a few. Nine of ten unrelated questions stay below this.
fn floor(passages: usize) -> f32 {
    0.1 + 0.03 * (passages.clamp(3, 2000) as f32).ln()
}

/// To a model that is made for English, all texts of another script are alike.
fn is_mostly_latin(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    2 * letters().filter(char::is_ascii).count() > letters().count()
}

/// Added to the floor if the model knows no word of a query. Unknown words all get similar vectors.
const UNKNOWN_WORDS: f32 = 0.25;

/// How near the memories are to one text.
pub struct Similarity {
    to: Vector,
    ready: Ready,
    pub floor: f32,
}

impl Similarity {
    /// Each memory that has vectors, with its nearest passage, and the cosine of that as its score.
    pub fn best_passages(&self) -> impl Iterator<Item = Ranked<'_>> {
        self.ready.iter().filter_map(|(path, embedded)| {
            let cosines = embedded.passages.iter().map(|(_, vector)| self.to.cosine(vector));
            let (passage, cosine) = cosines.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
            Some(Ranked::new(path, cosine, passage))
        })
    }

    pub fn has_vectors(&self, path: &MemPath) -> bool {
        self.ready.contains_key(path)
    }

    pub fn vector(&self, path: &MemPath, passage: usize) -> Option<&Vector> {
        Some(&self.ready.get(path)?.passages.get(passage)?.1)
    }

    pub fn cosine(&self, path: &MemPath, passage: usize) -> Option<f32> {
        Some(self.to.cosine(self.vector(path, passage)?))
    }
}

pub struct Meaning {
    store: Arc<Store>,
    pub loader: ModelLoader,
    vectors: Vectors,
    alarm: Alarm,
    progress: (Mutex<()>, Condvar),
}

impl Meaning {
    /// The model is unloaded once no search has used it for `idle`.
    pub fn start(store: &Arc<Store>, idle: Option<Duration>) -> Arc<Self> {
        let (loader, alarm, progress) = Default::default();
        let vectors = Vectors::new(store.clone());
        let meaning = Arc::new(Self { store: store.clone(), loader, vectors, alarm, progress });
        let background = meaning.clone();
        meaning.alarm.on_ring(move || background.keep_up(idle));
        meaning
    }

    fn keep_up(&self, idle: Option<Duration>) {
        let failure = self.work().err();
        // The text of an error can hold a name.
        let kind = failure.map(|it| it.downcast_ref().map_or("the model failed", Error::kind));
        if let Some(kind) = kind.filter(|_| !self.alarm.is_stopped()) {
            log::warn!("embedding stopped until the next change or search: {kind}");
        }
        // Not in the middle of a backlog, whose next round is due at once.
        let is_done = kind.is_some() || self.pending() == 0;
        if let Some(left) = idle.filter(|_| is_done).and_then(|idle| self.loader.unload_after(idle))
        {
            self.alarm.set(left);
        }
    }

    /// Call only after subscribing to the store, or a change could be missed.
    pub fn wake(&self) {
        self.alarm.set(Duration::ZERO);
    }

    pub fn stop(&self) {
        self.alarm.stop();
    }

    /// For a store that has opted out.
    pub fn remove_vectors(store: &Arc<Store>) -> Result<()> {
        Vectors::new(store.clone()).remove_all()
    }

    pub fn committed(&self, record: &Record) {
        if self.vectors.committed(record) {
            self.alarm.set(DELAY);
        }
    }

    pub fn pending(&self) -> u64 {
        self.vectors.count_pending()
    }

    pub fn drop_outdated(&self) -> Result<()> {
        self.vectors.load()?;
        self.vectors.drop_outdated()
    }

    fn work(&self) -> anyhow::Result<()> {
        self.drop_outdated()?;
        let Some(encoder) = self.loader.loaded() else { return Ok(()) };
        let (tree, mut pending) = (self.store.tree(), self.vectors.pending());
        pending.sort_by_cached_key(|path| {
            let entry = tree.get(path).map(|it| (it.size() > LARGE_FILE, Reverse(it.ctime)));
            (!is_in_scope(path, &MemPath::root()), entry)
        });
        let start = Instant::now();
        let is_over = || start.elapsed() > ROUND || self.alarm.is_stopped();
        let encode = |input: &str| {
            if is_over() { Ok(None) } else { encoder.encode(input, Priority::Background).map(Some) }
        };
        for path in pending {
            self.vectors.embed(&path, encode)?;
            if is_over() {
                self.wake();
                break;
            }
            let _progress = self.progress.0.lock();
            self.progress.1.notify_all();
        }
        Ok(())
    }

    /// The model, if there is one, with the vectors that were saved for it.
    fn encoder(&self) -> Option<Arc<Encoder>> {
        let (encoder, is_new) = self.loader.load()?;
        self.vectors.load_or_begin().ok()?;
        if is_new {
            self.vectors.drop_outdated().ok()?;
            self.wake();
            let is_soon_done = |(): &mut ()| (1..=FEW).contains(&self.pending());
            self.progress.1.wait_while_for(&mut self.progress.0.lock(), is_soon_done, FIRST_WAIT);
        } else if self.pending() > 0 {
            self.alarm.set(DELAY);
        }
        Some(encoder)
    }

    /// The vector that `lines` would have in the memory at `path`.
    pub fn vector_of(&self, path: &MemPath, lines: &[(usize, &str)]) -> Option<Vector> {
        self.loader.loaded()?.encode(&model_input(path, lines), Priority::Query).ok()
    }

    pub fn of_query(&self, query: &str) -> Option<Similarity> {
        let (encoder, query) = (self.encoder()?, &query[..query.floor_char_boundary(MAX_QUERY)]);
        if !is_mostly_latin(query) {
            return None;
        }
        let mut near = self.similarity(&encoder, query)?;
        if !key_words(query)
            .iter()
            .any(|(word, role)| matches!(role, Role::Word | Role::Part) && encoder.knows(word))
        {
            near.floor += UNKNOWN_WORDS;
        }
        Some(near)
    }

    /// None unless the model is loaded already. A write must not cost that time and RAM.
    pub fn of_passage(&self, path: &MemPath, lines: &[(usize, &str)]) -> Option<Similarity> {
        let encoder = self.loader.loaded()?;
        let is_readable = lines.iter().any(|(_, line)| is_mostly_latin(line));
        if is_readable { self.similarity(&encoder, &model_input(path, lines)) } else { None }
    }

    fn similarity(&self, encoder: &Encoder, text: &str) -> Option<Similarity> {
        let (to, ready) = (encoder.encode(text, Priority::Query).ok()?, self.vectors.ready());
        Some(Similarity {
            to,
            floor: floor(ready.values().map(|it| it.passages.len()).sum()),
            ready,
        })
    }
}
