//! `memmount export`

use std::path::PathBuf;

use super::{Context, output};
use crate::export::Export as Job;
use crate::text;

/// Save a memory as a file, or a folder as one Markdown document or as a folder
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount export prefs.md --to prefs.md\n  memmount export --to all.md\n  memmount export --to backup"
)]
pub struct Export {
    /// A memory or a folder
    #[arg(default_value = "/memories")]
    path: String,
    /// Where to, or - for stdout. For a folder, - or a name that ends in .md gets one document
    #[arg(long, value_name = "DEST")]
    to: PathBuf,
    /// Overwrite files that exist
    #[arg(long)]
    force: bool,
}

impl Export {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let path = context.path(&self.path)?;
        let mut control = context.control_for(&path)?;
        if self.to.as_os_str() == "-" {
            return Job::print(&mut control, path, output::bytes);
        }
        let job = Job::plan(&mut control, path, &self.to)?;
        let taken = text::some(job.taken()?.iter().map(|path| path.display()));
        anyhow::ensure!(
            taken.is_empty() || self.force,
            "nothing was exported, because it would overwrite {taken}\n\
             Pass --force to overwrite, or choose another --to."
        );
        let bar = output::progress("Exporting", job.files());
        job.write(&mut control, || bar.inc(1))?;
        drop(bar);
        output::line(format_args!(
            "Exported {} to {}",
            text::count(job.files(), "memory"),
            self.to.display()
        ))
    }
}
