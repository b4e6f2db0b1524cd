//! The tool socket's client, and the messages that cross it.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::socket::with_address;

/// One command of the memory tool. A model's tool input converts into it as is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Request(Map<String, Value>);

impl Request {
    /// A request for `command`, such as `view` or `create`, with no other field yet.
    pub fn new(command: &str) -> Self {
        Self(Map::new()).with("command", command)
    }

    /// Sets one field, such as `path`, `agent` or `if_sha256`.
    #[must_use]
    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0.insert(field.to_owned(), value.into());
        self
    }
}

impl From<Map<String, Value>> for Request {
    fn from(input: Map<String, Value>) -> Self {
        Self(input)
    }
}

/// The daemon's answer, in the shape of a `tool_result`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// The text for the model.
    pub content: String,
    /// Whether the command failed.
    pub is_error: bool,
    /// The request's `id`, if it had one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Value>,
    /// The hash of the file's content, when the reply is about one file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// The pinned paths, in the reply to `pins`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pins: Option<Vec<String>>,
    /// The best files, best first, in the reply to `search`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hits: Option<Vec<Hit>>,
    /// What deserves a look, in the reply to `tidy`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// More for the model to know of a write, if the request had `advise` set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
}

/// A memory that deserves a look.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// Such as `/memories/a.md`.
    pub path: String,
    /// Such as `missing_file` or `duplicate`.
    pub kind: String,
    /// What was found, in words.
    pub detail: String,
    /// From 1, for a credential or a conflict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// A file that a search found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// Such as `/memories/a.md`.
    pub path: String,
    /// The number of its best line, from 1.
    pub line: usize,
    /// That line.
    pub text: String,
    /// Higher is better. Scores compare only within one reply.
    pub score: f64,
}

/// A connection to the tool socket.
#[derive(Debug)]
pub struct Client(BufReader<UnixStream>);

impl Client {
    /// Connects to a tool socket, by default `.memmount/tool.sock` in the workspace.
    pub fn connect(socket: impl AsRef<Path>) -> io::Result<Self> {
        let stream = with_address(socket.as_ref(), |address| UnixStream::connect(address))?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Runs one command. A command that fails is a reply with `is_error` set; after an `Err`,
    /// the connection is lost and a write may or may not have happened.
    pub fn call(&mut self, request: &Request) -> io::Result<Reply> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line)?;
        line.clear();
        if self.0.read_until(b'\n', &mut line)? == 0 {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the daemon closed the connection",
            ));
        }
        Ok(serde_json::from_slice(&line)?)
    }
}
