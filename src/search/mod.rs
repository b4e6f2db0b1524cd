//! Ranked full-text search. The first search builds the index, and each later one brings it up to
//! date, so neither start-up nor a write waits for it.

mod index;
mod words;

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::journal;
use crate::store::{Committed, Entry, MemPath, Result, Store, Subscriber, View};
use index::Index;

pub const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;
const LINES_PER_FILE: usize = 3;
const MAX_LINE_CHARS: usize = 300;
/// Of a larger file, only the path is searched.
const MAX_TEXT: u64 = 16 << 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub words: String,
    pub folder: MemPath,
    pub limit: usize,
    /// The last word is still being typed.
    pub unfinished: bool,
}

impl Query {
    pub fn limit(&self) -> usize {
        self.limit.min(MAX_LIMIT)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Match {
    pub path: MemPath,
    pub score: f64,
    /// Numbered from 1, the best first. The first line stands in when only the path matches.
    pub lines: Vec<(usize, String)>,
}

impl Match {
    pub fn hit(&self) -> memmount::Hit {
        let mut hit = memmount::Hit::default();
        (hit.line, hit.text) = self.lines.first().cloned().unwrap_or_default();
        (hit.path, hit.score) = (self.path.to_string(), self.score);
        hit
    }
}

pub struct Search {
    store: Arc<Store>,
    /// Taken before any of the store's locks.
    index: Mutex<Option<Index>>,
    /// The paths that changed since the last search, once there has been one.
    stale: Mutex<Option<HashSet<MemPath>>>,
}

impl Search {
    pub fn new(store: &Arc<Store>) -> Arc<Self> {
        let search = Arc::new(Self {
            store: store.clone(),
            index: Mutex::default(),
            stale: Mutex::default(),
        });
        store.subscribers.add(&search);
        search
    }

    /// The text of a memory: empty if it has none that can be read, and `None` if there is no file.
    fn text(&self, path: &MemPath, failure: &mut Option<crate::store::Error>) -> Option<String> {
        let entry = self.store.tree().get(path).filter(|entry| !entry.scratch);
        let content = entry.as_ref().and_then(Entry::file)?;
        let bytes =
            match (content.size <= MAX_TEXT).then(|| self.store.contents.read_uncached(content)) {
                Some(Ok(bytes)) => bytes,
                Some(Err(crate::store::Error::Journal(journal::Error::Damaged(_)))) | None => {
                    Vec::new()
                }
                Some(Err(error)) => {
                    *failure = Some(error);
                    Vec::new()
                }
            };
        Some(String::from_utf8(bytes).unwrap_or_default())
    }

    pub fn find(&self, query: &Query) -> Result<Vec<Match>> {
        let terms = words::terms(&query.words, query.unfinished);
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let (mut slot, mut failure) = (self.index.lock(), None);
        let mut stale =
            Vec::from_iter(self.stale.lock().replace(HashSet::new()).unwrap_or_default());
        // After a failure the slot stays empty, and the next search starts afresh.
        let mut index = match slot.take() {
            Some(index) => index,
            None => {
                stale = self
                    .store
                    .tree()
                    .walk(&MemPath::root())
                    .into_iter()
                    .map(|(path, _)| path)
                    .collect();
                Index::new().map_err(journal::Error::from)?
            }
        };
        let mut run = || {
            index.update(stale.drain(..).map(|path| {
                let text = self.text(&path, &mut failure);
                (path, text)
            }))?;
            let ranked = index.rank(&terms, &query.folder, query.limit())?;
            let with_lines = |(path, score)| {
                let text = self.text(&path, &mut failure).unwrap_or_default();
                Ok(Match {
                    lines: quote(&text, &index.matching_lines(&terms, &text)?),
                    path,
                    score,
                })
            };
            ranked.into_iter().map(with_lines).collect::<journal::Result<_>>()
        };
        let matches = run()?;
        failure.map_or(Ok(()), Err)?;
        *slot = Some(index);
        Ok(matches)
    }
}

fn quote(text: &str, indexes: &[usize]) -> Vec<(usize, String)> {
    let line =
        |index: usize| text.split('\n').nth(index).unwrap_or_default().chars().take(MAX_LINE_CHARS);
    let indexes = if indexes.is_empty() { &[0] } else { indexes };
    indexes.iter().take(LINES_PER_FILE).map(|index| (index + 1, line(*index).collect())).collect()
}

impl Subscriber for Search {
    fn committed(&self, committed: &Committed) {
        if let Some(stale) = &mut *self.stale.lock() {
            let steps = committed.record.steps.iter().filter(|step| step.is_version());
            stale.extend(steps.map(|step| step.path.clone()));
        }
    }
}
