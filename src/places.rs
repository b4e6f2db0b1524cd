//! Files and paths of the host, outside the store.

use std::fs::{self, Metadata, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::Context;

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
