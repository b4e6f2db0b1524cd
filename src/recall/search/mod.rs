//! Ranked search, by words and, with a model, by meaning. Neither a start nor a write waits for it.

mod bm25;
mod duplicates;
mod index;
mod meaning;
mod passages;
mod quote;
mod rank;
mod ranked;
mod repeats;
mod segment;
mod terms;
mod words;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::protocol::{Match, Query, SearchStatus};
use crate::recall::model;
use crate::store::{Committed, Result, Store, Subscriber, Time, View};
use crate::workspace::{Config, SearchMode};
use index::Index;
use meaning::{Meaning, Unavailable};
use passages::searchable;
pub use passages::{all_searchable, text_of};
use quote::quote;
use rank::rank;
use terms::Term;

const ADVISED_NOTE: &str = "model-advised@";

pub struct Search {
    store: Arc<Store>,
    index: Arc<Index>,
    /// None if the setting says words only.
    meaning: Option<Arc<Meaning>>,
    has_advised: AtomicBool,
}

impl Search {
    pub fn open(store: &Arc<Store>, config: &Config) -> Arc<Self> {
        let meaning = (config.search == SearchMode::Hybrid)
            .then(|| Meaning::start(store, config.idle_time()));
        let search = Arc::new(Self {
            store: store.clone(),
            index: Index::new(store.clone()),
            meaning,
            has_advised: false.into(),
        });
        store.subscribers.add(&search);
        match &search.meaning {
            Some(meaning) => meaning.wake(),
            // A redaction tries again, and reports a failure.
            None => _ = Meaning::remove_vectors(store),
        }
        search
    }

    pub fn stop(&self) {
        if let Some(meaning) = &self.meaning {
            meaning.stop();
        }
    }

    /// Also returns why it goes by words alone, if it does.
    pub fn status(&self) -> (SearchStatus, Option<String>) {
        let words = |why: &str| {
            (SearchStatus { mode: SearchMode::Words, pending: 0 }, Some(why.to_owned()))
        };
        let Some(meaning) = &self.meaning else { return words("the setting `search` says so") };
        match meaning.loader.unavailable() {
            Some(Unavailable::NotInstalled) => {
                words("no model is installed; `memmount model install` adds one")
            }
            Some(Unavailable::Broken(why)) => words(&why),
            None => (SearchStatus { mode: SearchMode::Hybrid, pending: meaning.pending() }, None),
        }
    }

    /// Whether it would go by meaning too, if the model were installed.
    pub fn lacks_model(&self) -> bool {
        let unavailable = self.meaning.as_ref().and_then(|it| it.loader.unavailable());
        matches!(unavailable, Some(Unavailable::NotInstalled))
    }

    pub fn warning(&self) -> Option<String> {
        let Unavailable::Broken(why) = self.meaning.as_ref()?.loader.unavailable()? else {
            return None;
        };
        Some(why)
    }

    /// For a search that found nothing. Each store gives it once.
    pub fn advice(&self) -> Option<String> {
        let Unavailable::NotInstalled = self.meaning.as_ref()?.loader.unavailable()? else {
            return None;
        };
        if self.has_advised.swap(true, Relaxed)
            || self.store.note::<bool>(ADVISED_NOTE).ok()?.is_some()
        {
            return None;
        }
        // The journal may be busy, and a search does not wait for that.
        let store = self.store.clone();
        std::thread::spawn(move || store.set_note(ADVISED_NOTE, &true));
        Some(model::ADVICE.to_owned())
    }

    pub fn find(&self, query: &Query) -> Result<Vec<Match>> {
        let terms = Term::all_of(&query.words, query.unfinished);
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        let near = self.meaning.as_ref().and_then(|meaning| meaning.of_query(&query.words));
        let (tree, layers) = self.index.layers_for(&terms)?;
        let mut best =
            rank(bm25::word_matches(&layers, &terms), near.as_ref(), &query.folder, query.limit());
        // The vectors are of a moment earlier.
        best.retain(|it| searchable(tree.get(it.path)).is_some());
        for found in best.iter().filter(|_| !query.unfinished) {
            self.store.accesses.set_used(found.path, Time::now());
        }
        let quoted =
            |it| Ok(Match { is_hybrid: near.is_some(), ..quote(&self.store, &tree, &terms, &it)? });
        best.into_iter().map(quoted).collect()
    }
}

impl Subscriber for Search {
    fn committed(&self, committed: &Committed) {
        self.index.committed(committed);
        if let Some(meaning) = &self.meaning {
            meaning.committed(&committed.record);
        }
    }

    fn drop_erased(&self) -> Result<()> {
        match &self.meaning {
            Some(meaning) => meaning.drop_outdated(),
            None => Meaning::remove_vectors(&self.store),
        }
    }
}
