//! Keeps `git clean -fdx` and `git stash -a` away from the store.
//!
//! Both spare a folder that holds a repository, so `.memmount/` gets an empty one. That makes
//! `git add -A` fail unless the project excludes the folder, so it gets one only then.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::workspace::STATE;

/// Adds `line` to the project's `info/exclude`.
fn exclude(line: &[u8]) -> io::Result<()> {
    let path = &crate::git::exclude_file().ok_or(io::ErrorKind::NotFound)?;
    let text = fs::read(path).unwrap_or_default();
    if text.split(|byte| *byte == b'\n').any(|present| present.trim_ascii_end() == line) {
        return Ok(());
    }
    path.parent().map(fs::create_dir_all).transpose()?;
    let gap: &[u8] = if text.is_empty() || text.ends_with(b"\n") { b"" } else { b"\n" };
    File::options().append(true).create(true).open(path)?.write_all(&[gap, line, b"\n"].concat())
}

/// The line that matches just the workspace's folder `dir`.
fn pattern(dir: &Path) -> io::Result<Vec<u8>> {
    let prefix =
        crate::git::prefix().filter(|_| dir.is_relative()).ok_or(io::ErrorKind::NotFound)?;
    let path = [b"/", &*prefix, dir.as_os_str().as_encoded_bytes(), b"/"].concat();
    let quoted = |byte: u8| br"\*?[".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    Ok(path.into_iter().flat_map(quoted).collect())
}

pub fn exclude_folder(dir: &Path) -> io::Result<()> {
    exclude(&pattern(dir)?)
}

/// Reverses [`exclude_folder`].
pub fn include_folder(dir: &Path) -> io::Result<()> {
    let (line, path) = (pattern(dir)?, crate::git::exclude_file().ok_or(io::ErrorKind::NotFound)?);
    let text = fs::read(&path)?;
    let kept = text.split_inclusive(|byte| *byte == b'\n').filter(|it| it.trim_ascii_end() != line);
    fs::write(path, Vec::from_iter(kept).concat())
}

pub fn update() -> io::Result<()> {
    let repository = Path::new(STATE).join(".git");
    let guarded = repository.join("HEAD").exists();
    match exclude(format!("{STATE}/").as_bytes()) {
        Ok(()) if !guarded => {
            fs::create_dir_all(repository.join("objects"))?;
            fs::create_dir_all(repository.join("refs"))?;
            fs::write(repository.join("HEAD"), "ref: refs/heads/main\n")
        }
        Err(_) if guarded => fs::remove_dir_all(repository),
        _ => Ok(()),
    }
}
