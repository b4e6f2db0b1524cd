//! What the keys go to, and what a question is about.

use std::path::PathBuf;

use crate::protocol::{Command, Verdict};
use crate::store::{MemPath, Sides};

pub enum Mode {
    Browse,
    Help,
    Search,
    SaveAs(MemPath, String),
    Confirm(String, Operation),
    Error(String),
}

/// Something that the user has asked of the daemon.
pub enum Operation {
    Command(Command),
    Save { path: MemPath, to: PathBuf, overwrite: bool },
    Judge(Verdict, Vec<(MemPath, Sides)>),
    ClearLog,
}
