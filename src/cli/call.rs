//! `memmount call`

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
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
        let failed = match self.json {
            Some(json) => call(&context.tool()?, &json)?,
            None => relay(context)?,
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

/// It connects anew after a pause in which an idle daemon has stopped.
fn relay(context: &Context) -> anyhow::Result<bool> {
    let mut failed = false;
    loop {
        let (socket, requests) = (context.tool()?, Arc::new(AtomicU64::new(0)));
        let (out, count) = (socket.try_clone()?, requests.clone());
        let forwarding = thread::spawn(move || {
            let ended = forward(&out, &count);
            _ = out.shutdown(Shutdown::Write);
            ended
        });
        let mut replies = 0;
        for line in BufReader::new(socket).lines() {
            let line = line.context(LOST)?;
            failed |= serde_json::from_str::<Reply>(&line).ok().context(LOST)?.is_error;
            replies += 1;
            output::bytes((line + "\n").as_bytes())?;
        }
        // Also before the wait for more input, so that a lost request is reported at once.
        ensure!(requests.load(SeqCst) <= replies, LOST);
        let ended = forwarding.join().ok().context(LOST)?;
        ensure!(requests.load(SeqCst) <= replies, LOST);
        match ended {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            ended => return Ok(ended.map(|()| failed)?),
        }
    }
}

/// Copies stdin without holding a whole line, and counts the requests. What it cannot send stays in stdin.
fn forward(mut socket: &UnixStream, requests: &AtomicU64) -> io::Result<()> {
    let (mut input, mut blank) = (io::stdin().lock(), true);
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(());
        }
        let sent = socket.write(chunk)?;
        for byte in &chunk[..sent] {
            if blank && !byte.is_ascii_whitespace() {
                requests.fetch_add(1, SeqCst);
            }
            blank = *byte == b'\n' || (blank && byte.is_ascii_whitespace());
        }
        input.consume(sent);
    }
}
