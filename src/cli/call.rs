//! `memmount call`

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread;

use anyhow::{Context as _, ensure};
use memmount::Reply;

use super::Context;
use super::output::{self, Exit, FAILED};

const LOST: &str =
    "the daemon stopped before it answered; view the file before you repeat a change";

/// Send one memory tool command, as an agent would
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  memmount call '{"command":"view","path":"/memories"}'
  memmount call < requests.jsonl"#)]
pub struct Call {
    /// The tool's input. Without it, request lines from stdin become reply lines on stdout
    json: Option<String>,
}

impl Call {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        if let Some((json, empty)) = self.json.as_ref().zip(context.empty_store()?) {
            let request = serde_json::from_str(json).context("the request is not a JSON object")?;
            if let Some(reply) = empty.answer(&request) {
                output::bytes((reply.content + "\n").as_bytes())?;
                return if reply.is_error { Err(Exit(FAILED).into()) } else { Ok(()) };
            }
            context.make_awaited_store()?;
        }
        let socket = context.tool()?;
        let failed = match self.json {
            Some(json) => call(&socket, &json)?,
            None => relay(&socket)?,
        };
        if failed { Err(Exit(FAILED).into()) } else { Ok(()) }
    }
}

fn call(mut socket: &UnixStream, json: &str) -> anyhow::Result<bool> {
    ensure!(!json.trim().is_empty(), "the request is empty; `memmount call --help` shows one");
    let mut line = String::new();
    // A tab is white space between JSON values, and like a newline an error inside a string.
    writeln!(socket, "{}", json.replace('\n', "\t")).context(LOST)?;
    BufReader::new(socket).read_line(&mut line).context(LOST)?;
    let reply: Reply = serde_json::from_str(&line).ok().context(LOST)?;
    output::bytes((reply.content + "\n").as_bytes())?;
    Ok(reply.is_error)
}

fn relay(socket: &UnixStream) -> anyhow::Result<bool> {
    let (sent, count) = mpsc::channel();
    let requests = socket.try_clone()?;
    thread::spawn(move || {
        _ = sent.send(forward(&requests));
        requests.shutdown(Shutdown::Write)
    });
    let (mut replies, mut failed) = (0, false);
    for line in BufReader::new(socket).lines() {
        let line = line.context(LOST)?;
        failed |= serde_json::from_str::<Reply>(&line).ok().context(LOST)?.is_error;
        replies += 1;
        output::bytes((line + "\n").as_bytes())?;
    }
    ensure!(count.try_recv().is_ok_and(|count| count.is_ok_and(|count| count <= replies)), LOST);
    Ok(failed)
}

/// Copies stdin without holding a whole line, and counts the requests.
fn forward(mut socket: &UnixStream) -> io::Result<u64> {
    let (mut input, mut requests, mut blank) = (io::stdin().lock(), 0, true);
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(requests);
        }
        for byte in chunk {
            requests += u64::from(blank && !byte.is_ascii_whitespace());
            blank = *byte == b'\n' || (blank && byte.is_ascii_whitespace());
        }
        socket.write_all(chunk)?;
        let length = chunk.len();
        input.consume(length);
    }
}
