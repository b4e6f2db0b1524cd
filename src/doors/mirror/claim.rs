//! One workspace per mirror file. Two that link to the same file would each take the other's
//! memories for edits, also if they never run at the same time.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::links;
use super::options::Options;
use crate::os::places::{resolved, user_state};
use crate::store::BlobId;

/// A link to the workspace that has the file.
fn claim_of(file: &Path) -> Option<PathBuf> {
    let name = BlobId::of(file.as_os_str().as_encoded_bytes()).to_string();
    Some(user_state()?.join("mirrors").join(name))
}

/// Makes `file` this workspace's, unless another still has it as its mirror.
pub fn claim(file: &Path, options: &Options) -> anyhow::Result<()> {
    let (file, here) = (resolved(file)?, resolved(options.workspace.dir())?);
    let Some(claim) = claim_of(&file) else { return Ok(()) };
    let has_it = |workspace: &Path| {
        let theirs =
            (options.mirror_of)(workspace).and_then(|path| resolved(&links::target(&path)).ok());
        theirs.as_ref() == Some(&file)
    };
    match fs::read_link(&claim) {
        Ok(owner) if resolved(&owner)? == here => return Ok(()),
        Ok(owner) if has_it(&owner) => bail!(
            "{} is the mirror of the workspace {}; give this one a file of its own with --mirror, \
             or start that one with --no-mirror",
            file.display(),
            owner.display()
        ),
        _ => _ = fs::remove_file(&claim),
    }
    // A home that cannot be written is no reason to pause.
    _ = fs::create_dir_all(claim.with_file_name("")).and_then(|()| symlink(here, claim));
    Ok(())
}
