//! A SQLite store's two files, held open to tell whether the next start would still find them.
//! SQLite itself goes on writing to a file that has been deleted.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::os::places::Inode;

/// Holds the root page of every table.
const DATABASE_START: u64 = 256 << 10;
/// The header, whose salts differ from WAL to WAL.
const WAL_START: u64 = 32;

pub struct Files {
    pub folder: Held,
    pub database: Held,
    pub wal: Held,
}

impl Files {
    /// A relative `path` stays so, since the workspace may be moved.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut wal = path.as_os_str().to_owned();
        wal.push("-wal");
        Ok(Self {
            folder: Held::open(&path.with_file_name("."), 0)?,
            database: Held::open(path, DATABASE_START)?,
            wal: Held::open(wal.as_ref(), WAL_START)?,
        })
    }

    /// The first file that is not where, or not as, we left it.
    pub fn lost(&mut self) -> Option<PathBuf> {
        [&mut self.database, &mut self.wal].into_iter().find_map(|held| {
            let found = held.at_path();
            (!found.is_some_and(|found| held.is_as_left(&found))).then(|| held.path.clone())
        })
    }
}

pub struct Held {
    pub path: PathBuf,
    pub file: File,
    inode: Inode,
    /// The size and the time of the last write.
    stamp: (u64, i64, i64),
    /// The first bytes, up to `limit`.
    start: Vec<u8>,
    limit: u64,
}

fn stamp(found: &Metadata) -> (u64, i64, i64) {
    (found.len(), found.mtime(), found.mtime_nsec())
}

impl Held {
    fn open(path: &Path, limit: u64) -> io::Result<Self> {
        let file = File::open(path)?;
        let (path, inode) = (path.to_owned(), Inode::of(&file.metadata()?));
        let mut held = Self { path, file, inode, stamp: (0, 0, 0), start: Vec::new(), limit };
        held.accept().map(|()| held)
    }

    /// Takes the file's present state for our own work.
    pub fn accept(&mut self) -> io::Result<()> {
        let found = self.file.metadata()?;
        (self.stamp, self.start) = (stamp(&found), self.read_start(&found)?);
        Ok(())
    }

    fn read_start(&self, found: &Metadata) -> io::Result<Vec<u8>> {
        let mut start = vec![0; found.len().min(self.limit) as usize];
        self.file.read_exact_at(&mut start, 0).map(|()| start)
    }

    /// Its metadata, if its path still leads to it.
    pub fn at_path(&self) -> Option<Metadata> {
        fs::metadata(&self.path).ok().filter(|found| Inode::of(found) == self.inode)
    }

    /// A new time alone is no change: `touch` sets one, and so may a file server.
    fn is_as_left(&mut self, found: &Metadata) -> bool {
        let same = stamp(found) == self.stamp
            || (found.len() == self.stamp.0
                && self.read_start(found).is_ok_and(|start| start == self.start));
        if same {
            self.stamp = stamp(found);
        }
        same
    }

    /// Whether nobody else has written to it, wherever it is now.
    pub fn is_intact(&mut self) -> bool {
        self.file.metadata().is_ok_and(|found| self.is_as_left(&found))
    }
}
