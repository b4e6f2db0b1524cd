//! What a conversation leaves for the next one to carry on from.

use serde::{Deserialize, Serialize};

use crate::store::Time;

/// Who works, and where. The order of the fields is part of the store's format, as in [`Trail`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Worker {
    /// None for an agent that we do not know.
    pub agent: Option<String>,
    /// The agent's process, by which its MCP server tells its own conversation from the others.
    pub process: Option<u32>,
    /// None for the store's own worktree, which may be moved with it.
    pub worktree: Option<String>,
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trail {
    pub id: String,
    pub worker: Worker,
    pub started: Time,
    pub updated: Time,
    pub first_prompt: Option<String>,
    /// Each list has the newest last.
    pub later_prompts: Vec<String>,
    pub files: Vec<String>,
    pub commands: Vec<String>,
    pub memories: Vec<String>,
    pub answer: Option<String>,
    /// Whether `answer` came after the latest prompt.
    pub is_answered: bool,
    /// After how many compactions the conversation last got it back, where those are counted.
    pub compactions: usize,
}

impl Trail {
    pub fn id_of(session: &str) -> String {
        format!("{:08x}", crate::store::fingerprint(0, &session) as u32)
    }
}

/// One thing that has happened in a conversation.
#[derive(Debug, Serialize, Deserialize)]
pub enum Deed {
    Prompt(String),
    Edit(String),
    Command(String),
    Memory(String),
    Answer(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TrailStep {
    pub id: String,
    pub worker: Worker,
    pub deeds: Vec<Deed>,
}

/// Which trails a client wants. They come newest first.
#[derive(Debug, Serialize, Deserialize)]
pub enum TrailQuery {
    All,
    Named(String),
    /// The named one, unless its conversation has had it since this many compactions.
    AfterCompaction(String, usize),
    /// The newest of this worktree, but not the asker's own: a hook knows `own_id`, and an MCP
    /// server only `own_process`, whose newest trail is its own.
    Newest {
        worktree: Option<String>,
        own_id: Option<String>,
        own_process: Option<u32>,
    },
}
