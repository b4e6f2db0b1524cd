//! What a process that deletes is after: some memories, or the checkout around them.
//!
//! Paths are only compared, never resolved: that could lead the FUSE thread into its own mount.

use std::ffi::OsString;
use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::arguments::{git_command, named_paths, stashes_everything};
use crate::os::places::{absolute, resolved};
use crate::process::Process;
use crate::store::MemPath;

/// Where the mount is, also after its checkout has been renamed.
pub struct MountPoint {
    parent: OwnedFd,
    name: OsString,
}

impl MountPoint {
    /// Call before `dir` is mounted.
    pub fn new(dir: &Path) -> anyhow::Result<Self> {
        let dir = resolved(dir)?;
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let parent = rustix::fs::open(dir.parent().unwrap_or(&dir), flags, Mode::empty())?;
        Ok(Self { parent, name: dir.file_name().unwrap_or_default().to_owned() })
    }

    pub fn path(&self) -> PathBuf {
        let parent = fs::read_link(format!("/proc/self/fd/{}", self.parent.as_raw_fd()));
        parent.unwrap_or_default().join(&self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aim {
    /// It was told to delete this one file or folder.
    Named(MemPath),
    /// It removes the mount point, or a folder above it, with all that is inside.
    Checkout,
    /// It is the `git clean` of the project, perhaps on behalf of `git stash`.
    Clean,
    /// It goes through the whole mount, and may spare some of it.
    Sweep,
    /// It is reading this folder, and none above it.
    Reading(MemPath),
    Unknown,
}

#[derive(Debug)]
pub struct Intent {
    pub aim: Aim,
    /// It is a command such as `rm`, all of whose deletes are one action.
    pub is_command: bool,
}

impl Aim {
    /// A recursive delete holds each folder open on its way down.
    fn of_reader(program: &str, open: &[PathBuf], mount: &Path) -> Self {
        let inside = open.iter().filter_map(|path| path.strip_prefix(mount).ok()?.to_str());
        let from_above = open.iter().any(|path| Some(&**path) == mount.parent());
        match (inside.min().map(MemPath::from_relative), program) {
            (Some(Ok(top)), _) if top.is_root() && from_above && program != "find" => {
                Self::Checkout
            }
            (Some(Ok(top)), _) if top.is_root() => Self::Sweep,
            // These hold only the nearest few.
            (_, "rm" | "mv" | "find") | (None | Some(Err(_)), _) => Self::Unknown,
            (Some(Ok(top)), _) => Self::Reading(top),
        }
    }
}

impl Intent {
    pub fn of(process: Process, place: &MountPoint) -> Self {
        let (mount, cwd) = (place.path(), process.working_directory().unwrap_or_default());
        let (program, args) = process.command_line();
        let name = program.to_str().unwrap_or_default();
        let git = git_command(&program, &args).and_then(|(command, _)| command.to_str());
        let named = named_paths(name, &args).into_iter();
        let named = Vec::from_iter(named.filter_map(|path| absolute(&cwd.join(path)).ok()));
        let names_mount = named.iter().any(|path| mount.starts_with(path));
        let only = match &*named {
            [path] => path.strip_prefix(&mount).ok().and_then(Path::to_str),
            _ => None,
        };
        let only = only.and_then(|path| MemPath::from_relative(path).ok());
        let aim = match (name, git) {
            (_, Some("clean")) if !cwd.starts_with(&mount) => Aim::Clean,
            (_, Some(_)) => Aim::Unknown,
            ("rm" | "mv", _) if names_mount => Aim::Checkout,
            ("find", _) if names_mount => Aim::Sweep,
            _ => only.map_or_else(|| Aim::of_reader(name, &process.reading(), &mount), Aim::Named),
        };
        let is_command =
            matches!(name, "rm" | "rmdir" | "mv" | "find") || matches!(git, Some("rm" | "clean"));
        Self { aim, is_command }
    }
}

/// Whether this is a git that is about to remove what the project does not track.
pub fn removes_untracked(process: Process, place: &MountPoint) -> bool {
    let (program, args) = process.command_line();
    let removes = git_command(&program, &args).is_some_and(|(command, rest)| {
        command == "clean" || (command == "stash" && stashes_everything(rest))
    });
    // A git that starts in the mount is still looking for its own repository.
    removes && process.working_directory().is_some_and(|cwd| !cwd.starts_with(place.path()))
}
