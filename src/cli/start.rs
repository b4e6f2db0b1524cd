//! `memmount start`

use anyhow::ensure;

use super::choice::Choice;
use super::linked::Linked;
use super::{Context, NotRunning, mount, output};
use crate::daemon::{AlreadyRunning, Flags};
use crate::keys::Locked;
use crate::protocol::start::{StartError, StartReply};
use crate::workspace::{Config, PlaintextMirror};

/// Find, make and start the store as an agent's first write does, for programs
///
/// It keeps a saved `serve`, and serves where FUSE does not work. A new store adopts a folder that
/// has files only if the folder is named.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount start --json")]
pub struct Start {
    #[command(flatten)]
    flags: Flags,
    /// Print one JSON object with the socket, or with the error
    #[arg(long)]
    json: bool,
}

impl Start {
    pub fn run(mut self, choice: &Choice) -> anyhow::Result<()> {
        let started = Context::new(choice).and_then(|context| self.start(&context));
        match &started {
            _ if !self.json => {}
            Ok(reply) => output::json(reply)?,
            Err(error) => output::json(&failure(error))?,
        }
        started.map(drop)
    }

    fn start(&mut self, context: &Context) -> anyhow::Result<StartReply> {
        let (workspace, linked) = (&context.workspace, Linked::around(context)?);
        mount::prepare(&mut self.flags, workspace, linked.as_ref())?;
        let (_, status) = context.start(&self.flags)?;
        // A daemon that ran already has not seen the flags.
        let config = Config::load(workspace)?;
        ensure!(self.flags.apply(&config)? == config, AlreadyRunning);
        // A program that wants the socket gets no link that it has not asked for.
        if !self.json {
            mount::announce(workspace, linked.as_ref())?;
        }
        let (socket, mountpoint) = (status.socket.ok_or(NotRunning)?, status.mountpoint);
        Ok(StartReply::Started { workspace: workspace.root.clone(), socket, mountpoint })
    }
}

fn failure(cause: &anyhow::Error) -> StartReply {
    let error = if cause.is::<Locked>() {
        StartError::Locked
    } else if cause.is::<PlaintextMirror>() {
        StartError::PlaintextMirror
    } else {
        StartError::Other
    };
    StartReply::Failed { error, message: format!("{cause:#}") }
}
