//! One connection to the tool socket: a JSON object per line in, and one per line out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use memmount::Reply;

use super::{Refusal, Tool};
use crate::store::{Author, Via};

const MAX_LINE: usize = 64 << 20;

impl Tool {
    /// Serves one client until it hangs up. No lock is held while it is read or written.
    pub fn serve(&self, stream: &UnixStream) -> io::Result<()> {
        let peer = Author::peer(stream, Via::Tool);
        let mut reader = BufReader::new(stream);
        loop {
            let mut line = Vec::new();
            if reader.by_ref().take(MAX_LINE as u64 + 1).read_until(b'\n', &mut line)? == 0 {
                return Ok(());
            } else if line.len() > MAX_LINE && !line.ends_with(b"\n") {
                drop(line);
                let message = format!(
                    "Error: A request must be at most {} MiB. Send several smaller ones",
                    MAX_LINE >> 20
                );
                send(stream, &Refusal::bad_request(message).into())?;
                reader.skip_until(b'\n')?;
            } else if !line.trim_ascii().is_empty() {
                let reply = self.respond(&line, &peer);
                drop(line);
                send(stream, &reply)?;
            }
        }
    }
}

fn send(mut stream: &UnixStream, reply: &Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(reply)?;
    line.push(b'\n');
    stream.write_all(&line)
}
