//! What a process means to delete, as far as its arguments and its open folders tell. The kernel
//! sends deletes one by one, so nothing else tells `rm a.md` from the start of `rm -rf ../project`.
//!
//! Paths are only compared, never resolved: that could lead the FUSE thread into its own mount.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use super::arguments::{git_command, removed_paths, stashes_everything};
use super::mount_point::MountPoint;
use crate::os::places::absolute;
use crate::os::processes::open_for_reading;
use crate::process::Process;

#[derive(Clone, Copy, Default)]
pub struct Intent {
    pub scope: Scope,
    /// It is a command such as `rm`, all of whose deletes are one change.
    pub is_command: bool,
}

/// How far a process's deletes reach, which decides what a shared store does with them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Scope {
    /// Some files, or it is not known. Only the rule for mass deletes applies.
    #[default]
    Files,
    /// It walks the whole mount, and may spare some. It may not delete the last memory either.
    WholeMount,
    /// It removes the mount point or a folder above it. Each delete fails.
    Checkout,
    /// It is the project's `git clean`, perhaps run by `git stash`. Each delete is skipped.
    GitClean,
}

impl Intent {
    /// `shared_mount` is the mount point if the store is shared. No other store needs the scope.
    pub fn of(process: Process, shared_mount: Option<&Path>) -> Self {
        let (program, args) = process.command_line();
        let git = git_command(&program, &args).and_then(|(command, _)| command.to_str());
        let is_command = matches!(program.to_str(), Some("rm" | "rmdir" | "mv" | "find"))
            || matches!(git, Some("rm" | "clean"));
        let scope = match (shared_mount, git) {
            (Some(mount), None) => Scope::of(process, &program, &args, mount),
            (Some(mount), Some("clean")) if !works_in(process, mount) => Scope::GitClean,
            _ => Scope::Files,
        };
        Self { scope, is_command }
    }

    /// Whether the scratch files that it deletes are put back with the memories. An editor removes
    /// its own locks and swap files, which must not come back.
    pub fn includes_scratch(self) -> bool {
        self.is_command || self.scope != Scope::Files
    }
}

impl Scope {
    fn of(process: Process, program: &OsStr, args: &[OsString], mount: &Path) -> Self {
        // Deep in a tree, `rm` and `mv` hold only the nearest folders open, so read the arguments.
        let cwd = process.working_directory().unwrap_or_default();
        let holds_mount = |path| absolute(&cwd.join(path)).is_ok_and(|it| mount.starts_with(it));
        if removed_paths(program, args).into_iter().any(holds_mount) {
            return Self::Checkout;
        }
        // A recursive delete holds each folder open on its way down. `find` also holds its working
        // directory, which is often the checkout.
        let open = open_for_reading(process.thread);
        let is_open = |folder: &Path| open.iter().any(|path| path == folder);
        if !is_open(mount) {
            Self::Files
        } else if program != "find" && mount.parent().is_some_and(is_open) {
            Self::Checkout
        } else {
            Self::WholeMount
        }
    }
}

/// Whether this is a git that is about to remove what the project does not track.
pub fn removes_untracked(process: Process, place: &MountPoint) -> bool {
    let (program, args) = process.command_line();
    let removes = git_command(&program, &args).is_some_and(|(command, rest)| {
        command == "clean" || (command == "stash" && stashes_everything(rest))
    });
    removes && !works_in(process, &place.path())
}

/// A git that works in the mount has its repository there, or is still looking for one. The
/// project's git moves to the top of the checkout first.
fn works_in(process: Process, mount: &Path) -> bool {
    process.working_directory().is_some_and(|cwd| cwd.starts_with(mount))
}
