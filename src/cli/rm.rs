//! `memmount rm`

use anyhow::ensure;

use super::{Context, output};
use crate::control::Command;
use crate::personal;

/// Delete a memory or a folder. `undo` brings it back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount rm old.md")]
pub struct Rm {
    /// A memory or a folder
    path: String,
    /// Print one JSON object, with the number of the change
    #[arg(long)]
    json: bool,
}

impl Rm {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let path = context.path(&self.path)?;
        ensure!(
            !path.is_root() && path != personal::top(),
            "that is the whole store; `memmount clear` empties one"
        );
        output::outcome(&context.control()?.run(Command::Delete(path))?, self.json)
    }
}
