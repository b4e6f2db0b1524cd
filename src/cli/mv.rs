//! `memmount mv`

use super::{Context, output};
use crate::protocol::Command;

/// Rename a memory or a folder, with its history and its pin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount mv notes.md deploy/notes.md")]
pub struct Mv {
    /// A memory or a folder
    from: String,
    /// Its new path, which must be free
    to: String,
    #[command(flatten)]
    report: output::Report,
}

impl Mv {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (from, to) = (context.path(&self.from)?, context.path(&self.to)?);
        self.report.print(context.control_for(&from)?.run(Command::Rename(from, to))?)
    }
}
