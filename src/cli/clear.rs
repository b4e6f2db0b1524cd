//! `memmount clear`

use super::{Context, output};
use crate::protocol::Command;
use crate::store::MemPath;

/// Delete all memories, as one change that `undo` reverses
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount clear --yes")]
pub struct Clear {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    report: output::Report,
}

impl Clear {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut control = context.control()?;
        output::confirm(self.yes, "Delete all memories?")?;
        self.report.print(control.run(Command::Delete(MemPath::root()))?)
    }
}
