//! What clients ask of the brief, the tool hooks, search and `tidy`, and what they get.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::store::{Content, MemPath, Time, Trust};
use crate::text::shell::Words;

pub const DEFAULT_LIMIT: usize = 10;
const MAX_LIMIT: usize = 100;

/// What is asked of a brief.
#[derive(Debug, Serialize, Deserialize)]
pub struct BriefOptions {
    pub budget: usize,
    pub loaded: Option<Loaded>,
}

impl BriefOptions {
    /// For a reader who has loaded nothing.
    pub fn within(budget: usize) -> Self {
        Self { budget, loaded: None }
    }
}

/// The memories that the agent has read already, and in which file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Loaded {
    pub file: String,
    pub memories: BTreeMap<MemPath, Content>,
}

impl Loaded {
    pub fn and(mut self, other: Self) -> Self {
        self.memories.extend(other.memories);
        Self { file: format!("{} and {}", self.file, other.file), ..self }
    }
}

/// How much a memory matters to the brief, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rank {
    Ordinary,
    ByPerson,
    Personal,
    /// A rule for some paths or commands, which a tool hook delivers whole.
    ScopedRule,
    Rule,
    Overview,
    Pinned,
}

/// A memory in the version that a model may be given unasked.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub path: MemPath,
    pub content: Content,
    pub trust: Trust,
    pub rank: Rank,
    pub written: Time,
    /// Who has pinned it, unless that is the user.
    pub pinner: Option<String>,
}

/// An agent's own context. Its subagents each have another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conversation {
    pub session: String,
    pub subagent: Option<String>,
    /// Where these are counted, each begins a new conversation.
    pub compactions: usize,
}

/// What one call of an agent's tool runs, reads and edits.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolCall {
    pub commands: Vec<Words>,
    /// Relative to the project.
    pub files: Vec<String>,
}

/// Why a memory applies to a tool call, the strongest reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    Command,
    Path,
    /// It only names one of the files.
    Citation,
}

/// A memory that applies to a tool call, as the model would get it.
#[derive(Serialize, Deserialize)]
pub struct Applicable {
    pub path: MemPath,
    pub cause: Cause,
    pub label: String,
    /// The rest of its line in an index.
    pub summary: String,
    /// None if it may not be shown, or is not wanted whole.
    pub text: Option<String>,
}

/// What a tool hook tells the model.
#[derive(Serialize, Deserialize)]
pub enum Delivery {
    /// The call is declined, with this as the reason.
    Decline(String),
    Context(String),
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
    /// Who wrote it and when, and what has become of the things that it cites.
    pub label: Option<Label>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Label {
    pub text: String,
    /// Something that it cites is gone, or it has a conflict.
    pub is_warning: bool,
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
    MissingName,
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
    /// What `tidy --fix` does about it.
    pub fix: Option<Fix>,
}

/// Puts a file's new path at each place where a text has the old one.
#[derive(Debug, Serialize, Deserialize)]
pub struct Fix {
    pub content: Content,
    /// Bytes, after any byte order mark.
    pub places: Vec<Range<usize>>,
    pub new_path: String,
}

impl Finding {
    /// Its detail, with the line if that does not give it.
    pub fn describe(&self) -> String {
        let has_line = matches!(self.kind, FindingKind::Secret | FindingKind::Conflict);
        let line = self.line.filter(|_| !has_line).map(|line| format!(" (line {line})"));
        self.detail.clone() + &line.unwrap_or_default()
    }

    pub fn public(&self) -> memmount::Finding {
        let mut it = memmount::Finding::default();
        (it.path, it.kind, it.detail) =
            (self.path.to_string(), self.kind.to_string(), self.detail.clone());
        it.line = self.line;
        it
    }
}
