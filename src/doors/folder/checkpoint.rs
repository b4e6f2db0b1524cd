//! The plain files are written without fsync, so a crash can leave them behind the journal. A
//! checkpoint syncs them and notes how far they go, which lets a start tell lag from an edit.
//! Between checkpoints, a second note says how far they were written, which holds until a reboot.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::baseline::{Baseline, Behind};
use super::disk::Identity;
use super::lag::{Lag, LagSinceWrite};
use super::scan::Scanner;
use crate::store::{ChangeNo, Result, Store, Time};

pub const NOTE: &str = "folder";
pub const WRITTEN: &str = "folder-written";
/// With more paths behind than this, no note is written: it would slow every write, and the last
/// one is still true.
const MAX_BEHIND: usize = 64;

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// The disk holds the tree as of this change, durably, except at the paths in `behind`.
    change: ChangeNo,
    behind: Behind,
    pub read_until: Time,
    pub identity: Identity,
    dir: Vec<u8>,
}

/// The order of the fields is part of the store's format.
#[derive(Serialize, Deserialize)]
pub struct Written {
    boot: String,
    time: Time,
    state: Checkpoint,
}

static BOOT: LazyLock<String> = LazyLock::new(crate::os::life_cycle::boot_id);

impl Checkpoint {
    /// Describes the disk as it is now.
    pub fn of(baseline: &Baseline, scanner: &Scanner) -> Self {
        let ((change, behind), disk) = (baseline.snapshot(), &scanner.disk);
        let dir = disk.dir.as_os_str().as_bytes().to_vec();
        Self { change, behind, read_until: scanner.read_until, identity: disk.identity, dir }
    }

    /// Call once the disk is synced.
    pub fn save(&self, store: &Store) -> Result<()> {
        store.set_note(NOTE, self)
    }

    pub fn load(store: &Store) -> Result<Option<Self>> {
        store.note(NOTE)
    }

    pub fn is_for(&self, dir: &Path) -> bool {
        Path::new(std::ffi::OsStr::from_bytes(&self.dir)) == dir
    }

    /// Fails if the records since the checkpoint can no longer be read.
    pub fn lag(&self, store: &Store) -> Result<Lag> {
        let mut lag = Lag::default();
        lag.states.extend(self.behind.iter().map(|(path, plain)| (path.clone(), vec![*plain])));
        let add = |commit| {
            lag.add(commit);
            Ok(())
        };
        store.scan(self.change, add).map(|_| lag)
    }

    /// The lag behind the last write, synced or not. `None` unless that was noted after this
    /// checkpoint, and there has been no reboot since.
    pub fn lag_since_write(&self, store: &Store) -> Option<LagSinceWrite> {
        let Written { boot, time, state } = store.note(WRITTEN).ok()??;
        let same = !boot.is_empty() && boot == *BOOT && state.identity == self.identity;
        if !same || state.change < self.change {
            return None;
        }
        Some(LagSinceWrite { lag: state.lag(store).ok()?, time })
    }
}

impl Written {
    /// `None` if the disk is too far behind for a note.
    pub fn of(baseline: &Baseline, scanner: &Scanner) -> Option<Self> {
        (baseline.count_behind() <= MAX_BEHIND).then(|| Self {
            boot: BOOT.clone(),
            time: Time::now(),
            state: Checkpoint::of(baseline, scanner),
        })
    }

    pub fn save(&self, store: &Store) -> Result<()> {
        store.set_note(WRITTEN, self)
    }
}
