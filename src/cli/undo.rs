//! `memmount undo`

use super::moment::moment;
use super::{Context, output};
use crate::protocol::{self, Command};
use crate::store::{ChangeNo, Time};

/// Reverse one change, or all of one agent's, and keep the edits made since
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount undo\n  memmount undo 12\n  memmount undo --actor codex --since 2h --dry-run"
)]
pub struct Undo {
    /// A change number from `memmount log` or `history` [default: the newest, an undo too]
    #[arg(value_name = "N", conflicts_with = "actor")]
    change: Option<u64>,
    /// Reverse all changes by this agent or program, as one change
    #[arg(long, value_name = "NAME", requires = "since")]
    actor: Option<String>,
    /// From this time on: 2h, yesterday, 2026-03-01 or "2026-03-01 14:00"
    #[arg(long, value_name = "TIME", value_parser = moment, requires = "actor")]
    since: Option<Time>,
    /// Take back the deletes of all or most memories that `status` shows as held
    #[arg(long, conflicts_with_all = ["change", "actor", "dry_run"])]
    deletes: bool,
    /// Show what would change, and change nothing
    #[arg(long, conflicts_with = "json")]
    dry_run: bool,
    #[command(flatten)]
    report: output::Report,
}

impl Undo {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        if self.deletes {
            return self.report.print_summary(context.control()?.undo_deletes()?);
        }
        let undo = match self.actor.zip(self.since) {
            Some((actor, since)) => protocol::Undo::Actor { actor, since },
            None => protocol::Undo::Change(self.change.map(ChangeNo)),
        };
        if !self.dry_run {
            return self.report.print(context.control()?.run(Command::Undo(undo))?);
        }
        let (summary, diff) = context.control()?.dry_run(undo)?;
        output::diff(&diff)?;
        output::say(format_args!("This would undo {summary}. Nothing was changed."));
        Ok(())
    }
}
