//! `memmount show`

use super::{Context, output};
use crate::store::ChangeNo;

/// Print a memory, now or as of a change
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount show prefs.md --at 12")]
pub struct Show {
    /// A memory, which may have been deleted
    path: String,
    /// A change number from `memmount history`
    #[arg(long, value_name = "N")]
    at: Option<u64>,
}

impl Show {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let path = context.path(&self.path)?;
        output::bytes(&context.control_for(&path)?.show(path, self.at.map(ChangeNo))?)
    }
}
