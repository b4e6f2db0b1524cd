//! Two virtual files in the root, which keep `git clean` and `git stash -u` out of the mount. Only
//! those commands find them, so `git add` goes on adding the memories. The files are never listed,
//! and the kernel must cache neither answer.

use std::ffi::OsStr;

use super::{Attr, Error, Fs, Link, Node, Result};
use crate::doors::mount::intent::removes_untracked;
use crate::process::Process;
use crate::store::{Body, Content, Entry, Held, Ino, MemPath, Time};

/// git spares a folder that holds a repository, and takes a `.git` that it may not open for one.
const REPOSITORY: &str = ".git";
/// Its inode, above those that the store gives out.
pub const UNREADABLE: Ino = Ino(1 << 63);
/// git enters a folder in which it tracks a file, but spares what is ignored there. Only a shared
/// store has this one, since any other would lose those files to `git clean -X`.
const IGNORE: &str = ".gitignore";
const EVERYTHING: &[u8] = b"*\n";

pub fn is_virtual_name(folder: Ino, name: &OsStr) -> bool {
    folder == Ino::ROOT && (name == REPOSITORY || name == IGNORE)
}

impl Fs {
    /// What the root has under `name`, or else the virtual file, if `thread` is to find that.
    pub fn lookup_virtual(&mut self, name: &OsStr, thread: u32) -> Result<Attr> {
        if let Some(real) = self.lookup(Ino::ROOT, name)? {
            return Ok(real);
        }
        let ino = if name == REPOSITORY {
            UNREADABLE
        } else if self.store.is_shared() {
            Ino::fresh()
        } else {
            return Err(Error::NotFound);
        };
        if !Process::of(thread).is_some_and(|process| removes_untracked(process, &self.place)) {
            return Err(Error::NotFound);
        }
        let entry = Entry { ino, ..Entry::new(Body::File(Content::of(EVERYTHING)), Time(0)) };
        let path = MemPath::root().join_os(name)?;
        let node = Node {
            held: Some(Held::Copy(EVERYTHING.into())),
            ..Node::new(path, entry, Link::Unlinked)
        };
        self.inodes.add(node);
        Ok(Attr { linked: true, ..self.attr_of(entry) })
    }
}
