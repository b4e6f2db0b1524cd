//! `memmount blame`

use super::{Context, output};
use crate::text;

/// Say who wrote each line of a memory, and when
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount blame prefs.md")]
pub struct Blame {
    /// A memory
    path: String,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Blame {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let path = context.path(&self.path)?;
        let lines = context.control_for(&path)?.blame(path)?;
        if self.json {
            return output::json(&lines);
        }
        output::table(lines.into_iter().map(|it| {
            let who = text::who(it.actor.as_deref().unwrap_or("(pruned)"), it.host.as_deref());
            let change = it.change.map(|change| change.to_string()).unwrap_or_default();
            let time = it.time.map(text::time).unwrap_or_default();
            [change, time, who, it.line.to_string(), it.text.replace('\t', "    ")]
        }))
    }
}
