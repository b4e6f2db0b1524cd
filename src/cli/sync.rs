//! `memmount sync`

use super::{Context, output};

/// Sync the mirror file and the git remote, now
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount sync && git add AGENTS.md")]
pub struct Sync {
    /// Also take what the checked-out branch changes in the mirror, without merging that branch
    #[arg(long)]
    take: bool,
    /// First let held deletes of all or most memories reach the other machines
    #[arg(long)]
    confirm_deletes: bool,
}

impl Sync {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut control = context.control()?;
        if self.confirm_deletes {
            let deleted = control.confirm_deletes()?;
            // With a remote they were deleted here before, so no new change says it.
            output::line(
                deleted
                    .change
                    .map_or_else(|| format!("{}.", deleted.summary), |_| deleted.to_string()),
            )?;
            let status = control.status()?;
            if status.mirror.is_none() && status.remote.is_none() {
                return Ok(());
            }
        }
        control.sync(self.take)?.into_iter().for_each(output::say);
        Ok(())
    }
}
