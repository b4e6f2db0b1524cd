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
    found.map_err(|error| anyhow::anyhow!("{} cannot be read: {error}", site.show(&part.file)))
}
