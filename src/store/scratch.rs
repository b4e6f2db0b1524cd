//! Which files are scratch: the working files of git and editors, which have no history.

use super::{Body, Entry, MemPath, Txn, View};

/// Such names mean nothing on a folder.
fn is_scratch_file(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    matches!(name, "4913" | ".DS_Store" | "Thumbs.db")
        || name.ends_with('~')
        || (name.len() > 1 && name.starts_with('#') && name.ends_with('#'))
        || (name.starts_with('.') && extension.len() == 3 && extension.starts_with("sw"))
        || matches!(extension, "tldr" | "kate-swp")
        || [".#", "._", ".~lock.", ".goutputstream-"].iter().any(|start| name.starts_with(start))
        || ["___jb_tmp___", "___jb_old___"].iter().any(|end| name.ends_with(end))
}

impl MemPath {
    /// Whether git, an editor or a file manager gives this path to a working file or folder.
    pub fn looks_like_scratch(&self, is_folder: bool) -> bool {
        self.names().any(|name| name == ".git") || (!is_folder && is_scratch_file(self.name()))
    }
}

impl Txn<'_> {
    /// Whether `body` is scratch once this transaction writes it at `path`. Only programs make
    /// scratch: what a command names is a memory whatever its name, and stays one when it is saved.
    pub fn is_scratch(&self, path: &MemPath, body: Body) -> bool {
        self.author.via.is_by_file()
            && path.looks_like_scratch(body == Body::Folder)
            && self.tree.get(path).is_none_or(|old| old.scratch)
    }

    /// Like [`Txn::is_scratch`], for an entry that moves, comes back or changes its attributes.
    /// Between names that look like scratch it stays what it is.
    pub(super) fn stays_scratch(&self, from: &MemPath, to: &MemPath, entry: Entry) -> bool {
        if !from.looks_like_scratch(entry.is_folder()) {
            return self.is_scratch(to, entry.body);
        }
        to.looks_like_scratch(entry.is_folder()) && self.tree.get(to).unwrap_or(entry).scratch
    }
}
