//! Opening files for writing, and writing to their drafts.

use std::ffi::OsStr;

use super::drafts::{MAX_BYTES, Progress};
use super::{Attr, Effort, Error, Fs, Link, Mutator, Node, Result};
use crate::store::{self, Author, Body, Content, Entry, Event, Held, Ino, MAX_FILE, Time};
use crate::text;

const SPARE_BYTES: usize = 1 << 10;

/// Who opens a file for writing, and how.
pub struct Writing {
    pub author: Author,
    pub truncate: bool,
}

impl Fs {
    /// The first write to an inode loads its content into a draft.
    pub fn effort_to_write(&self, ino: Ino) -> Effort {
        let node = self.inodes.get(ino).ok().filter(|_| self.drafts.get(ino).is_none());
        Effort::NoCommit.with_bytes(node.map_or(0, |node| self.bytes_to_handle(node.entry)))
    }

    fn touch(&mut self, ino: Ino) -> Result<()> {
        let entry = &mut self.inodes.get_mut(ino)?.entry;
        entry.mtime = Time::now();
        entry.ctime = entry.mtime;
        Ok(())
    }

    /// "No space left" is all that the program can be told, so the log says more.
    fn log_full_drafts(&self, ino: Ino, author: &Author) {
        let Ok(node) = self.inodes.get(ino) else { return };
        let limit = text::size(MAX_BYTES as u64);
        let why = format!("the files that are open for writing hold {limit}; close some");
        self.store.activity.log(Event::new(author, "write", &node.path.to_string(), Some(&why)));
    }
}

impl Mutator<'_> {
    /// Creates a file and opens it. It enters the store with its first commit.
    pub fn create(
        &mut self,
        (folder, name): (Ino, &OsStr),
        mode: u16,
        exclusive: bool,
        writing: Writing,
    ) -> Result<(Attr, u64)> {
        self.check_openable()?;
        let path = self.inodes.path_in(folder, name)?;
        // The store would refuse it only at `close`, whose failure shells ignore.
        path.check_not_personal()?;
        let ino = match self.visible(&*self.tree, &path) {
            // Another door got there first, and the kernel has not heard yet.
            Some(entry) if entry.file().is_some() && !exclusive => {
                self.remember(path, entry).entry.ino
            }
            Some(_) => return Err(store::Error::Exists(path).into()),
            None => {
                let entry = Entry { mode, ..Entry::new(Body::File(Content::of(b"")), Time::now()) };
                self.inodes.add(Node::new(path.clone(), entry, Link::Unlinked));
                self.resize(entry.ino, 0, Progress::Emptied)?;
                self.place_uncommitted(entry.ino, path)?;
                entry.ino
            }
        };
        let handle = self.add_writer(ino, writing)?;
        Ok((self.getattr(ino)?, handle))
    }

    /// Returns the handle.
    pub fn open_for_writing(&mut self, ino: Ino, writing: Writing) -> Result<u64> {
        self.check_openable()?;
        self.add_writer(ino, writing)
    }

    fn add_writer(&mut self, ino: Ino, Writing { author, truncate }: Writing) -> Result<u64> {
        if truncate {
            self.resize(ino, 0, Progress::Emptied)?;
            self.touch(ino)?;
        }
        self.open(ino)?;
        self.inodes.get_mut(ino)?.writers += 1;
        Ok(self.handles.add(ino, author))
    }

    /// Gives the inode a draft if it has none, with the first `keep` bytes of its content.
    fn load_draft(&mut self, ino: Ino, keep: u64) -> Result<()> {
        if self.drafts.get(ino).is_some() {
            return Ok(());
        }
        let (base, size) = (self.hold(ino)?, self.inodes.get(ino)?.entry.size().min(keep) as usize);
        self.drafts.check_room(size, size)?;
        // With room to spare, or an append would copy it all again.
        let mut bytes = Vec::with_capacity(size + if keep == 0 { 0 } else { SPARE_BYTES });
        match &base {
            _ if keep == 0 => {}
            Held::Copy(held) => bytes.extend_from_slice(Held::slice(held, 0..keep)),
            Held::Stored(content) => {
                self.unlocked(|it| it.contents.read_range_into(**content, 0..keep, &mut bytes))?
            }
        }
        self.drafts.begin(ino, base, bytes)
    }

    fn resize(&mut self, ino: Ino, size: u64, progress: Progress) -> Result<()> {
        let had_draft = self.drafts.get(ino).is_some();
        self.load_draft(ino, size)?;
        let resized = self.drafts.resize(ino, size as usize, progress);
        if resized.is_err() && !had_draft {
            self.drafts.remove(ino);
        }
        resized
    }

    fn check_size(&mut self, ino: Ino, size: u64) -> Result<()> {
        if size > MAX_FILE {
            return Err(store::Error::TooLarge(self.inodes.get(ino)?.path.clone()).into());
        }
        self.check_writable()
    }

    pub(super) fn truncate(&mut self, ino: Ino, size: u64, author: &Author) -> Result<()> {
        self.check_size(ino, size)?;
        let resized = self.resize(ino, size, Progress::Written);
        if matches!(resized, Err(Error::DraftsFull)) {
            self.log_full_drafts(ino, author);
        }
        resized?;
        self.touch(ino)
    }

    /// Writes at `offset`, or with `None` at the end.
    pub fn write(&mut self, ino: Ino, handle: u64, offset: Option<u64>, data: &[u8]) -> Result<()> {
        let end = self.getattr(ino)?.size;
        self.check_size(ino, offset.unwrap_or(end).saturating_add(data.len() as u64))?;
        let loaded = self.load_draft(ino, MAX_FILE);
        let written =
            loaded.and_then(|()| self.drafts.write(ino, offset.map(|at| at as usize), data));
        if let (Err(Error::DraftsFull), Some(open)) = (&written, self.handles.open.get(&handle)) {
            self.log_full_drafts(ino, &open.author);
        }
        written?;
        self.closings.end(ino);
        if let Some(open) = self.handles.open.get_mut(&handle) {
            open.wrote = true;
        }
        self.touch(ino)
    }
}
