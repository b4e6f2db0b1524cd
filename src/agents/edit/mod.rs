//! Changing the users' settings files. Text is only ever spliced in or out, so all else in a file
//! keeps its bytes.

mod draft;
mod json;
mod lines;
mod meet;
mod plan;
mod preview;
mod receipts;
mod toml;

use std::path::Path;

use serde_json::Value;

use super::need::{keys, lookup};
use super::{AgentName, Part, Site};
use draft::Draft;
pub use json::Liberty;
pub use meet::State;
pub use plan::Plan;
pub use preview::preview;

/// The value at `at` in a JSON or TOML file, if that can be read and has one.
pub fn setting(file: &Path, at: &[&str]) -> Option<Value> {
    lookup(&Draft::read(file).ok()?.value().ok()?, &keys(at)).cloned()
}

pub fn state(site: &Site, part: &Part) -> anyhow::Result<State> {
    let state = Draft::read(&part.file).and_then(|draft| meet::state(&draft, &part.need));
    state.map_err(|error| anyhow::anyhow!("{} cannot be read: {error}", site.show(&part.file)))
}

/// What the user has written that keeps `parts` from working, each as a sentence.
pub fn obstacles(client: AgentName, site: &Site, parts: &[Part]) -> Vec<String> {
    let (agent, title, mut found) = (client.agent(), client.about().title, Vec::new());
    for part in parts {
        let Ok(draft) = Draft::read(&part.file) else { continue };
        let file = site.show(&part.file);
        let rejected = agent.rejects().iter().filter(|liberty| draft.takes(**liberty));
        let mut sentences = Vec::from_iter(
            rejected.map(|it| format!("{title} rejects {file}, because it has {it}. Remove that.")),
        );
        if meet::state(&draft, &part.need).is_ok_and(|state| state == State::Otherwise) {
            let (key, purpose) = (part.need.keys().join("."), part.purpose);
            sentences.push(format!("{file} keeps your own `{key}`, in place of {purpose}."));
        }
        sentences.retain(|sentence| !found.contains(sentence));
        found.extend(sentences);
    }
    found
}
