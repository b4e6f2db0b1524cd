//! What `memmount start --json` prints, and starting the personal daemon with that.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use crate::os::private_socket::connect_at_once;
use crate::workspace::{CONTROL_SOCKET, Workspace};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum StartReply {
    Started { workspace: PathBuf, socket: PathBuf, mountpoint: Option<PathBuf> },
    Failed { error: StartError, message: String },
}

/// What a program can do about a failed start.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StartError {
    /// Ask for a passphrase.
    Locked,
    /// Ask whether the mirror of an encrypted store is wanted.
    PlaintextMirror,
    /// Show the message.
    Other,
}

pub fn is_running(workspace: &Workspace) -> bool {
    connect_at_once(&workspace.path(CONTROL_SOCKET))
        .err()
        .is_none_or(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Returns once its sockets take connections, or fails with one line. A slow start goes on.
pub fn start_personal(workspace: &Workspace, timeout: Duration) -> anyhow::Result<()> {
    workspace.check_private()?;
    if is_running(workspace) {
        return Ok(());
    }
    let mut command = crate::os::program::command();
    command.arg("-C").arg(&workspace.root).args(["start", "--json"]).stdin(Stdio::null());
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || done.send(command.output()));
    let output = outcome.recv_timeout(timeout).ok().context("it is still starting")??;
    match serde_json::from_slice(&output.stdout).ok().context("it did not start")? {
        StartReply::Started { .. } => Ok(()),
        StartReply::Failed { message, .. } => {
            bail!("{}", message.lines().next().unwrap_or_default())
        }
    }
}
