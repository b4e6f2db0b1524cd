//! Finding the paths worth reading, from metadata alone, so that a start reads almost no file.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Stat, statat};
use rustix::io::Errno;

use super::disk;
use super::plain::Plain;
use super::replace::{discard, is_temporary};
use super::worker::Worker;
use crate::store::{Body, FOLDER_ICON, MemPath};

struct Survey<'a> {
    /// What the ledger lists and the walk has not met yet.
    known: HashMap<MemPath, Plain>,
    folders: Vec<MemPath>,
    suspects: &'a mut BTreeSet<MemPath>,
}

impl Worker {
    /// `tops` and the paths below them that may not be as the ledger says. Watches each folder.
    pub fn survey(&mut self, tops: &BTreeSet<MemPath>) -> BTreeSet<MemPath> {
        let mut suspects = tops.clone();
        let is_inside = |top: &MemPath| top.ancestors().skip(1).any(|above| tops.contains(&above));
        for top in tops.iter().filter(|top| !is_inside(top)) {
            self.forget_skipped(top.relative().as_ref());
            let known = self.ledger.known_within(top);
            let mut survey = Survey { known, folders: vec![top.clone()], suspects: &mut suspects };
            while let Some(folder) = survey.folders.pop() {
                if let Err(error) = self.list(&folder, &mut survey) {
                    self.skip(folder.relative(), error);
                }
            }
            survey.suspects.extend(survey.known.into_keys());
        }
        suspects.remove(&MemPath::root());
        suspects
    }

    fn forget_skipped(&mut self, top: &Path) {
        let paths = self.skipped.range(top.to_owned()..).map(|(path, _)| path);
        let within: Vec<PathBuf> = paths.take_while(|p| p.starts_with(top)).cloned().collect();
        for path in within {
            self.skipped.remove(&path);
        }
    }

    fn list(&mut self, folder: &MemPath, survey: &mut Survey<'_>) -> io::Result<()> {
        let Some(fd) = self.disk.folder(folder)? else { return Ok(()) };
        // Before the listing, so that nothing falls between the two.
        self.watch.add(&fd, folder);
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
            let known = survey.known.remove(&path);
            if known.is_none() && is_temporary(name.as_bytes()) {
                // Left by a crash.
                discard(&fd, path.name());
                continue;
            }
            let stat = match statat(&fd, name, AtFlags::SYMLINK_NOFOLLOW) {
                Ok(stat) => stat,
                Err(Errno::NOENT) => {
                    survey.suspects.insert(path);
                    continue;
                }
                Err(errno) => return Err(errno.into()),
            };
            if disk::kind(&stat) == FileType::Directory {
                survey.folders.push(path.clone());
            }
            if let Err(error) = disk::check_storable(&stat) {
                self.skip(path.relative(), error);
            } else if !known.is_some_and(|known| self.is_untouched(known, &stat)) {
                survey.suspects.insert(path);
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
