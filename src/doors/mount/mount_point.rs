//! Where the mount is, also after its checkout has been renamed.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::system::path_of;
use crate::os::places::resolved;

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
        path_of(&self.parent).unwrap_or_default().join(&self.name)
    }
}
