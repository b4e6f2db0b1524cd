//! Why a journal fails. Advice that fits only one backend is in the text that it supplies.

use super::{FORMAT, Key};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("another host changed the store first; try again")]
    Stale,
    #[error("the disk that holds the store is full; free some space and try again")]
    Full,
    #[error("the store cannot be read or written ({0}); check its disk")]
    Io(String),
    #[error("the store is damaged: {0}")]
    Damaged(String),
    #[error(
        "the store has format {0}, which is newer than this memmount's {FORMAT}; upgrade memmount"
    )]
    Newer(u32),
    #[error("{server} cannot be reached ({cause}); check the server and its URL, and try again")]
    Away { server: &'static str, cause: String },
    /// With the cause and the next step.
    #[error("{0}")]
    Refused(String),
    /// Like [`Error::Refused`], but it lasts until a person acts, and reads go on meanwhile.
    #[error("{0}")]
    ReadOnly(String),
    #[error("this change may or may not have been saved ({0}); look before you repeat it")]
    Unsure(String),
}

impl Error {
    pub fn missing(key: &Key) -> Self {
        Self::Damaged(format!("{key} is missing"))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Io(error.to_string()),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
