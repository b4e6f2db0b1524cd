//! `memmount diff`

use super::{Context, output};
use crate::store::ChangeNo;
use crate::text;

/// Show what the newest change did to a memory or a folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount diff prefs.md\n  memmount diff /memories --after 12")]
pub struct Diff {
    /// A memory or a folder, which may have been deleted
    path: String,
    /// Show what change N did instead
    #[arg(long, value_name = "N")]
    at: Option<u64>,
    /// Show all that has changed after change N
    #[arg(long, value_name = "N", conflicts_with = "at")]
    after: Option<u64>,
}

impl Diff {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let path = context.path(&self.path)?;
        let mut control = context.control_for(&path)?;
        let diff = match self.after {
            Some(change) => control.diff_since(path, ChangeNo(change))?,
            None => control.diff(path, self.at.map(ChangeNo))?,
        };
        if let Some(version) = &diff.version {
            let who = text::who(&version.actor, version.host.as_deref());
            let (time, summary) = (text::time(version.time), version.summary());
            let title = format!(
                "Change {}, {time}, by {who} via {}: {summary}",
                version.change, version.via
            );
            output::line(title)?;
        }
        output::diff(&diff)
    }
}
