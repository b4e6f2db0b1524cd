//! `memmount projects`

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;

use super::{Context, output};
use crate::protocol::{Control, start};
use crate::text;
use crate::workspace::registry::{self, Counts};
use crate::workspace::{Workspace, personal};

/// One daemon that hangs must not hold up the list.
const STATUS_TIMEOUT: Duration = Duration::from_secs(2);

/// List your stores on this machine. It starts none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount projects --json")]
pub struct Projects {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    path: String,
    running: bool,
    memories: Option<u64>,
    pending: Option<usize>,
}

/// Each store with what it held when it last stopped. One that no daemon of this version has
/// opened is known only if it is the personal one, or the one here.
pub fn stores(context: &Context) -> BTreeMap<PathBuf, Option<Counts>> {
    let unregistered = personal::existing().into_iter().chain([context.workspace.clone()]);
    let mut stores = BTreeMap::from_iter(unregistered.map(|it| (it.root, None)));
    stores.extend(registry::entries().into_iter().map(|entry| (entry.path, entry.counts)));
    stores.retain(|root, _| {
        let workspace = Workspace { root: root.clone() };
        workspace.exists() && workspace.check_private().is_ok()
    });
    stores
}

impl Projects {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let rows = Vec::from_iter(stores(context).into_iter().map(row));
        if self.json {
            return output::json(&rows);
        } else if rows.is_empty() {
            output::say("There is no store on this machine.");
        }
        output::table(rows.into_iter().map(|Row { path, running, memories, pending }| {
            [
                path,
                if running { "running" } else { "stopped" }.into(),
                memories.map(|count| text::count(count, "memory")).unwrap_or_default(),
                pending
                    .filter(|it| *it > 0)
                    .map(|it| format!("{it} to review"))
                    .unwrap_or_default(),
            ]
        }))
    }
}

fn row((root, last): (PathBuf, Option<Counts>)) -> Row {
    let workspace = Workspace { root };
    let running = start::is_running(&workspace);
    let ask = || {
        let status = Control::of_running(&workspace)?.status_within(STATUS_TIMEOUT)?;
        Some(Counts { memories: status.files?, pending: status.review.map_or(0, |it| it.pending) })
    };
    let counts = if running { ask() } else { last };
    Row {
        path: workspace.root.display().to_string(),
        running,
        memories: counts.map(|it| it.memories),
        pending: counts.map(|it| it.pending),
    }
}
