//! `memmount clear`

use super::{Context, output};
use crate::control::Command;
use crate::store::MemPath;

/// Delete all memories, as one change that `undo` reverses
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount clear --yes")]
pub struct Clear {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Print one JSON object, with the number of the change
    #[arg(long)]
    json: bool,
}

impl Clear {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut control = context.control()?;
        output::confirm(self.yes, "Delete all memories?")?;
        output::outcome(&control.run(Command::Delete(MemPath::root()))?, self.json)
    }
}
