//! What `disconnect` cannot tell from the files. Without a receipt it removes what has our name,
//! and whatever that leaves empty, so most connections need none.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

use crate::agents::need::{Keys, Need, Purpose};
use crate::agents::site::Site;

/// How a file or a folder was before `connect`. It holds none of the file's other settings.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Before {
    /// It was there, with nothing in it.
    Empty,
    /// Its last line had no ending. Only older versions wrote this, and it is ignored.
    Unfinished,
    /// This object or list was there, with no member. The string is part of the stored format,
    /// and is ignored.
    #[serde(rename = "hollow")]
    EmptyContainer(Keys, String),
    /// This list was a single string.
    Single(Keys),
    /// This setting had this JSON source.
    Value(Keys, String),
}

impl Before {
    /// The value that it is about. `None` if it is about the whole file or folder.
    pub fn keys(&self) -> Option<&[String]> {
        match self {
            Self::EmptyContainer(keys, _) | Self::Single(keys) | Self::Value(keys, _) => Some(keys),
            Self::Empty | Self::Unfinished => None,
        }
    }
}

/// A part that `connect` added, and that the user could have written as well.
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

    pub fn load(site: &Site) -> anyhow::Result<Self> {
        let file = Self::file(site);
        let Ok(bytes) = std::fs::read(&file) else { return Ok(Self::default()) };
        serde_json::from_slice(&bytes)
            .map_err(|error| anyhow!("{} is damaged: {error}\nRemove it.", file.display()))
    }

    pub fn take(&mut self, path: &Path) -> Vec<Before> {
        self.before.remove(path).unwrap_or_default()
    }

    pub fn put(&mut self, path: &Path, before: Vec<Before>) {
        if before.is_empty() {
            self.before.remove(path);
        } else {
            self.before.insert(path.to_owned(), before);
        }
    }

    /// Call before writing `file`. It notes an empty folder above it, which `disconnect` must leave.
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
