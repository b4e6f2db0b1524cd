//! What `disconnect` cannot tell from the files. Without a receipt it removes what has our name,
//! and whatever that leaves empty, so most connections need none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::agents::need::{Keys, Need};
use crate::agents::{Purpose, Site};

/// How a file or a folder was before `connect`. It holds none of the file's other settings.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Before {
    /// It was there, with nothing in it.
    Empty,
    /// Its last line had no ending.
    Unfinished,
    /// This object or list was there with no member, and this space before its end.
    Hollow(Keys, String),
    /// This list was a single text.
    Single(Keys),
    /// This setting was written so.
    Value(Keys, String),
}

/// A part that does not show that it is ours.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Added {
    /// The file with the server's entry, which stands for one agent in one project.
    pub server_file: PathBuf,
    pub file: PathBuf,
    pub purpose: Purpose,
    pub need: Need,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipts {
    pub before: BTreeMap<PathBuf, Vec<Before>>,
    pub added: Vec<Added>,
}

impl Receipts {
    pub fn file(site: &Site) -> PathBuf {
        site.folder("XDG_STATE_HOME", ".local/state").join("memmount/connect.json")
    }

    pub fn take(&mut self, path: &Path) -> Vec<Before> {
        self.before.remove(path).unwrap_or_default()
    }

    pub fn put(&mut self, path: &Path, before: Vec<Before>) {
        match before.is_empty() {
            true => self.before.remove(path),
            false => self.before.insert(path.to_owned(), before),
        };
    }

    /// Notes the folder that a new `file` will make stop being empty.
    pub fn note_folders(&mut self, file: &Path) {
        for folder in file.ancestors().skip(1) {
            let Ok(mut entries) = folder.read_dir() else {
                self.take(folder);
                continue;
            };
            if entries.next().is_none() {
                self.put(folder, vec![Before::Empty]);
            }
            return;
        }
    }

    /// Removes the folders that held only `file`, unless they were there before it.
    pub fn remove_folders(&mut self, file: &Path, stays: impl Fn(&Path) -> bool) {
        for folder in file.ancestors().skip(1) {
            let is_empty = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            if !is_empty || !self.take(folder).is_empty() || stays(folder) {
                return;
            }
            _ = std::fs::remove_dir(folder);
        }
    }
}
