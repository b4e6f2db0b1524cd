//! Where a new mirror file is written, and where the old one lies once they are swapped. Both hold
//! every memory, so a kill must not leave them where git would commit them or a redact miss them.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use super::links;
use crate::workspace::Workspace;

/// The staging folder, or a link to it.
const STAGING: &str = ".memmount/mirror.tmp";
const SUFFIX: &str = ".memmount-tmp";
/// Saves that were displaced and could not be put back.
pub const RESCUED: &str = ".memmount/mirror.rescued";

/// A folder that git ignores. It goes when this is dropped, or else at the next start.
pub struct Staging<'a> {
    workspace: &'a Workspace,
    pub folder: PathBuf,
}

impl<'a> Staging<'a> {
    pub fn in_state(workspace: &'a Workspace) -> io::Result<Self> {
        remove(workspace);
        Self { workspace, folder: workspace.path(STAGING) }.create()
    }

    /// For a file on another file system, which no rename from the state folder reaches.
    pub fn beside(workspace: &'a Workspace, file: &Path) -> io::Result<Self> {
        remove(workspace);
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let folder = file.with_file_name(format!(".{name}{SUFFIX}"));
        // First, so that a start finds the folder even if the mirror is another file by then.
        symlink(&folder, workspace.path(STAGING))?;
        Self { workspace, folder }.create()
    }

    fn create(self) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        fs::write(self.folder.join(".gitignore"), "*\n")?;
        Ok(self)
    }

    /// Appends the text of `file` to [`RESCUED`].
    pub fn rescue(&self, file: &Path) -> io::Result<()> {
        let place = self.workspace.path(RESCUED);
        File::options().create(true).append(true).open(place)?.write_all(&fs::read(file)?)
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        remove(self.workspace);
    }
}

fn remove(workspace: &Workspace) {
    let place = workspace.path(STAGING);
    // A relative link is from the workspace.
    let folder = fs::read_link(&place).ok().filter(|it| it.to_string_lossy().ends_with(SUFFIX));
    for folder in folder.map(|it| workspace.path(it)).into_iter().chain([place]) {
        _ = fs::remove_dir_all(folder);
    }
}

/// Such as `.memmount-a1B2c3.tmp`, which releases up to 0.2 wrote beside the mirror.
fn is_older_leftover(name: &str) -> bool {
    let middle = name.strip_prefix(".memmount-").and_then(|rest| rest.strip_suffix(".tmp"));
    middle.is_some_and(|it| it.len() == 6 && it.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// Removes what a killed write has left. `mirror` is the file, if the workspace still has one.
pub fn sweep(workspace: &Workspace, mirror: Option<&Path>) {
    remove(workspace);
    let mirror = mirror.map(|path| links::target(&workspace.dir().join(path)));
    let folders = mirror.iter().filter_map(|file| file.parent()).chain([workspace.dir()]);
    for entry in folders.flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_older_leftover) {
            _ = fs::remove_file(entry.path());
        }
    }
}
