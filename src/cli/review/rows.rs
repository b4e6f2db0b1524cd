//! The JSON of what waits, which a program can hand back to name exactly what it has shown.

use std::io;

use anyhow::Context as _;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::cli::Context;
use crate::protocol::{Pending, ReviewFilter};
use crate::store::{MemPath, ReviewStatus, Sides};

#[derive(Serialize)]
pub struct Row<'a> {
    path: String,
    status: ReviewStatus,
    actors: &'a [String],
    since: Timestamp,
    changed: Timestamp,
    priority: u8,
    pinned: bool,
    rule: bool,
    rejected_before: bool,
    /// It also has changes that the filter leaves out.
    mixed: bool,
    version: String,
}

#[derive(Serialize)]
pub struct RowWithTexts<'a> {
    #[serde(flatten)]
    pub row: Row<'a>,
    pub accepted: Option<String>,
    pub current: Option<String>,
}

impl<'a> Row<'a> {
    pub fn of(pending: &'a Pending, filter: &ReviewFilter) -> Self {
        Self {
            path: pending.path.to_string(),
            status: pending.sides.status(),
            actors: &pending.actors,
            since: pending.since.into(),
            changed: pending.changed.into(),
            priority: pending.priority(),
            pinned: pending.is_pinned,
            rule: pending.is_rule,
            rejected_before: pending.is_repeat,
            mixed: !filter.takes(pending),
            version: hex::encode(postcard::to_stdvec(&pending.sides).unwrap_or_default()),
        }
    }
}

pub fn versions_on_stdin(context: &Context) -> anyhow::Result<Vec<(MemPath, Sides)>> {
    const ADVICE: &str = "stdin must be an array of rows from `memmount review --json`";
    #[derive(Deserialize)]
    struct Given {
        path: String,
        #[serde(with = "hex")]
        version: Vec<u8>,
    }
    let rows: Vec<Given> = serde_json::from_reader(io::stdin().lock()).context(ADVICE)?;
    let version = |row: &Given| {
        Ok((context.path(&row.path)?, postcard::from_bytes(&row.version).context(ADVICE)?))
    };
    rows.iter().map(version).collect()
}
