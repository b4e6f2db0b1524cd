//! `memmount status`

use std::borrow::Cow;

use serde::Serialize;

use super::choice::Reason;
use super::output::{self, Exit, NOT_RUNNING};
use super::{Context, NotRunning, notices};
use crate::daemon::upgrade;
use crate::protocol;
use crate::protocol::RemoteStatus;
use crate::text;

/// Say whether the daemon runs, and on what
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount status --json")]
pub struct Status {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    status: &'a protocol::Status,
    workspace: Cow<'a, str>,
    workspace_reason: Reason,
    idle: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hides: Vec<String>,
}

impl Status {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let (workspace, reason) = (context.workspace.root.to_string_lossy(), context.reason);
        let status = context.running()?.map(|(mut control, mut status)| {
            status.warnings.extend(upgrade::warning(&context.workspace, &mut control, &status));
            status.warnings.extend(control.brief_warning().ok().flatten());
            status.count_personal_pending();
            status
        });
        let mut status = status.unwrap_or_default();
        status.warnings.extend(notices::warnings(context));
        let hidden = notices::hidden_stores(context).into_iter();
        let hides = Vec::from_iter(hidden.map(|it| it.workspace.root.display().to_string()));
        let hiding = String::from_iter(hides.iter().map(|other| format!("; it hides {other}")));
        let place = format!("{workspace} ({reason}{hiding})");
        let idle = !status.running && context.workspace.has_idle_mark();
        if self.json {
            output::json(&Json {
                status: &status,
                workspace,
                workspace_reason: reason,
                idle,
                hides,
            })?;
            return if status.running { Ok(()) } else { Err(Exit(NOT_RUNNING).into()) };
        } else if !status.running {
            if context.workspace.exists() {
                output::say(format_args!("The workspace is {place}."));
            }
            status
                .warnings
                .iter()
                .for_each(|warning| output::say(format_args!("Warning: {warning}")));
            if idle {
                output::say(
                    "The daemon is not running, since it was idle. The next call starts it.",
                );
                return Err(Exit(NOT_RUNNING).into());
            }
            return Err(NotRunning.into());
        }
        describe(status, place)
    }
}

fn describe(status: protocol::Status, workspace: String) -> anyhow::Result<()> {
    let size = |(files, bytes)| format!("{}, {}", text::count(files, "file"), text::size(bytes));
    let search = status.search.map(|search| match (status.search_reason, search.pending) {
        (Some(reason), _) => format!("by words: {reason}"),
        (None, 0) => "by words and meaning".to_owned(),
        (None, pending) => {
            format!(
                "by words and meaning; {} to embed, from the first search on",
                text::count(pending, "memory")
            )
        }
    });
    let facts = [
        ("running", status.pid.map(|pid| format!("pid {pid}"))),
        ("workspace", Some(workspace)),
        ("backend", status.backend),
        ("mount", status.mountpoint.map(|path| path.display().to_string())),
        ("socket", status.socket.map(|path| path.display().to_string())),
        ("memories", status.files.zip(status.bytes).map(size)),
        (
            "review",
            status.review.filter(|it| it.pending > 0).map(|it| {
                format!("{} to look at; run `memmount review`", text::count(it.pending, "memory"))
            }),
        ),
        ("search", search),
        ("personal", status.personal.map(|path| path.display().to_string())),
    ];
    let mut rows = Vec::from(facts);
    if let Some(mirror) = status.mirror {
        let state = mirror.problem.map(|problem| format!("paused: {problem}"));
        rows.push(("mirror", state.or(Some(format!("ok: {}", mirror.path.display())))));
        rows.extend(mirror.warnings.into_iter().map(|warning| ("", Some(warning))));
    }
    if let Some(RemoteStatus { url, ahead, last_sync, problem, .. }) = status.remote {
        let last = last_sync
            .map_or("not synced yet".into(), |time| format!("synced {}", text::time(time)));
        rows.push((
            "remote",
            Some(format!("{url}, {last}, {} to push", text::count(ahead, "memory"))),
        ));
        rows.push(("", problem.map(|problem| format!("failed: {problem}"))));
    }
    rows.extend(status.warnings.into_iter().map(|warning| ("warning", Some(warning))));
    output::table(rows.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])))
}
