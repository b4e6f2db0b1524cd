//! Paths of the host, in a form that can be compared.

use std::path::{Component, Path, PathBuf};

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
