//! Opening and reading files.

use super::{Error, Fs, Link, Result, virtual_files};
use crate::store::{self, Bytes, Content, Held, Ino};

impl Fs {
    /// Counts one more descriptor, of any kind.
    pub fn open(&mut self, ino: Ino) -> Result<()> {
        if ino == virtual_files::UNREADABLE {
            return Err(Error::NotPermitted);
        } else if self.inodes.get(ino)?.has_left_the_tree() && self.drafts.get(ino).is_none() {
            self.inodes.get_mut(ino)?.held = Some(self.hold(ino)?);
        }
        let node = self.inodes.get_mut(ino)?;
        node.opens += 1;
        if node.link == Link::Live && !node.entry.scratch {
            self.store.accesses.touch(&node.path);
        }
        Ok(())
    }

    pub fn open_for_reading(&mut self, ino: Ino, thread: u32) -> Result<()> {
        self.open(ino)?;
        let node = self.inodes.get(ino)?;
        if node.link == Link::Live && !node.entry.scratch {
            self.readers.opened(&self.store, thread, &node.path);
        }
        Ok(())
    }

    /// The opposite of [`Fs::open`].
    pub fn close(&mut self, ino: Ino) -> Result<()> {
        let node = self.inodes.get_mut(ino)?;
        node.opens = node.opens.saturating_sub(1);
        self.forget(ino, 0);
        Ok(())
    }

    pub fn has_open_files(&self) -> bool {
        self.inodes.any_is_open()
    }

    fn content(&self, ino: Ino) -> Result<Content> {
        let node = self.inodes.get(ino)?;
        Ok(node.entry.content().ok_or_else(|| store::Error::IsFolder(node.path.clone()))?)
    }

    /// The inode's committed content.
    pub(super) fn hold(&self, ino: Ino) -> Result<Held> {
        match &self.inodes.get(ino)?.held {
            Some(held) => Ok(held.clone()),
            None => Ok(self.store.contents.hold(self.content(ino)?)?),
        }
    }

    pub fn readlink(&self, ino: Ino) -> Result<Bytes> {
        Ok(self.store.contents.read_held(&self.hold(ino)?)?)
    }

    /// Hands `send` the bytes in a range, without a copy if they are in RAM.
    pub fn read(&self, ino: Ino, offset: u64, size: u32, send: impl FnOnce(Result<&[u8]>)) {
        let range = offset..offset.saturating_add(size.into());
        let held = self.inodes.get(ino).ok().and_then(|node| node.held.as_ref());
        let content = match (self.drafts.get(ino), held) {
            (Some(draft), _) => return send(Ok(Held::slice(draft.bytes(), range))),
            (None, Some(Held::Copy(bytes))) => return send(Ok(Held::slice(bytes, range))),
            (None, Some(Held::Stored(content))) => Ok(**content),
            (None, None) => self.content(ino),
        };
        match content.and_then(|content| Ok(self.store.contents.read_range(content, range)?)) {
            Ok(bytes) => send(Ok(&bytes)),
            Err(error) => send(Err(error)),
        }
    }
}
