//! Who may ask for what. An agent can do nothing that `undo` cannot reverse, and nothing that
//! speaks for the owner. No match here has a wildcard, so that a new request has to be classified.

use crate::protocol::{Command, Request};
use crate::store::{self, Author, Store};

#[derive(Clone, Copy)]
pub enum Access {
    Anyone,
    /// With the deed, as it follows "only a person can".
    Person(&'static str),
}

impl Access {
    // These commands run without a daemon, so they ask here themselves.
    pub const MIGRATE: Self = Self::Person("migrate a store");
    pub const HANDOFF: Self = Self::Person("turn on handoff");
    pub const PUBLISH: Self = Self::Person("pass --tracked or --allow-plaintext-mirror");

    pub fn check(self, author: &Author) -> store::Result<()> {
        match self {
            Self::Person(deed) if author.is_agent() => {
                Err(store::Error::needs_person(deed, author))
            }
            Self::Person(_) | Self::Anyone => Ok(()),
        }
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
impl Request {
    pub(super) fn access(&self, store: &Store) -> Access {
        match self {
            Self::Change(command) => command.access(),
            Self::Redact(_) | Self::RedactText(_) => Access::Person("redact"),
            Self::ConfirmDeletes => Access::Person("confirm deletes"),
            Self::ClearLog => Access::Person("clear the log"),
            Self::ClearTrails => Access::Person("erase the trails"),
            Self::AddKey(_) | Self::RemoveKey(_) => Access::Person("add or remove a key"),
            Self::AddRemote(..) | Self::RemoveRemote => Access::Person("add or remove a remote"),
            Self::Stop if store.options.is_volatile => {
                Access::Person("stop a store that is only in RAM")
            }
            Self::Stop
            | Self::Stay
            | Self::Ping
            | Self::Status
            | Self::History { .. }
            | Self::Show { .. }
            | Self::Read { .. }
            | Self::List(_)
            | Self::Diff { .. }
            | Self::DiffSince { .. }
            | Self::Log { .. }
            | Self::Blame(_)
            | Self::Pending(_)
            | Self::ReviewDiff(..)
            | Self::Shown { .. }
            | Self::Listed(_)
            | Self::Deliver(..)
            | Self::ForgetConversation(_)
            | Self::Applicable(..)
            | Self::Delivered { .. }
            | Self::AddToTrail(_)
            | Self::Trails(_)
            | Self::Tidy
            | Self::DryRun(_)
            | Self::Check
            | Self::Search(_)
            | Self::Brief(_)
            | Self::BriefWarning
            // `Login::adopt` takes less from an agent.
            | Self::Login(_)
            | Self::Sync
            | Self::TakeBranch
            | Self::UndoDeletes
            | Self::Fetch(_)
            | Self::RemoteAdvice
            | Self::CheckKey(_)
            | Self::Keys => Access::Anyone,
        }
    }
}

#[deny(clippy::wildcard_enum_match_arm)]
impl Command {
    fn access(&self) -> Access {
        match self {
            Self::Pin { .. } => Access::Person("pin or unpin"),
            Self::Judge(..) => Access::Person("accept or reject"),
            // Whether an undo would pin or accept shows only in its transaction, which refuses that.
            Self::Undo(_)
            | Self::UndoIn(..)
            | Self::Restore { .. }
            | Self::Save { .. }
            | Self::Append { .. }
            | Self::Rename(..)
            | Self::Delete(_)
            | Self::Fix(_)
            | Self::Import { .. }
            | Self::ImportOwnNotes { .. }
            | Self::MoveIn { .. }
            | Self::MoveOut { .. } => Access::Anyone,
        }
    }
}
