//! `memmount mount`, `serve` and `start`

use anyhow::ensure;
use serde_json::json;

use super::choice::Reason;
use super::linked::Linked;
use super::{Context, output, secrets};
use crate::daemon::{self, AlreadyRunning, Daemon, Flags};
use crate::doors::control::Access;
use crate::store::Author;
use crate::workspace::{Config, DATABASE, Workspace};

/// Start the daemon, and mount the memories
///
/// The flags are saved, so a bare `memmount mount` resumes the same set-up.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount mount\n  memmount mount .vscode/memory")]
pub struct Mount {
    #[command(flatten)]
    options: Options,
}

/// Start the daemon without FUSE, for containers and sandboxes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount serve --socket /run/agent/memory.sock")]
pub struct Serve {
    #[command(flatten)]
    options: Options,
}

/// Start the daemon as an agent's first call does, for programs
///
/// It keeps a saved `serve`, and serves where FUSE does not work. A new store adopts a folder that
/// has files only if the folder is named.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount start")]
pub struct Start {
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
struct Options {
    #[command(flatten)]
    flags: Flags,
    /// Ask for a passphrase to encrypt a new store with, not the OS keyring
    #[arg(long)]
    passphrase: bool,
    /// Stay in the foreground, and log to stderr
    #[arg(long)]
    foreground: bool,
}

impl Mount {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        self.options.run(context, Some(true))
    }
}

impl Serve {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        self.options.run(context, Some(false))
    }
}

impl Start {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        Options { flags: self.flags, passphrase: false, foreground: false }.run(context, None)
    }
}

impl Options {
    /// `fuse` is what a person asked for. A program leaves that to the saved set-up.
    fn run(mut self, context: &Context, fuse: Option<bool>) -> anyhow::Result<()> {
        // Someone who types this in a subfolder wants it there.
        let is_here = fuse.is_some() && context.reason == Reason::RepositoryTop;
        let here = is_here.then(Workspace::here).transpose()?;
        let (workspace, linked) =
            (here.as_ref().unwrap_or(&context.workspace), Linked::around(context)?);
        let is_bare =
            json!(self.flags) == json!(Flags::default()) && !self.passphrase && !self.foreground;
        context.check_sockets()?;
        let author = Author::of_this_command();
        if self.flags.tracked || self.flags.allow_plaintext_mirror {
            Access::PUBLISH.check(&author)?;
        }
        (self.flags.fuse, self.flags.is_typed) = (fuse, fuse.is_some() && !author.is_agent());
        let backend = self.flags.backend.unwrap_or(Config::load(workspace)?.backend);
        linked.iter().try_for_each(|linked| linked.redirect(&mut self.flags, backend))?;
        self.flags.anchor(workspace, backend)?;
        ensure!(
            !self.passphrase || backend.takes_keys(),
            "--passphrase needs --backend encrypted or postgres"
        );
        let is_new = !workspace.path(DATABASE).exists();
        let new_passphrase =
            (self.passphrase && is_new).then(secrets::new_passphrase).transpose()?;
        let daemon = secrets::unlocking(|secret| {
            let flags = Flags { secret: new_passphrase.clone().or(secret), ..self.flags.clone() };
            if !self.foreground {
                let launch = if fuse.is_some() { daemon::launch } else { daemon::launch_or_serve };
                return launch(workspace, &flags, &mut output::say).map(|()| None);
            }
            std::env::set_current_dir(&workspace.root)?;
            Daemon::start(&flags, &mut output::say).map(Some)
        });
        let may_be_running = is_bare && (linked.is_some() || fuse.is_none());
        let daemon = match daemon {
            // All that is left to do is the link, if there is one.
            Err(error) if error.is::<AlreadyRunning>() && may_be_running => None,
            daemon => daemon?,
        };
        let config = Config::load(workspace)?;
        let [mountpoint, socket] =
            [&config.mountpoint, &config.socket].map(|it| workspace.path(it));
        if config.fuse {
            output::say(format_args!("The memories are at {}", mountpoint.display()));
        }
        linked.iter().try_for_each(|linked| linked.link(workspace, &config))?;
        if let Some(mirror) = config.mirror {
            output::say(format_args!("Their mirror is {}", workspace.path(mirror).display()));
        }
        output::say(format_args!("Agents connect to {}", socket.display()));
        daemon.map_or(Ok(()), Daemon::run)
    }
}
