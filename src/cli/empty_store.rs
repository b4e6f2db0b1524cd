//! What readers get where there is no store yet. It is an empty one in this process's RAM, so it
//! answers as a real one would, with the personal memories too, and leaves nothing behind.

use std::sync::Arc;

use memmount::{Reply, Request};

use crate::doors::tool::{Protection, Tool};
use crate::journal::{Checksum, Guarded, Journal, Ram};
use crate::recall::Recall;
use crate::recall::catalog::Catalog;
use crate::store::{Author, Item, MemPath, Store, Via};
use crate::workspace::{Config, SearchMode, Workspace, personal};

pub struct EmptyStore(Tool);

impl EmptyStore {
    pub fn open(workspace: &Workspace) -> anyhow::Result<Self> {
        let journal = Guarded::new(Arc::new(Ram::default()), Checksum);
        journal.initialise()?;
        let store = Store::open(Arc::new(journal), Default::default())?;
        let config = Config { search: SearchMode::Words, ..Config::default() };
        let recall = Arc::new(Recall::new(&store, Catalog::open(&store, None), workspace, &config));
        let (on_create, secrets) = (config.create, config.secrets);
        Ok(Self(Tool { store, recall, on_create, protection: Protection::new(&[])?, secrets }))
    }

    pub fn recall(&self) -> &Recall {
        &self.0.recall
    }

    /// Its top folder with the personal memories, or why those are missing.
    pub fn list(&self) -> (Vec<Item>, Option<String>) {
        let Tool { store, recall, .. } = &self.0;
        let mut items = store.accesses.list(&store.tree(), &MemPath::root());
        let problem = recall.personal.items().and_then(|it| it.map(|it| items.extend(it)).err());
        (items, problem.as_ref().map(personal::unavailable))
    }

    /// None if the request would put something into it, and so needs a real store.
    pub fn answer(&self, request: &Request) -> Option<Reply> {
        let request = serde_json::to_value(request).ok()?;
        let path = |field: &str| MemPath::from_agent(request[field].as_str()?).ok();
        let destination = match request["command"].as_str() {
            Some("create") if !request["file_text"].is_null() => path("path"),
            Some("rename") if path("old_path").is_some_and(|it| it.is_personal()) => {
                path("new_path")
            }
            _ => None,
        };
        if destination.is_some_and(|path| !path.is_personal()) {
            return None;
        }
        let author = Author::new(&Author::of_this_command().actor, Via::Tool);
        Some(self.0.respond(request.to_string().as_bytes(), &author))
    }
}
