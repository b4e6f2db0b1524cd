//! Reading and changing the agents' settings files. Comments and other entries stay as they are,
//! but white space may change.

mod apply;
mod file;
mod json;
mod layout;
mod lines;
mod plan;
mod receipts;
mod toml;

use std::path::Path;

use serde_json::Value;

use super::need::{Part, keys, lookup};
use super::site::Site;
pub use apply::Presence;
use file::SettingsFile;
pub use json::JsonExtension;
pub use plan::Plan;

/// The value at `at` in a JSON or TOML file, if that can be read and has one.
pub fn setting(file: &Path, at: &[&str]) -> Option<Value> {
    lookup(&SettingsFile::read(file).ok()?.value().ok()?, &keys(at)).cloned()
}

/// Whether `file` is well-formed JSON that uses `extension`.
pub fn uses(file: &Path, extension: JsonExtension) -> bool {
    SettingsFile::read(file).is_ok_and(|file| file.uses(extension))
}

pub fn presence(site: &Site, part: &Part) -> anyhow::Result<Presence> {
    let found = SettingsFile::read(&part.file).and_then(|file| apply::presence(&file, &part.need));
    let unreadable = |error| format!("{} cannot be read: {error}", site.show(&part.file));
    found.map_err(|error| {
        anyhow::anyhow!(file_in_the_way(site, &part.file).unwrap_or_else(|| unreadable(error)))
    })
}

/// Says so, if one of the folders above `file` is a file. Sandboxes leave such files behind.
fn file_in_the_way(site: &Site, file: &Path) -> Option<String> {
    let (path, found) = file.ancestors().skip(1).find_map(|it| Some((it, it.metadata().ok()?)))?;
    let kind = if found.len() == 0 { "an empty file" } else { "a file" };
    let (path, file) = (site.show(path), site.show(file));
    (!found.is_dir()).then(|| format!("{path} is {kind}, but must be a folder to hold {file}"))
}
