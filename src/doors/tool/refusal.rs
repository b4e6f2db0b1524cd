//! Why a command failed, in words for the model.

use memmount::Reply;

use crate::protocol::advice;
use crate::store::{self, PathError};

#[derive(Debug)]
pub struct Refusal {
    /// The cause without any name or content, for the activity log.
    pub kind: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new("bad request", message)
    }

    pub fn no_such_path(path: impl std::fmt::Display) -> Self {
        Self::not_found(format!("The path {path} does not exist. Please provide a valid path."))
    }

    pub fn not_found(message: String) -> Self {
        Self::new("not found", message)
    }
}

impl From<store::Error> for Refusal {
    fn from(error: store::Error) -> Self {
        Self::new(error.kind(), format!("Error: {}", advice::explain(error)))
    }
}

impl From<PathError> for Refusal {
    fn from(error: PathError) -> Self {
        Self::new("bad path", error.to_string())
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let mut reply = Self::default();
        (reply.content, reply.is_error) = (refusal.message, true);
        reply
    }
}
