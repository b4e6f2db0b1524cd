//! One connection to the tool socket: a JSON object per line in, and one per line out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memmount::Reply;

use super::{Refusal, Tool};
use crate::os::connections::Connection;
use crate::os::spin::spin_until_readable;
use crate::store::{Author, Event};

const MAX_LINE: u64 = 64 << 20;
/// A line is read in pieces of this size. The first is free, so that clients who stall in the
/// middle of long lines can never keep a short one out.
const PIECE: u64 = 256 << 10;
const MAX_HELD: u64 = 256 << 20;

/// The bytes of long lines that all connections hold.
static HELD: AtomicU64 = AtomicU64::new(0);

/// One line's part of [`HELD`].
struct Share(u64);

impl Share {
    fn grow(&mut self) -> bool {
        self.0 += PIECE;
        HELD.fetch_add(PIECE, Relaxed) < MAX_HELD
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        HELD.fetch_sub(self.0, Relaxed);
    }
}

/// The next line, empty at the end, or why the rest of it is not to be read.
fn next_line(reader: &mut impl BufRead) -> io::Result<Result<(Vec<u8>, Share), String>> {
    let (mut line, mut share) = (Vec::new(), Share(0));
    loop {
        let piece = PIECE.min(MAX_LINE + 1 - line.len() as u64);
        if reader.take(piece).read_until(b'\n', &mut line)? == 0 || line.ends_with(b"\n") {
            return Ok(Ok((line, share)));
        } else if line.len() as u64 > MAX_LINE {
            return Ok(Err(format!(
                "A request must be at most {} MiB. Send several smaller ones",
                MAX_LINE >> 20
            )));
        } else if !share.grow() {
            return Ok(Err(format!(
                "Requests under way hold {} MiB, which is the limit. Try again",
                MAX_HELD >> 20
            )));
        }
    }
}

impl Tool {
    /// Serves one client until it hangs up. No lock is held while it is read or written.
    pub fn serve(&self, connection: &Connection) -> io::Result<()> {
        let stream = &**connection;
        let peer = Author::of_tool_client(connection.peer);
        let mut reader = BufReader::new(stream);
        loop {
            match next_line(&mut reader)? {
                Ok((line, _)) if line.is_empty() => return Ok(()),
                Ok((line, _)) if line.trim_ascii().is_empty() => {}
                Ok((line, share)) => {
                    let _answering = connection.answering(true);
                    let reply = self.respond(&line, &peer);
                    drop((line, share));
                    send(stream, reply)?;
                    if reader.buffer().is_empty() {
                        spin_until_readable(stream);
                    }
                }
                Err(why) => {
                    self.store.activity.log(Event::new(&peer, "?", "", Some("too large")));
                    send(stream, Refusal::bad_request(format!("Error: {why}")).into())?;
                    reader.skip_until(b'\n')?;
                }
            }
        }
    }
}

fn send(mut stream: &UnixStream, reply: Reply) -> io::Result<()> {
    let mut line = serde_json::to_vec(&reply)?;
    drop(reply);
    line.push(b'\n');
    stream.write_all(&line)
}
