//! `memmount search`

use super::{Context, output};
use crate::protocol::{DEFAULT_LIMIT, Match, Query};

/// Find the memories that best match some words, or a question
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount search how do we deploy")]
pub struct Search {
    /// Plain words. A memory need not have them all
    #[arg(required = true)]
    words: Vec<String>,
    /// Only in this folder
    #[arg(long, default_value = "/memories")]
    path: String,
    /// List at most this many, up to 100
    #[arg(short = 'n', long, value_name = "COUNT", default_value_t = DEFAULT_LIMIT)]
    limit: usize,
    /// The last word is still being typed, and matches all that start with it
    #[arg(long)]
    typing: bool,
    /// Print a JSON array, with the best line of each memory
    #[arg(long)]
    json: bool,
}

impl Search {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (words, folder) = (self.words.join(" "), context.path(&self.path)?);
        let query = Query { words, folder, limit: self.limit, unfinished: self.typing };
        let (matches, remark) = match context.empty_store()?.filter(|_| query.folder.is_root()) {
            Some(empty) => empty.recall().search(&query, None)?,
            None => context.control_for(&query.folder)?.search(query)?,
        };
        if matches.is_empty() && !self.json {
            output::say("No memory has any of those words.");
        }
        if let Some(remark) = remark {
            output::say(remark);
        }
        for Match { path, label, .. } in &matches {
            if let Some(label) = label.as_ref().filter(|label| label.is_warning) {
                output::say(format_args!("{path} ({})", label.text));
            }
        }
        if self.json {
            return output::json(&Vec::from_iter(matches.iter().map(Match::hit)));
        }
        for Match { path, mut lines, .. } in matches {
            lines.sort();
            lines.iter().try_for_each(|(number, line)| {
                output::line(format_args!("{path}:{number}: {line}"))
            })?;
        }
        Ok(())
    }
}
