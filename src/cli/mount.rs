//! `memmount mount` and `memmount serve`

use super::{Context, output};
use crate::daemon::{self, Config, Daemon, Flags};

/// Start the daemon, and mount the memories
///
/// The flags are saved, so a bare `memmount mount` resumes the same set-up.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount mount\n  memmount mount .vscode/memory")]
pub struct Mount {
    #[command(flatten)]
    start: Start,
}

/// Start the daemon without FUSE, for containers and sandboxes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount serve --socket /run/agent/memory.sock")]
pub struct Serve {
    #[command(flatten)]
    start: Start,
}

#[derive(clap::Args)]
struct Start {
    #[command(flatten)]
    flags: Flags,
    /// Stay in the foreground, and log to stderr
    #[arg(long)]
    foreground: bool,
}

impl Mount {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        self.start.run(context, true)
    }
}

impl Serve {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        self.start.run(context, false)
    }
}

impl Start {
    fn run(mut self, context: &Context, fuse: bool) -> anyhow::Result<()> {
        let workspace = &context.workspace;
        self.flags.anchor(workspace)?;
        self.flags.fuse = Some(fuse);
        let (daemon, notices) = if self.foreground {
            std::env::set_current_dir(&workspace.root)?;
            Daemon::start(&self.flags).map(|(daemon, notices)| (Some(daemon), notices))?
        } else {
            (None, daemon::launch(workspace, &self.flags)?)
        };
        let config = Config::load(workspace)?;
        let [mountpoint, socket] = [config.mountpoint, config.socket].map(|it| workspace.path(it));
        if fuse {
            output::say(format_args!("The memories are at {}", mountpoint.display()));
        }
        output::say(format_args!("Agents connect to {}", socket.display()));
        notices.iter().for_each(output::say);
        daemon.map_or(Ok(()), Daemon::run)
    }
}
