//! Reading and replacing the mirror file. Its text outside the section is in no history, so a
//! write swaps the two files, and then checks that the old one had not been saved meanwhile.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use anyhow::{Context, bail, ensure};
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::staging::{RESCUED, Staging};
use crate::os::sys::Writers;
use crate::os::{files, places};
use crate::workspace::{STATE, Workspace};

pub const MAX_SIZE: u64 = 64 << 20;

pub enum FileState {
    Missing,
    /// A program has it open for writing, so it may be half saved.
    Busy,
    Text(String, fs::Metadata),
}

pub fn read(path: &Path) -> anyhow::Result<FileState> {
    // Without blocking, in case it is a FIFO.
    let mut file = match File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(FileState::Missing),
        file => file.context("cannot read it")?,
    };
    let found = file.metadata()?;
    ensure!(found.is_file(), "it is not a file; choose another --mirror");
    ensure!(
        found.len() <= MAX_SIZE,
        "it is over the limit of {} MiB; make it smaller",
        MAX_SIZE >> 20
    );
    let mut bytes = Vec::with_capacity(found.len() as usize);
    (&mut file).take(MAX_SIZE + 1).read_to_end(&mut bytes).context("cannot read it")?;
    let changed = |now: fs::Metadata| {
        now.len() != bytes.len() as u64 || now.modified().ok() != found.modified().ok()
    };
    if Writers::now().has(&file) || changed(file.metadata()?) {
        return Ok(FileState::Busy);
    }
    match String::from_utf8(bytes) {
        Ok(text) => Ok(FileState::Text(text, found)),
        Err(error) => {
            let good = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = good.split(|byte| *byte == b'\n').count();
            bail!("line {line}: this is not UTF-8 text; save the file as UTF-8")
        }
    }
}

pub fn holds(path: &Path, text: &str) -> bool {
    matches!(read(path), Ok(FileState::Text(found, _)) if found == text)
}

/// Replaces `old` by `new`. Returns false, with the file as someone left it, if it was not `old`.
pub fn replace(
    path: &Path,
    old: &FileState,
    new: &str,
    workspace: &Workspace,
) -> anyhow::Result<bool> {
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let through = |staging: io::Result<Staging<'_>>| swap_in(path, old, new, &staging?);
    // No copy is made on another disk than the one that was chosen for the mirror.
    let mut result = match folder.metadata()?.dev() == workspace.path(STATE).metadata()?.dev() {
        true => through(Staging::in_state(workspace)),
        false => Err(ErrorKind::CrossesDevices.into()),
    };
    if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::CrossesDevices) {
        result = through(Staging::beside(workspace, path));
    }
    match (result, old) {
        // Such a file can only be written in place, where a save at the same moment goes unnoticed.
        (Err(error), FileState::Text(old, _)) if error.kind() == ErrorKind::PermissionDenied => {
            let is_same = holds(path, old);
            if is_same {
                places::overwrite(&mut File::options().write(true).open(path)?, new.as_bytes())?;
            }
            Ok(is_same)
        }
        (result, _) => Ok(result?),
    }
}

/// Fails with `PermissionDenied` if no other file can take the place of this one.
fn swap_in(path: &Path, old: &FileState, new: &str, staging: &Staging<'_>) -> io::Result<bool> {
    let mut file = match old {
        FileState::Text(_, found) => {
            places::stand_in(&staging.folder, found).ok_or(ErrorKind::PermissionDenied)?
        }
        _ => places::temporary(&staging.folder, 0o666)?,
    };
    file.write_all(new.as_bytes())?;
    files::sync(file.as_file())?;
    let aside = file.into_temp_path();
    let FileState::Text(old, _) = old else {
        return match aside.persist_noclobber(path) {
            Err(failure) if failure.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            result => Ok(result.map(|()| true)?),
        };
    };
    let swap = || renameat_with(CWD, &*aside, CWD, path, RenameFlags::EXCHANGE);
    // Looking first makes swapping back rare.
    if !holds(path, old) {
        return Ok(false);
    }
    match swap() {
        Err(Errno::NOENT) => return Ok(false),
        // NFS and some shared folders of virtual machines have only the plain rename.
        Err(Errno::INVAL | Errno::NOTSUP) => return Ok(aside.persist(path).map(|()| true)?),
        result => result?,
    }
    if holds(&aside, old) {
        return Ok(true);
    } else if swap().is_err() || !holds(&aside, new) {
        staging.rescue(&aside)?;
        let why = format!("two saves crossed a write; one of them is in {RESCUED}");
        return Err(io::Error::other(why));
    }
    Ok(false)
}
