//! Files and paths of the host, outside the store.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::Context;

const MAX_LINKS: usize = 40;

/// Tells a file from one that has taken its name, for as long as the first is held open.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Inode(u64, u64);

impl Inode {
    pub fn of(found: &Metadata) -> Self {
        Self(found.dev(), found.ino())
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
        let mode = Permissions::from_mode(mode & 0o777);
        let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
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

/// Gives `file` the owner and the mode of the one that it will replace.
pub fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    let owned = std::os::unix::fs::fchown(file, Some(old.uid()), Some(old.gid()));
    file.set_permissions(old.permissions()).and(owned)
}

/// Writes a user's file, keeping its owner, its mode and the links to it. `mode` is for a new one.
pub fn rewrite(path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
    let place = followed(path)?;
    let Ok(old) = place.metadata() else { return replace(&place, bytes, mode) };
    let write = || {
        // Opening it also refuses a file that was made read-only.
        let mut same = File::options().write(true).open(&place)?;
        let new = tempfile::NamedTempFile::new_in(place.with_file_name(""));
        match new.ok().filter(|new| old.nlink() == 1 && inherit(new.as_file(), &old).is_ok()) {
            Some(mut new) => {
                new.write_all(bytes)?;
                new.as_file().sync_all()?;
                new.persist(&place)?;
            }
            // No new file can stand in for this one.
            None => same.write_all(bytes).and_then(|()| same.set_len(bytes.len() as u64))?,
        }
        anyhow::Ok(())
    };
    write().with_context(|| format!("cannot write {}", place.display()))
}

/// Where memmount keeps small facts about this user. Only from HOME, which agents pass on to a server.
pub fn user_state() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".local/state/memmount"))
}
