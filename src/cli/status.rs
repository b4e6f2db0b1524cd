//! `memmount status`

use super::output::{self, Exit, NOT_RUNNING};
use super::{Context, NotRunning};
use crate::{control, text};

/// Say whether the daemon runs, and on what
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount status --json")]
pub struct Status {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        match (context.running()?, self.json) {
            (Some((_, status)), true) => output::json(&status),
            (Some((_, status)), false) => describe(status),
            (None, true) => {
                output::json(&control::Status::default()).and(Err(Exit(NOT_RUNNING).into()))
            }
            (None, false) => Err(NotRunning.into()),
        }
    }
}

fn describe(status: control::Status) -> anyhow::Result<()> {
    let size = |(files, bytes)| format!("{}, {}", text::count(files, "file"), text::size(bytes));
    let facts = [
        ("running", status.pid.map(|pid| format!("pid {pid}"))),
        ("backend", status.backend),
        ("mount", status.mountpoint.map(|path| path.display().to_string())),
        ("socket", status.socket.map(|path| path.display().to_string())),
        ("memories", status.files.zip(status.bytes).map(size)),
    ];
    let mut rows = Vec::from(facts);
    if let Some(mirror) = status.mirror {
        let state = mirror.problem.map(|problem| format!("paused: {problem}"));
        rows.push(("mirror", state.or(Some(format!("ok: {}", mirror.path.display())))));
        rows.extend(mirror.warnings.into_iter().map(|warning| ("", Some(warning))));
    }
    rows.extend(status.warnings.into_iter().map(|warning| ("warning", Some(warning))));
    output::table(rows.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])))
}
