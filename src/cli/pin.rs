//! `memmount pin` and `memmount unpin`

use super::{Context, output};
use crate::protocol::{Command, Outcome};

/// Mark a memory as important: it is listed first, and agents are told of it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount pin rules.md")]
pub struct Pin {
    /// A memory, or a folder for all that are in it now
    path: String,
    #[command(flatten)]
    report: output::Report,
}

/// Remove a pin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount unpin rules.md")]
pub struct Unpin {
    /// A memory, or a folder for all that are in it
    path: String,
    #[command(flatten)]
    report: output::Report,
}

fn set(context: &Context, path: &str, pinned: bool) -> anyhow::Result<Outcome> {
    let path = context.path(path)?;
    context.control_for(&path)?.run(Command::Pin { path, pinned })
}

impl Pin {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        self.report.print(set(context, &self.path, true)?)
    }
}

impl Unpin {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        self.report.print(set(context, &self.path, false)?)
    }
}
