//! What crosses the control socket. A reply is a `Result` with a message as its error.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::store::{ChangeNo, MemPath};

/// `Status` and `Stop` must keep their form, so that a new binary can stop an old daemon.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Status,
    Stop,
    History { path: MemPath, limit: usize },
    Show { path: MemPath, at: Option<ChangeNo> },
}

/// Also the output of `status --json`, where a field that does not apply is null.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub backend: Option<String>,
    pub mountpoint: Option<PathBuf>,
    pub socket: Option<PathBuf>,
    pub files: Option<u64>,
    pub bytes: Option<u64>,
    pub warnings: Vec<String>,
}

/// Bytes, in base64 on the wire.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Data(pub Vec<u8>);

impl From<Data> for String {
    fn from(data: Data) -> Self {
        BASE64_STANDARD.encode(data.0)
    }
}

impl TryFrom<String> for Data {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}
