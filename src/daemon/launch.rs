//! Starting the daemon in the background. Its orders go in through a pipe, since other users can
//! read a process's arguments, and its outcome comes back through another.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::workspace::{LOG, Workspace};
use super::{AlreadyRunning, Daemon, Flags};

const MAX_LOG: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
enum Outcome {
    /// With what the user should know about this start.
    Ready(Vec<String>),
    AlreadyRunning,
    Failed(String),
}

/// Returns the daemon's notices once it answers.
pub fn launch(workspace: &Workspace, flags: &Flags) -> anyhow::Result<Vec<String>> {
    workspace.create()?;
    let log_path = workspace.path(LOG);
    let log = File::options().append(true).create(true).mode(0o600).open(&log_path);
    let log = log.with_context(|| format!("cannot open {}", log_path.display()))?;
    if log.metadata()?.len() > MAX_LOG {
        log.set_len(0)?;
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.arg0("memmount").arg("daemon").current_dir(&workspace.root);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
    let mut daemon = command.spawn().context("cannot start the daemon")?;
    daemon.stdin.take().map(|orders| serde_json::to_writer(orders, flags)).transpose()?;
    let mut line = String::new();
    daemon.stdout.take().map(|out| BufReader::new(out).read_line(&mut line)).transpose()?;
    let failure = match serde_json::from_str(&line) {
        Ok(Outcome::Ready(notices)) => {
            // A caller that lives on must not collect zombies.
            thread::spawn(move || daemon.wait());
            return Ok(notices);
        }
        Ok(Outcome::AlreadyRunning) => AlreadyRunning.into(),
        Ok(Outcome::Failed(message)) => anyhow!(message),
        Err(_) => anyhow!("the daemon ended as it started; {} may say why", log_path.display()),
    };
    daemon.wait()?;
    bail!(failure)
}

/// The `main` of the process that [`launch`] starts.
pub fn run_launched() -> anyhow::Result<()> {
    rustix::process::setsid()?;
    let flags = serde_json::from_reader(io::stdin())?;
    // The launcher may have been interrupted, which is no reason to stop.
    let report = |outcome| _ = writeln!(io::stdout(), "{}", serde_json::json!(outcome));
    match Daemon::start(&flags) {
        Ok((daemon, notices)) => {
            report(Outcome::Ready(notices));
            return daemon.run();
        }
        Err(error) if error.is::<AlreadyRunning>() => report(Outcome::AlreadyRunning),
        // Not for the log: it may name memories.
        Err(error) => report(Outcome::Failed(format!("{error:#}"))),
    }
    Ok(())
}
