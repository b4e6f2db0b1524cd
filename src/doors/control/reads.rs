//! The requests that only read, and errors that say what does exist.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};

use crate::process::usual_name;
use crate::protocol::Filter;
use crate::recall::Recall;
use crate::store::{BlamedLine, Change, ChangeNo, Error, Event, Item, MemPath, Store, View};
use crate::text;

/// Right after a large import, a listing does without some of the authors.
const AUTHORS_TIMEOUT: Duration = Duration::from_millis(100);

pub fn history(store: &Store, path: &MemPath, limit: usize) -> anyhow::Result<Vec<Change>> {
    let versions = store.history()?.changes(path, limit)?;
    if versions.is_empty() && store.tree().get(path).is_none() {
        return Err(missing(store, path, None));
    }
    Ok(versions)
}

pub fn show(store: &Store, path: &MemPath, at: Option<ChangeNo>) -> anyhow::Result<Vec<u8>> {
    let entry = match at {
        Some(change) => store.entry_as_of(path, change)?,
        None => store.tree().get(path),
    };
    let content = entry.ok_or_else(|| missing(store, path, at))?.content();
    let content = content.with_context(|| format!("{path} is a folder; `memmount ls` lists it"))?;
    store.contents.read_uncached(content).with_context(|| format!("cannot read {path}"))
}

pub fn blame(store: &Store, path: &MemPath) -> anyhow::Result<Vec<BlamedLine>> {
    let tree = store.tree();
    let entry = tree.get(path).ok_or_else(|| missing(store, path, None))?;
    let content =
        entry.content().with_context(|| format!("{path} is a folder; name a file in it"))?;
    let is_text = text::decode(&store.contents.read(content)?).is_some();
    ensure!(is_text, "{path} is not text; `memmount history {path}` lists its changes");
    Ok(store.history()?.blame(path, content, tree.head())?)
}

pub fn list(store: &Store, recall: &Recall, path: &MemPath) -> anyhow::Result<Vec<Item>> {
    recall.read_new_texts(AUTHORS_TIMEOUT);
    let mut items = store.accesses.list(&store.tree(), path);
    items.iter_mut().for_each(|item| item.author = recall.author(&item.path, item.body));
    Some(items).filter(|items| !items.is_empty()).ok_or_else(|| missing(store, path, None))
}

pub fn check_exists(store: &Store, path: &MemPath) -> anyhow::Result<()> {
    let found = store.tree().get(path);
    found.map(drop).ok_or_else(|| missing(store, path, None))
}

pub fn select(mut events: Vec<Event>, filter: &Filter) -> Vec<Event> {
    let within = |text: &String, folder: &MemPath| {
        let path = MemPath::strip_root(text).and_then(|rest| MemPath::from_relative(rest).ok());
        path.is_some_and(|path| path.is_within(folder))
    };
    events.retain(|event| {
        let named = |folder| event.from.iter().chain([&event.path]).any(|it| within(it, folder));
        let same_actor = |actor| usual_name(actor) == usual_name(&event.author.actor);
        filter.path.as_ref().is_none_or(named)
            && filter.actor.as_deref().is_none_or(same_actor)
            && filter.since.is_none_or(|since| event.time >= since)
            && filter.until.is_none_or(|until| event.time <= until)
    });
    events.split_off(events.len().saturating_sub(filter.limit.unwrap_or(usize::MAX)))
}

/// The store's error, with the next step.
pub fn explain(store: &Store, error: Error, at: Option<ChangeNo>) -> anyhow::Error {
    match error {
        Error::NotFound(path) => missing(store, &path, at),
        Error::Overtaken(ref path, _) => anyhow!(
            "cannot undo that: {error}\n`memmount history {path}` lists its changes, and \
             `memmount restore` brings back any version."
        ),
        Error::Collisions(_) => anyhow!(
            "{error}\nEdit those lines, or choose a later --since. `memmount blame` says who wrote each."
        ),
        error => error.into(),
    }
}

fn missing(store: &Store, path: &MemPath, at: Option<ChangeNo>) -> anyhow::Error {
    let versions = store.history().and_then(|it| it.changes(path, 100)).unwrap_or_default();
    let describe = |version: &Change| format!("{} ({})", version.change, version.action);
    let changes = text::some(versions.iter().map(describe));
    match (at, versions.first()) {
        (Some(at), Some(_)) => {
            anyhow!("{path} did not exist as of change {at}\nIts changes: {changes}.")
        }
        (None, Some(_)) if store.tree().get(path).is_some() => {
            anyhow!("{path} has no earlier version\nIts changes: {changes}.")
        }
        (None, Some(last)) => anyhow!(
            "{path} does not exist since change {}\n`memmount restore {path}` brings it back.",
            last.change
        ),
        (_, None) => {
            let tree = store.tree();
            let folder = path.ancestors().find(|it| tree.get(it).is_some_and(|it| it.is_folder()));
            let folder = folder.unwrap_or_default();
            let names = tree.names(&folder).filter(|(_, entry)| !entry.scratch);
            match text::some(names.map(|(name, _)| name)) {
                names if names.is_empty() => {
                    anyhow!("there is no memory {path}\n{folder} is empty.")
                }
                names => anyhow!("there is no memory {path}\n{folder} holds {names}."),
            }
        }
    }
}
