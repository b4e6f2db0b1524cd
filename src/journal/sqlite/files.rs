//! A SQLite store's two files, held open to tell whether the next start would still find them.
//! SQLite itself goes on writing to a file that has been deleted.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::os::places::Inode;
use crate::os::{FileInfo, files};

/// Holds the root page of every table.
const DATABASE_START: u64 = 256 << 10;
/// The header, whose salts differ from WAL to WAL.
const WAL_START: u64 = 32;

pub struct Files {
    pub folder: OpenFile,
    pub database: OpenFile,
    pub wal: OpenFile,
}

impl Files {
    /// A relative `path` stays relative, since the workspace may be moved.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut wal = path.as_os_str().to_owned();
        wal.push("-wal");
        Ok(Self {
            folder: OpenFile::open(&path.with_file_name("."), 0)?,
            database: OpenFile::open(path, DATABASE_START)?,
            wal: OpenFile::open(wal.as_ref(), WAL_START)?,
        })
    }

    /// The first file that someone else has moved, deleted or changed.
    pub fn lost(&mut self) -> Option<PathBuf> {
        [&mut self.database, &mut self.wal].into_iter().find_map(|open| {
            let found = open.at_path();
            (!found.is_some_and(|found| open.is_unchanged(found))).then(|| open.path.clone())
        })
    }
}

pub struct OpenFile {
    pub path: PathBuf,
    pub file: File,
    inode: Inode,
    stamp: Stamp,
    /// The first bytes, up to `limit`.
    start: Vec<u8>,
    limit: u64,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp {
    size: u64,
    /// When it was last written. While that stays the same, the first bytes need not be read.
    time: Option<(i64, i64)>,
}

impl From<FileInfo> for Stamp {
    fn from(found: FileInfo) -> Self {
        Self { size: found.size, time: found.modified }
    }
}

impl OpenFile {
    fn open(path: &Path, limit: u64) -> io::Result<Self> {
        let file = File::open(path)?;
        let (path, inode) = (path.to_owned(), Inode::of(&file.metadata()?));
        let mut open =
            Self { path, file, inode, stamp: Stamp::default(), start: Vec::new(), limit };
        open.accept()?;
        Ok(open)
    }

    fn own_stamp(&self) -> io::Result<Stamp> {
        files::info_of(&self.file, self.limit > WAL_START).map(Stamp::from)
    }

    /// Records the file's present state as the one that we left it in.
    pub fn accept(&mut self) -> io::Result<()> {
        let found = self.own_stamp()?;
        (self.stamp, self.start) = (found, self.read_start(found)?);
        Ok(())
    }

    fn read_start(&self, found: Stamp) -> io::Result<Vec<u8>> {
        let mut start = vec![0; found.size.min(self.limit) as usize];
        self.file.read_exact_at(&mut start, 0).map(|()| start)
    }

    /// Its stamp, if its path still leads to it.
    pub fn at_path(&self) -> Option<Stamp> {
        let found = files::info_at(&self.path, self.limit > WAL_START).ok()?;
        (found.inode == self.inode).then(|| found.into())
    }

    /// A new time alone is no change: `touch` sets one, and so may a file server.
    fn is_unchanged(&mut self, found: Stamp) -> bool {
        let same = (found == self.stamp && found.time.is_some())
            || (found.size == self.stamp.size
                && self.read_start(found).is_ok_and(|start| start == self.start));
        if same {
            self.stamp = found;
        }
        same
    }

    /// Whether nobody else has written to it, wherever it is now.
    pub fn is_intact(&mut self) -> bool {
        self.own_stamp().is_ok_and(|found| self.is_unchanged(found))
    }
}
