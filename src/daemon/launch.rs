//! Starting the daemon in the background. Its orders go in through a pipe, since other users can
//! read a process's arguments, and its outcome comes back through another.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::process::Stdio;
use std::thread;

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};

use super::{AlreadyRunning, Daemon, Flags, NoFuse, Tell, create_workspace, panics};
use crate::keys::Locked;
use crate::workspace::{LOG, PlaintextMirror, Workspace};

const MAX_LOG: u64 = 1 << 20;

/// A line from the daemon. Any but a notice is its last.
#[derive(Serialize, Deserialize)]
enum Report {
    Notice(String),
    Ready,
    AlreadyRunning,
    Locked(String),
    NoFuse(String),
    PlaintextMirror,
    Failed(String),
}

/// Makes the workspace if need be, and returns once its daemon answers. Where FUSE does not work, it
/// only serves, unless `flags` ask for a mount.
pub fn launch(workspace: &Workspace, flags: &Flags, tell: Tell<'_>) -> anyhow::Result<()> {
    create_workspace(workspace, flags)?;
    crate::os::program::renew_lasting_copy();
    match spawn(workspace, flags, tell) {
        Err(error) if error.is::<NoFuse>() && flags.fuse.is_none() => {
            let no_mount_cause = Some(error.to_string());
            spawn(workspace, &Flags { no_mount_cause, ..flags.clone() }, tell)
        }
        outcome => outcome,
    }
}

fn spawn(workspace: &Workspace, flags: &Flags, tell: Tell<'_>) -> anyhow::Result<()> {
    let log_path = workspace.path(LOG);
    let log = File::options().append(true).create(true).mode(0o600).open(&log_path);
    let log = log.with_context(|| format!("cannot open {}", log_path.display()))?;
    if log.metadata()?.len() > MAX_LOG {
        log.set_len(0)?;
    }
    let mut command = crate::os::program::command();
    command.arg("daemon").env_remove(crate::keys::PASSPHRASE_VARIABLE).current_dir(&workspace.root);
    // It outlives the agent that may have started it, and what it runs is not that agent's work.
    for marker in crate::process::markers() {
        command.env_remove(marker);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log);
    let mut daemon = command.spawn().context("cannot start the daemon")?;
    if let Some(orders) = daemon.stdin.take() {
        serde_json::to_writer(orders, flags)?;
    }
    let mut failure = anyhow!("the daemon ended as it started; {} may say why", log_path.display());
    let lines = daemon.stdout.take().into_iter().flat_map(|out| BufReader::new(out).lines());
    for line in lines {
        failure = match serde_json::from_str(&line?)? {
            Report::Notice(notice) => {
                tell(notice);
                continue;
            }
            Report::Ready => {
                // A caller that lives on must not collect zombies.
                thread::spawn(move || daemon.wait());
                return Ok(());
            }
            Report::AlreadyRunning => AlreadyRunning.into(),
            Report::Locked(why) => Locked(why).into(),
            Report::NoFuse(why) => NoFuse(why).into(),
            Report::PlaintextMirror => PlaintextMirror.into(),
            Report::Failed(message) => anyhow!(message),
        };
    }
    daemon.wait()?;
    Err(failure)
}

/// The `main` of the process that [`launch`] starts.
pub fn run_launched() -> anyhow::Result<()> {
    // They stay open for the start, since `--key-file` may name one.
    let inherited = crate::os::sys::take_inherited_descriptors();
    rustix::process::setsid()?;
    crate::os::life_cycle::name_this_process("memmount");
    // The launcher has started it there.
    let workspace = Workspace { root: ".".into() };
    let flags: Flags = serde_json::from_reader(io::stdin())?;
    // The launcher may have been interrupted, which is no reason to stop.
    let report = |report: Report| _ = writeln!(io::stdout(), "{}", serde_json::json!(report));
    let started = Daemon::start(&workspace, &flags, &mut |notice| report(Report::Notice(notice)));
    drop((flags, inherited));
    match started {
        Ok(daemon) => {
            report(Report::Ready);
            return daemon.run();
        }
        Err(error) if error.is::<AlreadyRunning>() => report(Report::AlreadyRunning),
        Err(error) if error.is::<Locked>() => report(Report::Locked(error.to_string())),
        Err(error) if error.is::<NoFuse>() => report(Report::NoFuse(error.to_string())),
        Err(error) if error.is::<PlaintextMirror>() => report(Report::PlaintextMirror),
        // Not for the log: it may name memories.
        Err(error) => report(Report::Failed(format!("{error:#}"))),
    }
    Ok(panics::check()?)
}
