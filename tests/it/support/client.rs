//! A raw client of the tool socket. It shares no code with the product, so it checks the wire itself.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use serde_json::{Value, json};

use super::{DEADLINE, assert_mentions};

pub fn view(path: &str) -> Value {
    json!({"command": "view", "path": path})
}

pub fn create(path: &str, text: &str) -> Value {
    json!({"command": "create", "path": path, "file_text": text})
}

pub fn str_replace(path: &str, old: &str, new: &str) -> Value {
    json!({"command": "str_replace", "path": path, "old_str": old, "new_str": new})
}

pub fn insert(path: &str, line: i64, text: &str) -> Value {
    json!({"command": "insert", "path": path, "insert_line": line, "insert_text": text})
}

pub fn delete(path: &str) -> Value {
    json!({"command": "delete", "path": path})
}

pub fn rename(old: &str, new: &str) -> Value {
    json!({"command": "rename", "old_path": old, "new_path": new})
}

/// The same request, from an agent of this name.
pub fn by(agent: &str, mut request: Value) -> Value {
    request["agent"] = json!(agent);
    request
}

pub struct Client(BufReader<UnixStream>);

impl Client {
    #[track_caller]
    pub fn connect(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket).expect("connect to the tool socket");
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.set_write_timeout(Some(DEADLINE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.get_mut().write_all(bytes.as_ref())
    }

    pub fn receive(&mut self) -> io::Result<Reply> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        if !line.ends_with('\n') {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Reply::parse(&line))
    }

    pub fn try_call(&mut self, request: Value) -> io::Result<Reply> {
        self.send(format!("{request}\n"))?;
        self.receive()
    }

    #[track_caller]
    pub fn call(&mut self, request: Value) -> Reply {
        self.try_call(request).expect("a reply")
    }
}

#[derive(Debug)]
#[must_use = "check the reply"]
pub struct Reply {
    pub content: String,
    pub is_error: bool,
    pub json: Value,
}

impl Reply {
    pub fn parse(line: &str) -> Self {
        let json: Value = serde_json::from_str(line).expect("a reply is JSON");
        Self {
            content: json["content"].as_str().expect("`content`").to_owned(),
            is_error: json["is_error"].as_bool().expect("`is_error`"),
            json,
        }
    }

    /// The content of a reply that must be a success.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(!self.is_error, "unexpected error: {}", self.content);
        self.content
    }

    /// The content of a reply that must be an error.
    #[track_caller]
    pub fn error(self) -> String {
        assert!(self.is_error, "unexpected success: {}", self.content);
        self.content
    }

    /// For errors whose exact wording is not protocol.
    #[track_caller]
    pub fn refused(self, word: &str) {
        assert_mentions(&self.error(), word);
    }
}
