//! Replacing a daemon that an older version started. Agents connect anew for each call, so they go on.

use std::fs::File;
use std::time::Duration;

use crate::journal::postgres::URL_VARIABLE;
use crate::keys::{Kind, check_keyring};
use crate::os::program;
use crate::process::Process;
use crate::protocol::start::start_personal;
use crate::protocol::{Control, Status};
use crate::workspace::personal;
use crate::workspace::{Backend, Config, Workspace};

const PROBE: Duration = Duration::from_millis(100);

/// Why a new daemon could not take over with nothing lost, and nothing asked of the user.
fn obstacle(workspace: &Workspace, control: &mut Control, status: &Status) -> Option<&'static str> {
    let Ok(config) = Config::load(workspace) else { return Some("the settings cannot be read") };
    if config.backend == Backend::Memory {
        return Some("its memories are only in RAM; `memmount export` them before you unmount");
    }
    // One in the foreground belongs to whoever started it, such as systemd.
    let daemon = status.pid.and_then(Process::of).filter(|it| it.command_line().1 == ["daemon"]);
    let Some(daemon) = daemon else { return Some("it runs in the foreground; restart it there") };
    if config.backend == Backend::Postgres && !daemon.shares_variable(URL_VARIABLE) {
        return Some("a new one may lack its server's URL; unmount, and start it with that");
    }
    let has_key_file =
        config.key_file.is_some_and(|file| File::open(workspace.root.join(file)).is_ok());
    let opens = match control.keys() {
        Ok(slots) => {
            has_key_file
                || (slots.iter().any(|it| it.kind == Kind::Keyring) && check_keyring().is_ok())
        }
        Err(_) => config.backend != Backend::Encrypted,
    };
    (!opens).then_some("a new one would lack its key; unmount, and start it with that")
}

/// What `status` says of an older daemon.
pub fn warning(workspace: &Workspace, control: &mut Control, status: &Status) -> Option<String> {
    is_older(status).then(|| match obstacle(workspace, control, status) {
        Some(why) => format!("the daemon is of an older version, and stays because {why}"),
        None => {
            "the daemon is of an older version; the next use replaces it, unless its mount is busy"
                .into()
        }
    })
}

pub fn is_older(status: &Status) -> bool {
    status.running && program::is_newer_than(status.version.as_deref().unwrap_or_default())
}

/// Says whether it has stopped. A mount that is in use refuses, and a later command tries again.
pub fn stop_if_older(workspace: &Workspace, mut control: Control, status: &Status) -> bool {
    is_older(status)
        && obstacle(workspace, &mut control, status).is_none()
        && control.stop().is_ok()
}

/// It leaves one that is not running as it is, and does not wait for one that hangs.
pub fn replace_personal_if_older(workspace: &Workspace) {
    let Some(mut control) = Control::of_running_personal(workspace) else { return };
    let Some(status) = control.status_within(PROBE) else { return };
    // Whoever needs the daemon next meets the same failure, and reports it.
    if stop_if_older(workspace, control, &status)
        && start_personal(workspace, personal::TIMEOUT).is_ok()
        && let Some(mut successor) = Control::of_running_personal(workspace)
    {
        successor.stay_like(&status);
    }
}
