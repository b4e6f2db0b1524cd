//! Writing a reply to the control socket.

use std::io::{self, BufWriter, Write};
use std::os::unix::net::UnixStream;

use serde::Serialize;

use crate::protocol::{Attachment, advice, write_content};

pub fn send(
    stream: &UnixStream,
    reply: Result<impl Serialize, impl Into<anyhow::Error>>,
) -> io::Result<()> {
    let mut stream = BufWriter::new(stream);
    serde_json::to_writer(&mut stream, &reply.map_err(advice::explain))?;
    stream.write_all(b"\n")?;
    stream.flush()
}

pub fn send_content(
    mut stream: &UnixStream,
    content: Result<Vec<u8>, impl Into<anyhow::Error>>,
) -> io::Result<()> {
    match content.map(|bytes| Attachment { bytes }) {
        Ok(attachment) => {
            send(stream, anyhow::Ok(&attachment))?;
            write_content(&mut stream, &attachment.bytes)
        }
        failure => send(stream, failure),
    }
}

/// The connection that asked for the stop. The main thread answers it, just before it exits.
pub struct StopReply(pub(super) UnixStream);

impl StopReply {
    /// A stop that has worked may still tell why its last push failed.
    pub fn send(self, outcome: anyhow::Result<Option<String>>) {
        _ = send(&self.0, outcome);
    }
}
