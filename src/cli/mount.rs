//! `memmount mount` and `serve`

use anyhow::ensure;
use serde_json::json;

use super::choice::{Reason, current_folder};
use super::linked::Linked;
use super::{Context, output, secrets};
use crate::daemon::{self, AlreadyRunning, Daemon, Flags};
use crate::doors::control::Access;
use crate::os::HAS_MOUNT;
use crate::store::Author;
use crate::workspace::{Backend, Config, DATABASE, Workspace};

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
        if !HAS_MOUNT {
            output::say("This platform has no mount, so memmount goes on as `memmount serve`.");
        }
        self.options.run(context, HAS_MOUNT)
    }
}

impl Serve {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        self.options.run(context, false)
    }
}

impl Options {
    fn run(mut self, context: &Context, fuse: bool) -> anyhow::Result<()> {
        // Someone who types this in a subfolder wants it there.
        let workspace = &match context.reason {
            Reason::RepositoryTop => Workspace { root: current_folder()? },
            _ => context.workspace.clone(),
        };
        let linked = Linked::around(context)?;
        let is_bare =
            json!(self.flags) == json!(Flags::default()) && !self.passphrase && !self.foreground;
        context.check_sockets()?;
        let backend = prepare(&mut self.flags, workspace, linked.as_ref())?;
        (self.flags.fuse, self.flags.stays) = (Some(fuse), true);
        self.flags.is_typed = !Author::of_this_command().is_agent();
        ensure!(
            !self.passphrase || backend.takes_keys(),
            "--passphrase needs --backend encrypted or postgres"
        );
        let is_new = !workspace.path(DATABASE).exists();
        let new_passphrase =
            if self.passphrase && is_new { Some(secrets::new_passphrase()?) } else { None };
        let daemon = secrets::unlocking(|secret| {
            let flags = Flags { secret: new_passphrase.clone().or(secret), ..self.flags.clone() };
            if self.foreground {
                // The personal workspace's folder may be missing.
                daemon::create_workspace(workspace, &flags)?;
                Daemon::start(workspace, &flags, &mut output::say).map(Some)
            } else {
                daemon::launch(workspace, &flags, &mut output::say).map(|()| None)
            }
        });
        let daemon = match daemon {
            Err(error) if error.is::<AlreadyRunning>() && is_bare => {
                let running =
                    Context { workspace: workspace.clone(), ..context.clone() }.running()?;
                let Some((mut control, status)) = running else { return Err(error) };
                let fits = !status.asked_for && status.mountpoint.is_some() == fuse;
                // What is left to do is to link the memories, or to keep a daemon that started by itself.
                ensure!(linked.is_some() || fits, error);
                // One of an older version does not know the request, and stays anyway.
                _ = control.stay();
                None
            }
            daemon => daemon?,
        };
        announce(workspace, linked.as_ref())?;
        daemon.map_or(Ok(()), Daemon::run)
    }
}

/// Checks who may pass these flags, and makes their paths the workspace's. Returns the backend.
pub fn prepare(
    flags: &mut Flags,
    workspace: &Workspace,
    linked: Option<&Linked>,
) -> anyhow::Result<Backend> {
    if flags.tracked || flags.allow_plaintext_mirror {
        Access::PUBLISH.check(&Author::of_this_command())?;
    }
    let backend = flags.backend.unwrap_or(Config::load(workspace)?.backend);
    if let Some(linked) = linked {
        linked.redirect(flags, backend)?;
    }
    flags.anchor(workspace, backend).map(|()| backend)
}

/// Says where everything is, and links the memories into a linked worktree.
pub fn announce(workspace: &Workspace, linked: Option<&Linked>) -> anyhow::Result<()> {
    let config = Config::load(workspace)?;
    if config.fuse {
        let mountpoint = workspace.path(&config.mountpoint);
        output::say(format_args!("The memories are at {}", mountpoint.display()));
    } else if let Some(dir) = config.plain_files().filter(|_| !HAS_MOUNT) {
        output::say(format_args!("The memories are at {}", workspace.path(dir).display()));
    }
    if let Some(linked) = linked {
        linked.link(workspace, &config)?;
    }
    if let Some(mirror) = config.mirror {
        output::say(format_args!("Their mirror is {}", workspace.path(mirror).display()));
    }
    output::say(format_args!("Agents connect to {}", workspace.path(config.socket).display()));
    Ok(())
}
