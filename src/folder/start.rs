//! Opening the folder, and working out what happened to it while no daemon was watching.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::away::Away;
use super::checkpoint::Checkpoint;
use super::disk::Disk;
use super::lag::{Lag, LagSinceWrite};
use super::plain::{Plain, body};
use super::worker::Worker;
use crate::git;
use crate::store::{Body, MemPath};

const MAX_NAMED: usize = 20;
/// How far back an old copy of the plain files is recognised as one.
const MAX_VERSIONS: usize = 100;

/// What a start does if the folder that held the plain files has gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Refuse,
    /// Or waits for git to bring it back, if no mount needs it.
    Remake,
}

pub fn open_disk(
    dir: &Path,
    last: Option<&Checkpoint>,
    covered: bool,
    missing: Missing,
) -> anyhow::Result<Disk> {
    let shown = dir.display();
    let disk = match Disk::open(dir) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let last = last.filter(|last| last.is_for(dir));
            ensure!(
                last.is_none() || (missing == Missing::Remake && Disk::may_remake(dir)),
                "{shown}, which held the memories as plain files, is missing; put it back, or \
                 recreate it empty to have it refilled"
            );
            if let Some(last) = last.filter(|_| !covered && git::has_elsewhere(dir)) {
                return Ok(Disk::absent(dir, last.identity));
            }
            Disk::create(dir).and_then(|()| Disk::open(dir))
        }
        other => other,
    };
    let disk = disk.and_then(|disk| disk.folder(&MemPath::root()).map(|_| disk));
    let disk = disk.with_context(|| format!("cannot use {shown} for the plain files"))?;
    ensure!(disk.lock(), "another memmount is using {shown}; stop it, or choose another folder");
    Ok(disk)
}

/// How the folder relates to the one of the last checkpoint.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Same,
    /// Made anew at the same path, by hand or by a checkout. What it lacks was not deleted.
    Remade,
    /// Nothing is known about it, and it may be an old copy.
    Unknown,
}

impl Worker {
    pub fn start(&mut self, last: Option<Checkpoint>) -> anyhow::Result<()> {
        let adopting = !last.as_ref().is_some_and(|last| last.is_for(&self.disk.dir));
        let (origin, lag) = self.recall(last.as_ref());
        if !self.covered {
            self.watch.watch_above(&self.disk.dir);
        }
        if self.disk.stat(&MemPath::root()).is_none() {
            self.away = Some(Away::default());
            for (path, states) in &lag.states {
                self.ledger.record(path, states.first().copied().flatten());
            }
            return Ok(());
        }
        let since_write = last.filter(|_| origin == Origin::Same && !lag.states.is_empty());
        let since_write = since_write.and_then(|last| last.lag_since_write(&self.store));
        let mut suspects = self.survey(&BTreeSet::from([MemPath::root()]));
        // Elsewhere a skipped file stays in plain sight, and need not stop the daemon.
        let strict = self.covered || adopting;
        self.refuse_skipped(strict)?;

        // Even a file that looks right may not have reached the disk yet.
        suspects.extend(lag.states.keys().cloned());
        suspects.retain(|path| !self.note_lag(path, origin, &lag, since_write.as_ref()));
        // If the store takes no change now, the edit is read later under its old name.
        suspects.retain(|path| !self.follow_rename(path, &lag).unwrap_or(false));
        if let Err(error) = self.import_paths(&suspects) {
            if adopting {
                bail!("cannot adopt the files in {}: {error}", self.disk.dir.display());
            }
            self.refusal = Some(error.to_string());
            self.unread.extend(suspects);
        }
        self.refuse_skipped(strict)
    }

    fn recall(&mut self, last: Option<&Checkpoint>) -> (Origin, Lag) {
        let last = last.filter(|last| last.is_for(&self.disk.dir));
        let Some(last) = last else { return (Origin::Unknown, Lag::default()) };
        let lag = match last.lag(&self.store) {
            Ok(lag) => lag,
            Err(error) => {
                log::warn!("cannot tell how far the plain files lag: {}", error.kind());
                return (Origin::Unknown, Lag::default());
            }
        };
        // Without a time of birth, an emptied folder cannot be told from a new one.
        let doubtful = last.identity.born.is_none() && self.disk.is_empty();
        if last.identity != self.disk.identity || doubtful {
            return (Origin::Remade, lag);
        }
        self.read_until = last.read_until;
        (Origin::Same, lag)
    }

    /// If what is at `path` is lag and no edit, has it mended and returns true. If it is an edit
    /// to a file that lagged, has it merged.
    fn note_lag(
        &mut self,
        path: &MemPath,
        origin: Origin,
        lag: &Lag,
        since_write: Option<&LagSinceWrite>,
    ) -> bool {
        let wanted = self.ledger.sides(path).wanted;
        if !lag.states.contains_key(path) && (origin == Origin::Same || wanted.is_none()) {
            return false;
        }
        let Ok(found) = self.disk.read(path) else { return false };
        let seen = found.as_ref().map(|found| found.plain);
        let differs = since_write.filter(|_| body(seen) != body(wanted));
        let lag = differs.and_then(|it| self.lag_before_edit(path, it)).unwrap_or(lag);
        let lags = lag.states.contains_key(path);
        if !lags && origin == Origin::Same {
            return false;
        }
        let is_lag = seen.is_none_or(|Plain { body: held, .. }| match held {
            // Also what a power cut leaves of a refill.
            Body::File(content) if content.size == 0 => true,
            _ if lags => Some(held) == body(wanted) || lag.has_held(path, held),
            _ => {
                origin == Origin::Unknown
                    && Some(held) != body(wanted)
                    && self.once_held(path, held)
            }
        });
        if is_lag {
            self.record(path, seen);
        } else if let Some(found) = found.filter(|it| matches!(it.plain.body, Body::File(_))) {
            self.note_base(path, &found, lag);
        }
        is_lag
    }

    /// When in doubt, no: an edit too many can be undone.
    fn once_held(&self, path: &MemPath, body: Body) -> bool {
        self.store.history(path, MAX_VERSIONS).unwrap_or_default().iter().any(|version| {
            let past = self.store.as_of(&self.store.tree(), path, version.change);
            past.is_ok_and(|past| past.get(path).is_some_and(|entry| entry.body == body))
        })
    }

    fn refuse_skipped(&self, strict: bool) -> anyhow::Result<()> {
        if !strict || self.skipped.is_empty() {
            return Ok(());
        }
        let line = |(path, reason): (&std::path::PathBuf, _)| {
            format!("\n  {}: {reason}", self.shown(path))
        };
        let mut list: String = self.skipped.iter().take(MAX_NAMED).map(line).collect();
        if self.skipped.len() > MAX_NAMED {
            list += &format!("\n  and {} more", self.skipped.len() - MAX_NAMED);
        }
        bail!("these cannot be memories, and a mount would hide them; fix or move them:{list}")
    }
}
