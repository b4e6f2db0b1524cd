//! `memmount redact`

use super::{Context, output};
use crate::text;

/// Erase the past versions of a memory or a folder for good
///
/// For a secret that was written down: first take it out of the file, or delete the file.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rm memories/keys.md\n  memmount redact keys.md --yes")]
pub struct Redact {
    /// A memory or a folder, which may have been deleted
    path: String,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Redact {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (path, mut control) = (context.path(&self.path)?, context.control()?);
        output::confirm(self.yes, &format!("Erase the past of {path}? This cannot be undone."))?;
        let redaction = control.redact(path.clone())?;
        output::line(format_args!(
            "Erased {} of {path}.",
            text::count(redaction.erased, "past version")
        ))?;
        if !redaction.still_held.is_empty() {
            output::line(
                "The present text of these is kept. If it holds the secret, change it and redact again:",
            )?;
        }
        redaction.still_held.iter().try_for_each(|path| output::line(format_args!("  {path}")))
    }
}
