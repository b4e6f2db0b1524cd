//! Replacing a daemon that an older version started. Agents connect anew for each call, so they go on.

use std::env;
use std::time::Duration;

use super::workspace::Workspace;
use super::{Backend, Config, Flags, launch};
use crate::control::{Control, Status};
use crate::journal::postgres::URL_VARIABLE;
use crate::keys::{Kind, check_keyring};
use crate::os::program;
use crate::process::Process;

const PROBE: Duration = Duration::from_millis(100);

/// Whether a new daemon can take over with nothing lost, and nothing asked of the user.
fn can_take_over(config: &Config, control: &mut Control, status: &Status) -> bool {
    // One in the foreground belongs to whoever started it, such as systemd.
    let is_launched =
        status.pid.and_then(Process::of).is_some_and(|it| it.command_line().1 == ["daemon"]);
    let opens = match control.keys() {
        Ok(slots) => {
            config.key_file.is_some()
                || (slots.iter().any(|it| it.kind == Kind::Keyring) && check_keyring().is_ok())
        }
        Err(_) => true,
    };
    let has_store = match config.backend {
        Backend::Memory => false,
        Backend::Postgres => env::var_os(URL_VARIABLE).is_some(),
        Backend::Disk | Backend::Encrypted => true,
    };
    is_launched && opens && has_store
}

pub fn is_older(status: &Status) -> bool {
    status.running && program::is_newer_than(status.version.as_deref().unwrap_or_default())
}

/// A mount that is in use refuses to stop, and a later command tries again.
pub fn replace_if_older(workspace: &Workspace, mut control: Control, status: &Status) {
    let is_due = is_older(status)
        && Config::load(workspace).is_ok_and(|it| can_take_over(&it, &mut control, status));
    if is_due && control.stop().is_ok() {
        // Whoever needs the daemon next meets the same failure, and reports it.
        _ = launch(workspace, &Flags::default(), &mut drop);
    }
}

/// It starts none, and does not wait for one that hangs.
pub fn replace_personal_if_older(workspace: &Workspace) {
    let Some(mut control) = Control::of_running_personal(workspace) else { return };
    if let Some(status) = control.status_within(PROBE) {
        replace_if_older(workspace, control, &status);
    }
}
