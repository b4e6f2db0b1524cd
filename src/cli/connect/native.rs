//! `connect claude --native`: the folder for Claude Code's own notes.

use std::path::PathBuf;

use anyhow::Context as _;

use crate::agents::Site;
use crate::cli::Context;
use crate::cli::choice::Reason;
use crate::daemon::Flags;
use crate::workspace::{Config, Workspace};

/// Starts the store, which is made if there is none. Also returns where the memories are files.
pub fn start(context: &Context, site: &Site) -> anyhow::Result<(Context, PathBuf)> {
    let mut context = context.clone();
    if !context.workspace.exists() && context.reason != Reason::MainWorktree {
        context.workspace = Workspace { root: site.project.clone() };
    }
    let (_, status) = context.start(&Flags::default())?;
    let config = Config::load(&context.workspace)?;
    let folder = status.mountpoint.as_deref().or(config.plain_files()).context(
        "--native needs the memories as files, and this store is not mounted\n\
         Run `memmount unmount` and `memmount mount`, and then this again.",
    )?;
    let folder = context.workspace.path(folder);
    Ok((context, folder))
}
