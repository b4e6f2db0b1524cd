//! Opening the folder at a start.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, ensure};

use super::checkpoint::Checkpoint;
use super::disk::Disk;
use crate::git;
use crate::store::MemPath;

/// What a start does if the folder that held the plain files has gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Refuse,
    /// Makes it anew. If git can bring it back and no mount needs it, waits for that instead.
    Remake,
}

pub fn open_disk(
    dir: &Path,
    last: Option<&Checkpoint>,
    under_mount: bool,
    missing: Missing,
) -> anyhow::Result<Disk> {
    let shown = dir.display();
    let disk = match Disk::open(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let last = last.filter(|last| last.is_for(dir));
            ensure!(
                last.is_none() || (missing == Missing::Remake && Disk::may_remake(dir)),
                "{shown}, which held the memories as plain files, is missing; put it back, or \
                 recreate it empty to have it refilled"
            );
            if let Some(last) =
                last.filter(|_| !under_mount && git::has_elsewhere(dir).unwrap_or(true))
            {
                return Ok(Disk::absent(dir, last.identity));
            }
            Disk::create(dir).and_then(|()| Disk::open(dir))
        }
        other => other,
    };
    let disk = disk.and_then(|disk| disk.folder(&MemPath::root()).map(|_| disk));
    let disk = disk.with_context(|| format!("cannot use {shown} for the plain files"))?;
    ensure!(disk.lock(), "another memmount is using {shown}; stop it, or choose another folder");
    Ok(disk)
}
