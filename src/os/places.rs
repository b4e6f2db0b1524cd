//! Files and paths of the host, outside the store.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::Context;
use tempfile::NamedTempFile;

const MAX_LINKS: usize = 40;
pub const TEMPORARY_PREFIX: &str = ".memmount-";

/// Tells a file from one that has taken its name, for as long as the first is held open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Inode(u64, u64);

impl Inode {
    pub fn of(found: &Metadata) -> Self {
        Self(found.dev(), found.ino())
    }

    pub fn new(device: u64, number: u64) -> Self {
        Self(device, number)
    }

    pub fn at(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::of)
    }
}

/// `path` from the root, without `.` and `..`. It need not exist.
pub fn absolute(path: &Path) -> anyhow::Result<PathBuf> {
    let mut clean = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        match part {
            Component::ParentDir => _ = clean.pop(),
            part => clean.push(part),
        }
    }
    Ok(clean)
}

/// Like [`absolute`], with the symlinks resolved in as much of it as exists.
pub fn resolved(path: &Path) -> anyhow::Result<PathBuf> {
    let path = absolute(path)?;
    let real = |part: &Path| Some(part.canonicalize().ok()?.join(path.strip_prefix(part).ok()?));
    Ok(path.ancestors().find_map(real).unwrap_or_else(|| path.clone()).components().collect())
}

/// Writes a file and its folders. In one step, so that a failure leaves what was there.
pub fn replace(place: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
    let write = || {
        let folder = std::path::absolute(place)?.with_file_name("");
        fs::create_dir_all(&folder)?;
        let mut file = temporary(&folder, mode)?;
        file.write_all(bytes)?;
        file.persist(place)?;
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", place.display()))
}

/// Like [`resolved`], and on through a last symlink whose target does not exist yet.
pub fn followed(path: &Path) -> anyhow::Result<PathBuf> {
    let mut path = resolved(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path = resolved(&path.with_file_name("").join(target))?;
    }
    anyhow::bail!("its symlinks form a loop")
}

/// A new file in `folder`, which goes when it is dropped.
pub fn temporary(folder: &Path, mode: u32) -> io::Result<NamedTempFile> {
    let (mut builder, mode) = (tempfile::Builder::new(), Permissions::from_mode(mode & 0o777));
    builder.prefix(TEMPORARY_PREFIX).suffix(".tmp").permissions(mode).tempfile_in(folder)
}

/// A new file in `folder` with the owner and the mode of `old`, to take its place. None if none can:
/// `old` has hard links, belongs to someone else, or is a pipe or a device.
pub fn stand_in(folder: &Path, old: &Metadata) -> Option<NamedTempFile> {
    let is_plain = old.is_file() && old.nlink() == 1;
    let new = is_plain.then(|| temporary(folder, 0o600))?.ok()?;
    std::os::unix::fs::fchown(&new, Some(old.uid()), Some(old.gid())).ok()?;
    new.as_file().set_permissions(old.permissions()).ok().map(|()| new)
}

/// Writes a file in place. It is never empty meanwhile.
pub fn overwrite(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)
}

/// Writes a user's file, keeping its owner, its mode and the links to it. `mode` is for a new one.
pub fn rewrite(path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
    rewrite_with(path, mode, |mut file| Ok(file.write_all(bytes)?))
}

/// Like [`rewrite`], for a text that `fill` writes in parts.
pub fn rewrite_with(
    path: &Path,
    mode: u32,
    fill: impl FnOnce(&File) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let place = followed(path)?;
    let (folder, old) = (place.with_file_name(""), place.metadata());
    let write = || {
        let Ok(old) = old else {
            fs::create_dir_all(&folder)?;
            let new = temporary(&folder, mode)?;
            fill(new.as_file())?;
            return Ok(new.persist(&place).map(drop)?);
        };
        // Opening it also refuses a file that was made read-only.
        let mut same = File::options().write(true).open(&place)?;
        if let Some(new) = stand_in(&folder, &old) {
            fill(new.as_file())?;
            super::files::sync(new.as_file())?;
            new.persist(&place)?;
        } else {
            fill(&same)?;
            if old.is_file() {
                let end = same.stream_position()?;
                same.set_len(end)?;
            }
        }
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", place.display()))
}

/// Where memmount keeps small facts about this user. Only from HOME, which agents pass on to a server.
pub fn user_state() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/state/memmount"))
}
