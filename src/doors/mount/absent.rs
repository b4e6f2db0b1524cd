//! The mount, on a platform that has none. `Config::load` turns it off there, so that nothing asks
//! for one.

mod held;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
pub use held::HeldDeletes;

use crate::store::Store;

const ABSENT: &str = "this platform has no mount";

pub enum Mount {}

impl Mount {
    pub fn start(
        _: &Arc<Store>,
        _: &Path,
        _: File,
        _: Box<dyn Fn() -> Option<PathBuf> + Send + Sync>,
        _: Arc<HeldDeletes>,
        _: impl FnOnce(),
    ) -> anyhow::Result<Self> {
        bail!(ABSENT)
    }

    pub fn has_open_files(&self) -> bool {
        match *self {}
    }

    pub fn unmount(&self) -> anyhow::Result<()> {
        match *self {}
    }
}

pub fn check_device() -> anyhow::Result<()> {
    bail!(ABSENT)
}

pub fn check_helper() -> anyhow::Result<()> {
    bail!(ABSENT)
}

pub fn try_out(_: &Path) -> anyhow::Result<()> {
    bail!(ABSENT)
}

pub fn guard(_: &Path) -> io::Result<()> {
    Err(io::Error::other(ABSENT))
}

pub fn needs_helper() -> bool {
    false
}

pub fn connection(_: &Path) -> Option<u32> {
    None
}

pub fn is_dead(_: &Path) -> bool {
    false
}

pub fn clear_dead(_: &Path) -> anyhow::Result<()> {
    Ok(())
}

pub fn clearing_command(dir: &Path) -> String {
    format!("umount {}", crate::text::shell_word(dir))
}
