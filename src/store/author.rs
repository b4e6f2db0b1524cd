//! Who makes a change, and through which door. The order of fields and variants is part of the
//! store's format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::programs;

const MAX_ACTOR_CHARS: usize = 100;

/// The door that a change came through, as its record tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Tool,
    Mount,
    Mirror,
    Folder,
    Cli,
    Remote,
}

impl Via {
    /// Whether programs change files through this door by system calls, each a part of an action.
    pub fn is_by_file(self) -> bool {
        matches!(self, Self::Mount | Self::Folder)
    }
}

impl fmt::Display for Via {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What is known of who makes a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum AuthorKind {
    #[default]
    Person,
    Agent,
    /// A file does not tell who changed it.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    pub actor: String,
    pub via: Via,
    /// The linked worktree that it worked in. A record has this after its other fields.
    #[serde(skip)]
    pub worktree: Option<String>,
    /// Whose machine it was made on, if that is another person's. A record has this last.
    #[serde(skip)]
    pub person: Option<String>,
    /// A record keeps only what follows from this.
    #[serde(skip)]
    pub kind: AuthorKind,
}

impl Author {
    /// For the store's own upkeep, which comes through no door. The format has no `Via` for that.
    pub fn memmount() -> Self {
        Self::new("memmount", Via::Cli)
    }

    pub fn new(actor: &str, via: Via) -> Self {
        let actor = actor.chars().take(MAX_ACTOR_CHARS).collect();
        let kind = match via {
            Via::Tool => AuthorKind::Agent,
            Via::Mirror | Via::Folder => AuthorKind::Unknown,
            Via::Mount | Via::Cli | Via::Remote => AuthorKind::Person,
        };
        Self { actor, via, worktree: None, person: None, kind }
    }

    pub fn is_agent(&self) -> bool {
        self.kind == AuthorKind::Agent
    }

    /// Whether it only puts back what somebody wrote earlier, and so is the author of no text.
    pub fn is_checkout(&self) -> bool {
        programs::checks_out(&self.actor)
    }
}
