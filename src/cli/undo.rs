//! `memmount undo`

use super::{Context, output};
use crate::control::Command;
use crate::store::ChangeNo;

/// Reverse one change, and keep the edits made since
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount undo\n  memmount undo 12")]
pub struct Undo {
    /// A change number from `memmount log` or `history` [default: the newest, an undo too]
    #[arg(value_name = "N")]
    change: Option<u64>,
}

impl Undo {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        output::line(context.control()?.run(Command::Undo(self.change.map(ChangeNo)))?)
    }
}
