//! This program's own file, which an upgrade may replace while it runs.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::child::{self, Limit};
use super::life_cycle::running_program;
use super::places;

/// Runs this program again.
pub fn command() -> Command {
    let mut command = Command::new(running_program());
    command.arg0("memmount");
    // In KiB. mimalloc would otherwise write zeros to all 16 MiB of the mount's buffer for requests.
    #[cfg(target_env = "musl")]
    command.env("MIMALLOC_ARENA_MAX_OBJECT_SIZE", "8192");
    command
}

/// Parts of the paths where uvx, npx, pnpm and editors keep a program only for a while.
const TEMPORARY_PLACES: [&str; 5] =
    ["/archive-v0/", "/environments-v", "/_npx/", "/pnpm/dlx/", "/extensions/memmount."];

pub(super) fn installed_path() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replaced = path.as_os_str().as_bytes().strip_suffix(b" (deleted)");
    // A Mac gives the path that was run, which may be a symlink.
    Ok(replaced.map_or_else(
        || path.canonicalize().unwrap_or(path.clone()),
        |name| OsStr::from_bytes(name).into(),
    ))
}

/// Where a copy of it must be kept, if it runs from a place that will go.
fn place_of_copy() -> Option<PathBuf> {
    let path = installed_path().ok()?;
    let is_temporary = TEMPORARY_PLACES.iter().any(|part| path.to_string_lossy().contains(part));
    Some(std::env::home_dir().filter(|_| is_temporary)?.join(".local/lib/memmount/memmount"))
}

/// What settings that outlive this process should run. [`ensure_lasting_copy`] makes sure that it is there.
pub fn path() -> io::Result<PathBuf> {
    place_of_copy().map_or_else(installed_path, Ok)
}

/// The answer to [`runs_this_program`].
pub fn print_own_path() -> anyhow::Result<()> {
    Ok(io::stdout().write_all(installed_path()?.as_os_str().as_bytes())?)
}

/// Whether `wrapper` runs the program at [`path`], as npm's script and the shims of mise and pyenv
/// do. Only running it can tell.
pub fn runs_this_program(wrapper: &Path) -> bool {
    const PATIENCE: Duration = Duration::from_secs(5);
    let mut command = Command::new(wrapper);
    command.arg("own-path").process_group(0);
    let ended = child::run(command, &[], Limit::Total(PATIENCE), &|| false);
    // A wrapper may print something of its own first.
    let is_own = |said: &[u8]| {
        let last = said.trim_ascii_end().rsplit(|byte| *byte == b'\n').next();
        path().is_ok_and(|own| last == Some(own.as_os_str().as_bytes()))
    };
    ended.is_ok_and(|ended| is_own(&ended.output))
}

/// Copies this program to [`path`], unless that has it, or a newer version.
pub fn ensure_lasting_copy() -> anyhow::Result<()> {
    let Some(place) = place_of_copy() else { return Ok(()) };
    let said =
        Command::new(&place).arg("--version").output().map(|it| it.stdout).unwrap_or_default();
    if is_newer_than(String::from_utf8_lossy(&said).split_whitespace().nth(1).unwrap_or_default()) {
        places::replace(&place, &std::fs::read(running_program())?, 0o755)?;
    }
    Ok(())
}

/// Brings a copy that [`ensure_lasting_copy`] has made up to this version. If that fails, the older one still works.
pub fn renew_lasting_copy() {
    if place_of_copy().is_some_and(|place| place.exists()) {
        _ = ensure_lasting_copy();
    }
}

/// Such as `0.1.0`. Anything else is older than every version.
pub fn is_newer_than(version: &str) -> bool {
    let numbers =
        |version: &str| Vec::from_iter(version.split('.').map_while(|it| it.parse::<u64>().ok()));
    numbers(env!("CARGO_PKG_VERSION")) > numbers(version)
}
