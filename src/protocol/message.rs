//! What crosses the control socket. A reply is a `Result` with a message as its error.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::transfer::Data;
use crate::git::login::Login;
use crate::keys::{Credentials, NewKey, Secret};
use crate::protocol::{
    BriefOptions, Conversation, Fix, Query, ToolCall, TrailQuery, TrailStep, Verdict,
};
use crate::store::{Body, ChangeNo, Content, MemPath, Review, Sides, TextRedaction, Time};
use crate::workspace::Address;

/// `Status` and `Stop` must keep their form, so that a new binary can stop an old daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Status,
    Stop,
    /// Someone has asked for this daemon, so it must not stop when it is idle.
    Stay,
    /// It is answered at once, unless the daemon hangs.
    Ping,
    History {
        path: MemPath,
        limit: usize,
    },
    Show {
        path: MemPath,
        at: Option<ChangeNo>,
    },
    /// The first `limit` bytes.
    Read {
        path: MemPath,
        content: Content,
        limit: usize,
    },
    List(MemPath),
    Diff {
        path: MemPath,
        at: Option<ChangeNo>,
    },
    DiffSince {
        path: MemPath,
        change: ChangeNo,
    },
    /// With `follow`, a further reply comes whenever something has happened.
    Log {
        filter: Filter,
        follow: bool,
    },
    ClearLog,
    Change(Command),
    Redact(MemPath),
    RedactText(Secret),
    Blame(MemPath),
    /// What waits for review at this path or below it.
    Pending(MemPath),
    ReviewDiff(MemPath, Sides),
    /// A person has been shown these, as a list or one by one.
    Shown {
        versions: Vec<(MemPath, Sides)>,
        is_list: bool,
    },
    /// What a brief may show, under this setting or a stricter one of the store's own.
    Listed(Review),
    /// The memories for a tool call that the conversation has not had yet.
    Deliver(Conversation, ToolCall),
    /// The conversation has lost its context, and gets each memory again.
    ForgetConversation(Conversation),
    /// Like `Listed`, for the memories that apply to a tool call. A project asks this of the personal store.
    Applicable(ToolCall, Review),
    /// It then says which of them this agent got, for the log.
    Delivered {
        actor: String,
        paths: Vec<MemPath>,
    },
    /// It is answered before it is kept.
    AddToTrail(TrailStep),
    Trails(TrailQuery),
    ClearTrails,
    Tidy,
    /// What it would change, as a diff.
    DryRun(Undo),
    Check,
    Search(Query),
    Brief(BriefOptions),
    /// Which rules the brief has no room for.
    BriefWarning,
    /// The sender's variables, for git to log in with.
    Login(Login),
    Sync,
    TakeBranch,
    ConfirmDeletes,
    UndoDeletes,
    /// Its reply says why the branch is locked, if it is.
    AddRemote(Address, Credentials),
    RemoveRemote,
    /// Starts a fetch, and waits for it at most this long.
    Fetch(Duration),
    /// What the remote keeps after a redaction.
    RemoteAdvice,
    Keys,
    /// Its reply says why a start with this passphrase would find the store locked, if it would.
    CheckKey(Option<Secret>),
    AddKey(NewKey),
    RemoveKey(u32),
}

impl Request {
    /// The contents that follow it, once the daemon has answered that it is ready. Another version
    /// would take their lines for requests.
    pub fn contents(&mut self) -> Vec<&mut Data> {
        let files = match self {
            Self::Change(
                Command::Import { files, .. }
                | Command::ImportOwnNotes { files, .. }
                | Command::MoveIn { files, .. },
            ) => files,
            Self::Change(Command::Save { data, .. } | Command::Append { data, .. }) => {
                return vec![data];
            }
            _ => return Vec::new(),
        };
        let contents = files.iter_mut().filter_map(|(_, incoming)| match incoming {
            Incoming::Folder => None,
            Incoming::File { data, .. } | Incoming::Link(data) => Some(data),
        });
        contents.collect()
    }
}

/// Each of these is one transaction.
#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    Pin {
        path: MemPath,
        pinned: bool,
    },
    /// Without `at`, to before the path's newest change.
    Restore {
        path: MemPath,
        at: Option<ChangeNo>,
    },
    Undo(Undo),
    /// In the store that has this path.
    UndoIn(MemPath, ChangeNo),
    /// With the version that it was edited from, it is joined with what has changed since.
    Save {
        path: MemPath,
        base: Option<Content>,
        data: Data,
    },
    Append {
        path: MemPath,
        data: Data,
    },
    Rename(MemPath, MemPath),
    /// On exactly these versions.
    Judge(Verdict, Vec<(MemPath, Sides)>),
    Delete(MemPath),
    Fix(Vec<(MemPath, Fix)>),
    Import {
        files: Vec<(MemPath, Incoming)>,
        overwrite: bool,
    },
    /// Like an import, but it overwrites nothing and repeats nothing. A note whose name is taken
    /// gets the name of the `agent` in it.
    ImportOwnNotes {
        files: Vec<(MemPath, Incoming)>,
        agent: String,
    },
    /// The first half of an agent's rename from another store.
    MoveIn {
        actor: String,
        files: Vec<(MemPath, Incoming)>,
        pins: Vec<MemPath>,
    },
    /// The second half of one to another store. It does nothing unless all is still as `copied`.
    MoveOut {
        actor: String,
        copied: Vec<(MemPath, Body)>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Undo {
    /// By default the newest.
    Change(Option<ChangeNo>),
    /// `actor` may end in `@` and the name of a machine.
    Actor { actor: String, since: Time },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Incoming {
    Folder,
    File { data: Data, mode: u16, modified: Option<Time> },
    Link(Data),
}

/// What a [`Command`] did, in words, and its number if it changed anything.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub summary: String,
    pub change: Option<ChangeNo>,
    /// The number is the personal store's.
    pub personal: bool,
    /// It met another change to the same lines, and both texts were kept.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub conflict: bool,
    /// Where a save went, if the memory had been renamed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flag = if self.personal { " --personal" } else { "" };
        match self.change {
            Some(change) => {
                write!(f, "{}. `memmount{flag} undo {change}` reverses this.", self.summary)
            }
            None => write!(f, "Nothing changed: it was like that already."),
        }
    }
}

/// What became of a secret.
#[derive(Debug, Serialize, Deserialize)]
pub struct Erased {
    pub redaction: TextRedaction,
    /// How many trails of conversations held it.
    pub trails: usize,
    /// The files here that should have been cleaned and were not, each with the cause.
    pub failed: Vec<String>,
    /// Where there may be copies that memmount cannot reach.
    pub out_of_reach: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Filter {
    pub path: Option<MemPath>,
    pub actor: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Of the events so far, only this many of the newest.
    pub limit: Option<usize>,
}
