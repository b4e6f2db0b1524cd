//! What `.memmount/` needs of its file system. Shares such as 9p, and FAT, do not have it.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::net::UnixStream;

use anyhow::bail;

use super::{STATE, Workspace};
use crate::os::life_cycle::try_a_socket;
use crate::os::private_socket::bind_private;
use crate::os::socket::with_address;
use crate::text;

/// Reaches a socket of its own and removes it, since a file system's type does not tell whether it can.
pub fn check_sockets(workspace: &Workspace) -> anyhow::Result<()> {
    let name = format!("trial-{:x}.sock", fastrand::u64(..));
    let path = workspace.path(STATE).join(&name);
    // Some shares let a socket be bound, and then do not find it again.
    let reached = with_address(&path, |address| {
        bind_private(address).and_then(|_listener| UnixStream::connect(address))
    });
    _ = fs::remove_file(&path);
    let Err(error) = reached else { return Ok(()) };
    // A full disk, and a sandbox that forbids all sockets, have advice of their own.
    let is_full = matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded);
    if is_full || try_a_socket(&name).is_err() {
        return Ok(());
    }
    let root = workspace.root.display();
    bail!("no socket can be made in {root}, as on a shared folder: {error}\n{}", remedy(workspace))
}

pub fn remedy(workspace: &Workspace) -> String {
    let name = workspace.root.file_name().unwrap_or("store".as_ref());
    let store = format!("~/memmount/{}", text::shell_word(name.as_ref()));
    format!(
        "Move the project to this system's own disk. Or keep the store on one, and the memories here:\n  \
         mkdir -p {store} && memmount -C {store} serve --store {}\n\
         Then give each command that -C, and have agents run `memmount -C DIR mcp`.",
        text::shell_word(&workspace.path("memories"))
    )
}
