//! `memmount unmount`

use anyhow::{bail, ensure};

use super::choice::Reason;
use super::{Context, NotRunning, output, projects};
use crate::protocol::start;
use crate::text;
use crate::workspace::{Backend, Workspace};

/// Save, unmount and stop the daemon
///
/// With a remote, it tries a last push, and exits with 1 if that fails.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount unmount")]
pub struct Unmount {
    /// Stop the daemon of every store that `memmount projects` lists
    #[arg(long)]
    all: bool,
}

impl Unmount {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        if self.all { stop_all(context) } else { stop(context) }
    }
}

fn stop(context: &Context) -> anyhow::Result<()> {
    let running = context.running()?;
    let was_idle = context.workspace.has_idle_mark();
    // Or the next tool hook would start it again.
    context.workspace.clear_idle_mark();
    let Some((control, status)) = running else {
        return if was_idle { Ok(()) } else { Err(NotRunning.into()) };
    };
    let Some(why) = control.stop()? else { return Ok(()) };
    let advice = if status.backend == Some(Backend::Memory.to_string()) {
        "The store was in RAM, so the changes since the push before are lost."
    } else {
        "The changes are saved here. Run `memmount sync` before you throw this folder away."
    };
    bail!("the daemon has stopped, but its last push to the remote failed: {why}\n{advice}")
}

/// One that fails does not keep the others running.
fn stop_all(context: &Context) -> anyhow::Result<()> {
    let stores = projects::stores(context).into_keys().map(|root| Workspace { root });
    let mut workspaces = Vec::from_iter(stores);
    // Last, since a project's daemon may start it again.
    workspaces.sort_by_key(Workspace::is_personal);
    workspaces.iter().for_each(Workspace::clear_idle_mark);
    let mut failures = 0;
    for workspace in workspaces.into_iter().filter(start::is_running) {
        let root = workspace.root.display().to_string();
        match stop(&Context { workspace, reason: Reason::Named }) {
            Ok(()) => output::line(format_args!("Stopped {root}."))?,
            Err(error) => {
                output::say(format_args!("memmount: {root}: {error:#}"));
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{} did not stop cleanly", text::count(failures, "daemon"));
    Ok(())
}
