//! `memmount history`

use super::{Context, output};
use crate::text;

/// List the changes to a memory or a folder, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount history prefs.md\n  memmount history /memories -n 20")]
pub struct History {
    /// A memory or a folder, which may have been deleted
    path: String,
    /// List at most this many
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = 1000)]
    limit: usize,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl History {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let path = context.path(&self.path)?;
        let mut control = context.control_for(&path)?;
        if path.is_personal() {
            output::say("These numbers are the personal store's, for `memmount --personal undo`.");
        }
        let mut versions = control.history(path, self.limit.saturating_add(1))?;
        if versions.len() > self.limit {
            versions.truncate(self.limit);
            output::say(format_args!("These are the newest {}; -n lists more.", self.limit));
        }
        if self.json {
            return output::json(&versions);
        }
        output::table(versions.iter().map(|version| {
            let who = text::who(&version.actor, version.host.as_deref());
            let (change, time) = (version.change.to_string(), text::time(version.time));
            [change, time, who, version.via.to_string(), version.summary()]
        }))
    }
}
