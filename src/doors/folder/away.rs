//! The folder itself can go and come back while no mount covers it: git does that on a switch or a
//! stash. That deletes no memory. Meanwhile the baseline keeps describing the folder as it left, so
//! what comes back is merged with what agents have written since.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::baseline::Baseline;
use super::disk::Disk;
use super::export::Exporter;
use super::import::Importer;
use crate::git;
use crate::store::{MemPath, Store};

/// Whoever brings the folder back is done once nothing has happened in it for this long.
const QUIET: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Location {
    /// Under the mount, where nothing can move it.
    UnderMount,
    InPlace,
    /// `with_git`: git can bring it back, and would refuse to if our files were in the way.
    /// `None` until asked.
    Away {
        with_git: Option<bool>,
    },
}

/// Whether the folder is there.
pub struct Presence {
    store: Arc<Store>,
    baseline: Arc<Baseline>,
    location: Location,
}

impl Presence {
    pub fn new(store: Arc<Store>, baseline: Arc<Baseline>, under_mount: bool) -> Self {
        Self {
            store,
            baseline,
            location: if under_mount { Location::UnderMount } else { Location::InPlace },
        }
    }

    pub fn is_under_mount(&self) -> bool {
        matches!(self.location, Location::UnderMount)
    }

    pub fn is_away(&self) -> bool {
        matches!(self.location, Location::Away { .. })
    }

    /// Also forgets what git has said about it.
    pub fn set_away(&mut self) {
        self.location = Location::Away { with_git: None };
    }

    /// Notices that the folder has gone or come back. Returns whether it is there.
    pub fn follow(&mut self, importer: &mut Importer, exporter: &mut Exporter) -> bool {
        if !self.is_away() {
            if self.is_under_mount() || importer.disk().is_in_place() {
                return true;
            }
            self.set_away();
            exporter.start_over();
            importer.release_disk();
        }
        // Watch first and look second, so that no change is missed in between.
        importer.scanner.watch_above();
        let old = importer.disk();
        // A checkout can put a symlink there, which may lead anywhere.
        let allowed = !old.dir.is_symlink() || old.is_in_place();
        if let Some(disk) = Disk::open_again(old).ok().filter(|disk| allowed && disk.lock()) {
            self.location = Location::InPlace;
            import_returned(disk, importer);
            self.baseline.retry();
        }
        !self.is_away()
    }

    /// Like [`Presence::follow`], but makes the folder anew, unless that is in someone's way.
    pub fn follow_or_remake(&mut self, importer: &mut Importer, exporter: &mut Exporter) -> bool {
        if self.follow(importer, exporter) {
            return true;
        }
        let (dir, Location::Away { with_git }) = (&importer.disk().dir, &mut self.location) else {
            return false;
        };
        if !Disk::may_remake(dir) {
            return false;
        }
        let with_git = *with_git.get_or_insert_with(|| git::has_elsewhere(dir).unwrap_or(true));
        // A store that has gone too means that the whole project is being removed.
        if with_git || self.store.check_writable().is_err() {
            return false;
        }
        Disk::create(dir).is_ok() && self.follow(importer, exporter)
    }
}

fn import_returned(disk: Disk, importer: &mut Importer) {
    let scanner = &mut importer.scanner;
    scanner.replace_disk(disk);
    let (start, all) = (Instant::now(), BTreeSet::from([MemPath::root()]));
    let mut changed = all.clone();
    while !changed.is_empty() && start.elapsed() < TIMEOUT {
        scanner.scan(&changed);
        thread::sleep(QUIET);
        scanner.watch.survey_now();
        changed = scanner.changes().paths;
    }
    let mut candidates = scanner.scan(&all);
    // A folder that comes back may lack files. That deletes no memory: they are written again.
    for path in candidates.extract_if(.., |path| scanner.disk.stat(path).is_none()) {
        importer.baseline_writer.enter(&path, None);
    }
    if let Err(error) = importer.import_paths(&candidates) {
        importer.defer(candidates, error);
    }
}
