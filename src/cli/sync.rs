//! `memmount sync`

use super::Context;

/// Read the mirror file and write it, now
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount sync && git add AGENTS.md")]
pub struct Sync;

impl Sync {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        context.control()?.sync()
    }
}
