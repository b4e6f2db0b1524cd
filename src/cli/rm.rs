//! `memmount rm`

use anyhow::ensure;

use super::{Context, output};
use crate::protocol::Command;
use crate::workspace::personal;

/// Delete a memory or a folder. `undo` brings it back
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount rm old.md")]
pub struct Rm {
    /// A memory or a folder
    path: String,
    #[command(flatten)]
    report: output::Report,
}

impl Rm {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let path = context.path(&self.path)?;
        ensure!(
            !path.is_root() && path != personal::top(),
            "that is the whole store; `memmount clear` empties one"
        );
        self.report.print(context.control_for(&path)?.run(Command::Delete(path))?)
    }
}
