//! Finding the paths worth reading, from metadata alone, so that a start reads almost no file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{AtFlags, Dir, FileType, Stat, statat};
use rustix::io::Errno;

use super::baseline::Baseline;
use super::disk::{self, Disk};
use super::plain::Plain;
use super::replace::{discard, is_temporary};
use super::watch::{Changes, Watch};
use crate::store::{Body, MemPath, Time};
use crate::text::programs::FOLDER_ICON;

struct Scan<'a> {
    /// What the baseline lists and the walk has not met yet.
    known: HashMap<MemPath, Plain>,
    folders: Vec<MemPath>,
    candidates: &'a mut BTreeSet<MemPath>,
}

pub struct Scanner {
    pub disk: Arc<Disk>,
    pub watch: Watch,
    baseline: Arc<Baseline>,
    /// Every edit with a ctime before this has been read.
    pub read_until: Time,
    /// What is in the folder but cannot be a memory, and why.
    skipped: BTreeMap<PathBuf, String>,
}

impl Scanner {
    pub fn new(disk: Disk, watch: Watch, baseline: Arc<Baseline>) -> Self {
        let (disk, skipped) = (Arc::new(disk), BTreeMap::new());
        Self { disk, watch, baseline, read_until: Time(i64::MIN), skipped }
    }

    /// Lets go of a folder that is no longer in its place.
    pub fn release_disk(&mut self) {
        self.watch.forget_folders();
        self.disk.unlock();
        self.skipped.clear();
    }

    /// Turns to a folder of which nothing has been read.
    pub fn replace_disk(&mut self, disk: Disk) {
        (self.disk, self.read_until) = (Arc::new(disk), Time(i64::MIN));
        self.watch_above();
    }

    pub fn watch_above(&mut self) {
        self.watch.watch_above(&self.disk.dir);
    }

    /// What has been announced since the last call.
    pub fn changes(&mut self) -> Changes {
        self.watch.changes(&self.disk)
    }

    pub fn skipped(&self) -> &BTreeMap<PathBuf, String> {
        &self.skipped
    }

    pub fn skip(&mut self, relative: impl Into<PathBuf>, reason: impl ToString) {
        self.skipped.insert(relative.into(), reason.to_string());
    }

    /// `tops` and the paths below them that may not be as the baseline says. Watches each folder.
    pub fn scan(&mut self, tops: &BTreeSet<MemPath>) -> BTreeSet<MemPath> {
        self.disk.listed_names.forget();
        let mut candidates = tops.clone();
        let is_inside = |top: &MemPath| top.ancestors().skip(1).any(|above| tops.contains(&above));
        for top in tops.iter().filter(|top| !is_inside(top)) {
            self.forget_skipped(top.relative().as_ref());
            let known = self.baseline.known_within(top);
            let mut scan = Scan { known, folders: vec![top.clone()], candidates: &mut candidates };
            while let Some(folder) = scan.folders.pop() {
                if let Err(error) = self.list(&folder, &mut scan) {
                    self.skip(folder.relative(), error);
                }
            }
            scan.candidates.extend(scan.known.into_keys());
        }
        candidates.remove(&MemPath::root());
        candidates
    }

    fn forget_skipped(&mut self, top: &Path) {
        let paths = self.skipped.range(top.to_owned()..).map(|(path, _)| path);
        let within: Vec<PathBuf> = paths.take_while(|p| p.starts_with(top)).cloned().collect();
        for path in within {
            self.skipped.remove(&path);
        }
    }

    fn list(&mut self, folder: &MemPath, scan: &mut Scan<'_>) -> io::Result<()> {
        let Some(fd) = self.disk.folder(folder)? else { return Ok(()) };
        // Watch first and list second, so that no change is missed in between.
        self.watch.add(&self.disk, &fd, folder);
        for item in Dir::read_from(&fd)? {
            let item = item?;
            let name = OsStr::from_bytes(item.file_name().to_bytes());
            if name == "." || name == ".." || name == FOLDER_ICON {
                continue;
            }
            let path = match folder.join_os(name) {
                Ok(path) => path,
                Err(error) => {
                    self.skip(Path::new(folder.relative()).join(name), error);
                    continue;
                }
            };
            let known = scan.known.remove(&path);
            if known.is_none() && is_temporary(name.as_bytes()) {
                // Left by a crash.
                discard(&fd, path.name());
                continue;
            }
            let stat = match statat(&fd, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(stat) => stat,
                Err(Errno::NOENT) => {
                    scan.candidates.insert(path);
                    continue;
                }
                Err(errno) => return Err(errno.into()),
            };
            if disk::kind(&stat) == FileType::Directory {
                scan.folders.push(path.clone());
            }
            if let Err(error) = disk::check_storable(&stat) {
                self.skip(path.relative(), error);
            } else if !known.is_some_and(|known| self.is_untouched(known, &stat)) {
                scan.candidates.insert(path);
            }
        }
        Ok(())
    }

    /// The ctime catches an edit that put the size and the mtime back.
    fn is_untouched(&self, known: Plain, stat: &Stat) -> bool {
        known.allows_mode(disk::mode(stat))
            && match (known.body, disk::kind(stat)) {
                (Body::Folder, FileType::Directory) => true,
                (Body::File(content), FileType::RegularFile) => {
                    content.size == stat.st_size as u64
                        && known.mtime == disk::mtime(stat)
                        && disk::ctime(stat) < self.read_until
                }
                _ => false,
            }
    }
}
