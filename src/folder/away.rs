//! The folder itself can go and come back while no mount covers it: git does that on a switch or a
//! stash. That deletes no memory. Meanwhile the ledger keeps describing the folder as it left, so
//! what comes back is merged with what agents have written since.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::disk::Disk;
use super::run::Run;
use super::worker::Worker;
use crate::git;
use crate::store::{MemPath, Time};

/// Whoever brings the folder back is done once nothing has happened in it for this long.
const QUIET: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Away {
    /// Git can bring it back, and would refuse to if our files were in the way. `None` until asked.
    pub with_git: Option<bool>,
}

impl Worker {
    /// Notices that the folder has gone or come back. Returns whether it is there.
    pub fn follow_folder(&mut self) -> bool {
        if self.away.is_none() {
            if self.covered || self.disk.is_in_place() {
                return true;
            }
            self.leave();
        }
        // Before the look, so that nothing falls between the two.
        self.watch.watch_above(&self.disk.dir);
        // A checkout can put a symlink there, which may lead anywhere.
        let allowed = !self.disk.dir.is_symlink() || self.disk.is_in_place();
        if let Some(disk) = Disk::open(&self.disk.dir).ok().filter(|disk| allowed && disk.lock()) {
            self.come_back(disk);
        }
        self.away.is_none()
    }

    fn leave(&mut self) {
        self.away = Some(Away::default());
        self.watch.forget_folders();
        self.disk.unlock();
        self.unread.clear();
        self.skipped.clear();
        self.unwritten.clear();
        self.needed.clear();
        self.ledger.retry();
        let put_back = if self.disk.is_removed() { self.put_back_run() } else { Ok(()) };
        self.run = Run::default();
        self.refusal = put_back.err().map(|error| error.to_string());
    }

    fn come_back(&mut self, disk: Disk) {
        (self.disk, self.away, self.read_until) = (Arc::new(disk), None, Time(i64::MIN));
        self.watch.watch_above(&self.disk.dir);
        let (start, all) = (Instant::now(), BTreeSet::from([MemPath::root()]));
        let mut changed = all.clone();
        while !changed.is_empty() && start.elapsed() < PATIENCE {
            self.survey(&changed);
            thread::sleep(QUIET);
            changed = self.watch.changes(&self.disk).paths;
        }
        let mut suspects = self.survey(&all);
        for path in suspects.clone() {
            // What it lacks was not deleted.
            if self.disk.stat(&path).is_none() {
                self.record(&path, None);
                suspects.remove(&path);
            }
        }
        if let Err(error) = self.import_paths(&suspects) {
            self.refusal = Some(error.to_string());
            self.unread.extend(suspects);
        }
        self.ledger.retry();
    }

    /// Makes a folder that is away anew, unless that is in someone's way. Returns whether it did.
    pub fn remake(&mut self) -> bool {
        let (dir, Some(away)) = (&self.disk.dir, &mut self.away) else { return false };
        // A store that has gone too means that the whole project is being removed.
        Disk::may_remake(dir)
            && !*away.with_git.get_or_insert_with(|| git::has_elsewhere(dir))
            && self.store.check_writable().is_ok()
            && Disk::create(dir).is_ok()
            && self.follow_folder()
    }
}
