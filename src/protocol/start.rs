//! Starting the personal daemon on demand, without ever waiting long for it.

use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, bail};

use crate::os::private_socket::connect_at_once;
use crate::workspace::{CONTROL_SOCKET, Workspace};

pub fn is_running(workspace: &Workspace) -> bool {
    connect_at_once(&workspace.path(CONTROL_SOCKET))
        .err()
        .is_none_or(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Returns once its sockets take connections, or fails with one line. A slow start goes on.
pub fn start(workspace: &Workspace, timeout: Duration) -> anyhow::Result<()> {
    workspace.check_private()?;
    if is_running(workspace) {
        return Ok(());
    }
    // `call` without a request only starts the daemon, in its saved set-up.
    let mut command = crate::os::program::command();
    command.arg("-C").arg(&workspace.root).arg("call").stdin(Stdio::null());
    let (done, outcome) = mpsc::channel();
    thread::spawn(move || done.send(command.output()));
    let output = outcome.recv_timeout(timeout).ok().context("it is still starting")??;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!(
            "{}",
            said.lines()
                .find_map(|line| line.strip_prefix("memmount: "))
                .unwrap_or("it did not start")
        );
    }
    Ok(())
}
