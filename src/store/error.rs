//! Why the store refuses something. Each door turns these into its own kind of answer, and
//! `protocol::advice` adds the command that helps.

use super::{Author, ChangeNo, MAX_FILE, MemPath, PathError};
use crate::journal;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} does not exist")]
    NotFound(MemPath),
    #[error("{0} already exists")]
    Exists(MemPath),
    #[error("{0} is not a directory")]
    NotFolder(MemPath),
    #[error("{0} is a directory")]
    IsFolder(MemPath),
    #[error("{0} is not empty")]
    NotEmpty(MemPath),
    #[error("{0} is a symlink, and symlinks are never followed")]
    Symlink(MemPath),
    #[error("{0} cannot be moved into itself")]
    IntoItself(MemPath),
    #[error("{0} would be larger than the limit of {limit} MiB; split it", limit = MAX_FILE >> 20)]
    TooLarge(MemPath),
    #[error("{0} is personal, and cannot be saved in a project")]
    Personal(MemPath),
    #[error(
        "only a person can {deed}, and this is the shell of {agent}\nRun this in a terminal of your own."
    )]
    NeedsPerson { deed: &'static str, agent: String },
    #[error("that version was erased")]
    Redacted,
    #[error("there is no change {asked}: the history has changes {first} to {last}")]
    NoSuchChange { asked: ChangeNo, first: ChangeNo, last: ChangeNo },
    #[error("there are no changes yet")]
    NoHistory,
    #[error("change {0} changed no memory")]
    NoMemories(ChangeNo),
    /// Why an undo is refused.
    #[error("{0} {1}")]
    Overtaken(MemPath, &'static str),
    /// Why an undo of several changes is refused: a line for each place.
    #[error("nothing was changed, because others have changed the same lines since:\n{}", .0.join("\n"))]
    Collisions(Vec<String>),
    #[error("that text cannot be redacted: {0}")]
    BadSecret(String),
    #[error("the daemon is stopping; start it again and repeat this")]
    Closed,
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Journal(#[from] journal::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl MemPath {
    pub fn check_not_personal(&self) -> Result<()> {
        if self.is_personal() { Err(Error::Personal(self.clone())) } else { Ok(()) }
    }
}

impl Error {
    pub fn needs_person(deed: &'static str, agent: &Author) -> Self {
        Self::NeedsPerson { deed, agent: agent.actor.clone() }
    }

    /// Whether a content cannot be read because it was redacted or is damaged. To try again is no use.
    pub fn is_lost_content(&self) -> bool {
        matches!(self, Self::Redacted | Self::Journal(journal::Error::Damaged(_)))
    }

    /// The path at which a memory could not be put.
    pub fn path(&self) -> Option<&MemPath> {
        match self {
            Self::NotFolder(path)
            | Self::IsFolder(path)
            | Self::Symlink(path)
            | Self::TooLarge(path)
            | Self::Personal(path) => Some(path),
            _ => None,
        }
    }

    /// The cause without any name or content, for logs.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NotFound(_) => "not found",
            Self::NoSuchChange { .. } | Self::NoHistory | Self::NoMemories(_) => "no such change",
            Self::Overtaken(..) | Self::Collisions(_) => "changed since",
            Self::BadSecret(_) => "bad text",
            Self::Exists(_) => "already exists",
            Self::NotFolder(_) => "not a directory",
            Self::IsFolder(_) => "is a directory",
            Self::NotEmpty(_) => "not empty",
            Self::Symlink(_) => "symlink",
            Self::IntoItself(_) | Self::Path(_) => "bad path",
            Self::Personal(_) => "personal",
            Self::NeedsPerson { .. } => "needs a person",
            Self::TooLarge(_) => "too large",
            Self::Redacted => "redacted",
            Self::Closed => "stopping",
            Self::Journal(journal::Error::Full) => "disk full",
            Self::Journal(journal::Error::Damaged(_)) => "store damaged",
            Self::Journal(journal::Error::Away { .. }) => "server away",
            Self::Journal(journal::Error::Unsure(_)) => "fate unknown",
            Self::Journal(_) => "storage failed",
        }
    }
}
