//! The folder beneath a mount that has no plain files.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, ensure};

use super::lock;
use crate::doors::mount;
use crate::os::places::followed;
use crate::workspace::Workspace;

const READ_ONLY: u32 = 0o500;

/// Makes sure that the mount will hide nothing.
pub fn prepare(dir: &Path) -> anyhow::Result<()> {
    let shown = dir.display();
    let listing = fs::create_dir_all(dir).and_then(|()| fs::read_dir(dir));
    ensure!(
        listing.with_context(|| format!("cannot mount at {shown}"))?.next().is_none(),
        "{shown} is not empty, and the mount would hide its files\n\
         Move it aside, mount, and then bring them in with `memmount import`."
    );
    Ok(())
}

/// Mounts at `dir` for a moment, and leaves it as it was.
pub fn try_out(workspace: &Workspace, dir: &Path) -> anyhow::Result<()> {
    let _no_daemon = lock::take_folder(workspace)?;
    mount::clear_dead(dir)?;
    let dir = &followed(dir)?;
    let missing = Vec::from_iter(dir.ancestors().take_while(|it| it.symlink_metadata().is_err()));
    let was_read_only = is_read_only(dir);
    make_writable(dir);
    let made = fs::create_dir_all(dir).with_context(|| {
        format!("cannot make {}; name another folder with `memmount mount DIR`", dir.display())
    });
    let outcome = made.and_then(|()| mount::try_out(dir));
    for made in missing {
        _ = fs::remove_dir(made);
    }
    if was_read_only {
        make_read_only(dir);
    }
    outcome
}

/// Keeps plaintext from being saved in the mount point of an encrypted store while it is not mounted.
pub fn make_read_only(dir: &Path) {
    drop(writable_until_dropped(dir));
}

/// Like [`make_read_only`], but only after the mount: `fusermount3` wants to see `dir` writable.
pub fn writable_until_dropped(dir: &Path) -> ReadOnlyOnDrop {
    make_writable(dir);
    ReadOnlyOnDrop(File::open(dir).ok())
}

/// Holds the folder itself, since its path leads into the mount by then.
pub struct ReadOnlyOnDrop(Option<File>);

impl Drop for ReadOnlyOnDrop {
    fn drop(&mut self) {
        if let Some(Err(error)) =
            self.0.take().map(|dir| dir.set_permissions(Permissions::from_mode(READ_ONLY)))
        {
            log::warn!("the mount point stays writable while unmounted: {error}");
        }
    }
}

fn is_read_only(dir: &Path) -> bool {
    dir.metadata().is_ok_and(|found| found.permissions().mode() & 0o777 == READ_ONLY)
}

pub fn make_writable(dir: &Path) {
    if is_read_only(dir) {
        _ = fs::set_permissions(dir, Permissions::from_mode(0o700));
    }
}
