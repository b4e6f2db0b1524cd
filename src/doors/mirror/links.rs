//! The symlinks on the way to the mirror file. Each is watched and checked, not only the last.

use std::fs;
use std::path::{Path, PathBuf};

const MAX_LINKS: usize = 40;

/// `path`, then each path that it leads to as a symlink. The last need not exist.
pub fn follow(path: &Path) -> Vec<PathBuf> {
    let next = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).collect()
}

/// The file that `path` leads to. Unlike a resolved path, it stays relative if the links are.
pub fn target(path: &Path) -> PathBuf {
    follow(path).pop().unwrap_or_default()
}
