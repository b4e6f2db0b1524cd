//! What a daemon says of itself.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::workspace::SearchMode;

/// Also the output of `status --json`, where a field that does not apply is null.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    /// Someone has run `mount` or `serve`, so it does not stop when it is idle.
    #[serde(default)]
    pub asked_for: bool,
    /// The daemon's. Those before 0.2.0 do not tell it.
    pub version: Option<String>,
    pub backend: Option<String>,
    pub encrypted: Option<bool>,
    pub mountpoint: Option<PathBuf>,
    pub socket: Option<PathBuf>,
    pub files: Option<u64>,
    pub bytes: Option<u64>,
    pub mirror: Option<MirrorStatus>,
    /// The personal workspace, if its memories are shown here.
    pub personal: Option<PathBuf>,
    pub search: Option<SearchStatus>,
    /// Why search goes by words alone, if it does.
    pub search_reason: Option<String>,
    /// It would go by meaning too, if the model were installed.
    #[serde(default)]
    pub search_lacks_model: bool,
    pub review: Option<ReviewCount>,
    pub remote: Option<RemoteStatus>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ReviewCount {
    pub required: bool,
    /// How many memories wait.
    pub pending: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MirrorStatus {
    pub path: PathBuf,
    pub state: MirrorState,
    pub problem: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MirrorState {
    Ok,
    Paused,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SearchStatus {
    pub mode: SearchMode,
    /// How many memories wait for their vectors.
    pub pending: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SyncState {
    Ok,
    /// The first round since the start has not ended.
    Starting,
    Failed,
}

/// Also a value in `status --json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteStatus {
    pub url: String,
    pub state: SyncState,
    /// How many memories have changed since the last push.
    pub ahead: usize,
    pub last_sync: Option<jiff::Timestamp>,
    pub problem: Option<String>,
}
