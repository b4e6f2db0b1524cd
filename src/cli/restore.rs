//! `memmount restore`

use super::{Context, output};
use crate::protocol::Command;
use crate::store::ChangeNo;

/// Bring back a memory or a folder as it was
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount restore prefs.md --at 12")]
pub struct Restore {
    /// A memory or a folder, which may have been deleted
    path: String,
    /// A change number from `memmount history` [default: just before its newest change]
    #[arg(long, value_name = "N")]
    at: Option<u64>,
    #[command(flatten)]
    report: output::Report,
}

impl Restore {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (path, at) = (context.path(&self.path)?, self.at.map(ChangeNo));
        self.report.print(context.control_for(&path)?.run(Command::Restore { path, at })?)
    }
}
