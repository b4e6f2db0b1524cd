//! One line of the activity log.

use serde::{Deserialize, Serialize};

use crate::store::history::{CONFLICT_REMARK, headlines};
use crate::store::{Author, ChangeNo, Erasure, MemPath, Record, Step, Time};

const MAX_COMMAND_CHARS: usize = 40;
const MAX_PATH_CHARS: usize = 1024;

/// The order of the fields is part of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub serial: u64,
    pub time: Time,
    pub author: Author,
    pub host: Option<String>,
    pub command: String,
    /// As it was asked for, so perhaps not a valid path.
    pub path: String,
    pub from: Option<String>,
    /// How many more paths it changed.
    pub others: usize,
    pub change: Option<ChangeNo>,
    /// The kind of failure.
    pub error: Option<String>,
    pub conflict: bool,
}

impl Event {
    pub fn new(author: &Author, command: &str, path: &str, error: Option<&str>) -> Self {
        Self {
            serial: 0,
            time: Time::now(),
            author: author.clone(),
            host: None,
            command: command.chars().take(MAX_COMMAND_CHARS).collect(),
            path: path.chars().take(MAX_PATH_CHARS).collect(),
            from: None,
            others: 0,
            change: None,
            error: error.map(str::to_owned),
            conflict: false,
        }
    }

    /// Nothing for a record that changed no memory.
    pub(super) fn of(record: &Record) -> Option<Self> {
        let saves = record.ends_save();
        let is_left = |step: &Step| saves && step.after.is_none() && step.path.looks_temporary();
        let steps = record.steps.iter().filter(|step| step.is_version() && !is_left(step));
        let steps = Vec::from_iter(steps.map(|step| step.clone().without_scratch()));
        let named = headlines(&Vec::from_iter(&steps));
        let (path, from) = match (&record.erases, named.first()) {
            (Some(Erasure::Redact(path)), _) => (path, None),
            (_, Some(step)) => (&step.path, step.from.as_ref()),
            (_, None) if record.steps.is_empty() => (&record.reviews.first()?.path, None),
            (_, None) => return None,
        };
        let count = if record.steps.is_empty() { record.reviews.len() } else { named.len() };
        let command = if saves { "save" } else { &record.command };
        Some(Self {
            time: record.time,
            host: record.host.clone(),
            from: from.filter(|_| !saves).map(MemPath::to_string),
            others: count.saturating_sub(1),
            change: Some(record.change),
            conflict: !record.conflicts.is_empty(),
            ..Self::new(
                &record.author,
                command,
                &record.conflicts.first().unwrap_or(path).to_string(),
                None,
            )
        })
    }

    /// Such as `/memories/a.md to /memories/b.md`, with the cause of a failure.
    pub fn summary(&self) -> String {
        let from = self.from.as_ref().map(|from| format!("{from} to ")).unwrap_or_default();
        let mut text = format!("{from}{}", self.path);
        if self.others > 0 {
            text += &format!(" and {} more", self.others);
        }
        match (&self.error, self.conflict) {
            (Some(kind), _) => format!("{text} ({kind})"),
            (None, true) => text + CONFLICT_REMARK,
            (None, false) => text,
        }
    }
}
