//! What clients ask of the brief, search and `tidy`, and what they get.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::store::{Content, MemPath};

pub const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;

/// What is asked of a brief.
#[derive(Debug, Serialize, Deserialize)]
pub struct BriefOptions {
    pub budget: usize,
    pub loaded: Option<Loaded>,
}

/// A file that the agent has read already, and the memories that it shows.
#[derive(Debug, Serialize, Deserialize)]
pub struct Loaded {
    pub file: String,
    pub memories: BTreeMap<MemPath, Content>,
}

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
    /// The lines of its best passage, numbered from 1, the best first.
    pub lines: Vec<(usize, String)>,
    /// The score includes meaning, and so compares with one of another store.
    pub is_hybrid: bool,
}

impl Match {
    pub fn hit(&self) -> memmount::Hit {
        let mut hit = memmount::Hit::default();
        (hit.line, hit.text) = self.lines.first().cloned().unwrap_or_default();
        (hit.path, hit.score) = (self.path.to_string(), self.score);
        hit
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Secret,
    Conflict,
    ConflictMarkers,
    MissingFile,
    Duplicate,
    Unused,
}

impl std::fmt::Display for FindingKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    pub path: MemPath,
    pub kind: FindingKind,
    pub detail: String,
    /// From 1, if it is about one line.
    pub line: Option<usize>,
}

impl Finding {
    pub fn public(&self) -> memmount::Finding {
        let mut it = memmount::Finding::default();
        (it.path, it.kind, it.detail) =
            (self.path.to_string(), self.kind.to_string(), self.detail.clone());
        it.line = self.line;
        it
    }
}
