//! The link to the personal memories. It opens but is never listed, so whatever walks the mount,
//! such as `grep -r`, `git add -A` or `rm -r`, does not reach them.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{Attr, Fs, Link, Node};
use crate::store::{Body, Content, Entry, Held, Ino, Time, fingerprint};
use crate::workspace::personal;

impl Fs {
    pub fn lookup_personal(&mut self, target: &Path) -> Attr {
        let target = target.as_os_str().as_bytes();
        // Above the store's own. The kernel caches a link's target by its inode.
        let ino = Ino(fingerprint(0, &target) | 1 << 63 | 1);
        let entry = Entry { ino, ..Entry::new(Body::Link(Content::of(target)), Time(0)) };
        let node = Node {
            held: Some(Held::Copy(target.into())),
            ..Node::new(personal::top(), entry, Link::Unlinked)
        };
        self.inodes.add(node);
        Attr { linked: true, ..self.attr_of(entry) }
    }
}
