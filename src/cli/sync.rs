//! `memmount sync`

use super::{Context, output};

/// Sync the mirror file and the git remote, now
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount sync && git add AGENTS.md")]
pub struct Sync {
    /// Also take what the checked-out branch changes in the mirror, without merging that branch
    #[arg(long)]
    take: bool,
}

impl Sync {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        if let Some(why) = context.control()?.sync(self.take)? {
            output::say(format_args!("The mirror is behind: {why}"));
        }
        Ok(())
    }
}
