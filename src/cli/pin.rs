//! `memmount pin` and `memmount unpin`

use super::{Context, output};
use crate::control::Command;

/// Mark a memory as important: it is listed first, and agents are told of it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount pin rules.md")]
pub struct Pin {
    /// A memory, or a folder for all that are in it now
    path: String,
}

/// Remove a pin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount unpin rules.md")]
pub struct Unpin {
    /// A memory, or a folder for all that are in it
    path: String,
}

fn set(context: &Context, path: &str, pinned: bool) -> anyhow::Result<()> {
    let path = context.path(path)?;
    output::line(context.control()?.run(Command::Pin { path, pinned })?)
}

impl Pin {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        set(context, &self.path, true)
    }
}

impl Unpin {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        set(context, &self.path, false)
    }
}
