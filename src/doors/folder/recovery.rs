//! Working out what happened to the folder while no daemon was watching: which of its differences
//! from the tree are lag, and which a person has made.

use std::collections::BTreeSet;

use anyhow::bail;

use super::away::Presence;
use super::baseline::Baseline;
use super::checkpoint::Checkpoint;
use super::import::Importer;
use super::lag::{Lag, LagSinceWrite};
use super::plain::{DiskEntry, Plain, body};
use crate::store::{Body, History, MemPath, Store, line_distance};

const MAX_NAMED: usize = 20;
/// How far back an old symlink or folder is recognised as one.
const MAX_VERSIONS: usize = 100;

/// How the folder relates to the one of the last checkpoint.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Provenance {
    Same,
    /// Made anew at the same path, by hand or by a checkout. What it lacks was not deleted.
    Remade,
    /// Nothing is known about it, and it may be an old copy.
    Unknown,
}

pub struct Recovery<'a> {
    pub store: &'a Store,
    pub baseline: &'a Baseline,
    pub importer: &'a mut Importer,
}

impl Recovery<'_> {
    pub fn run(mut self, last: Option<Checkpoint>, presence: &mut Presence) -> anyhow::Result<()> {
        let disk = self.importer.disk().clone();
        let adopting = !last.as_ref().is_some_and(|last| last.is_for(&disk.dir));
        let (provenance, lag) = self.load_lag(last.as_ref());
        if !presence.is_under_mount() {
            self.importer.scanner.watch_above();
        }
        if disk.stat(&MemPath::root()).is_none() {
            presence.set_away();
            for (path, states) in &lag.states {
                self.baseline.enter(path, states.first().copied().flatten());
            }
            return Ok(());
        }
        let since_write = last.filter(|_| provenance == Provenance::Same && !lag.states.is_empty());
        let since_write = since_write.and_then(|last| last.lag_since_write(self.store));
        let mut candidates = self.importer.scanner.scan(&BTreeSet::from([MemPath::root()]));
        // A skipped file stops the start only if a mount would hide it, or the folder is new to us.
        let strict = presence.is_under_mount() || adopting;
        self.refuse_skipped(strict)?;

        // Even a file that looks right may not have reached the disk yet.
        candidates.extend(lag.states.keys().cloned());
        let history =
            (provenance == Provenance::Unknown).then(|| self.store.history().ok()).flatten();
        candidates.retain(|path| {
            !self.note_lag(path, provenance, &lag, since_write.as_ref(), history.as_ref())
        });
        if let Err(error) = self.importer.import_paths(&candidates) {
            if adopting {
                bail!("cannot adopt the files in {}: {error}", disk.dir.display());
            }
            self.importer.defer(candidates, error);
        }
        self.refuse_skipped(strict)
    }

    fn load_lag(&mut self, last: Option<&Checkpoint>) -> (Provenance, Lag) {
        let last = last.filter(|last| last.is_for(&self.importer.disk().dir));
        let Some(last) = last else { return (Provenance::Unknown, Lag::default()) };
        let lag = match last.lag(self.store) {
            Ok(lag) => lag,
            Err(error) => {
                log::warn!("cannot tell how far the plain files lag: {}", error.kind());
                return (Provenance::Unknown, Lag::default());
            }
        };
        // Without a time of birth, an emptied folder cannot be told from a new one.
        let doubtful = last.identity.born.is_none() && self.importer.disk().is_empty();
        if last.identity != self.importer.disk().identity || doubtful {
            return (Provenance::Remade, lag);
        }
        self.importer.scanner.read_until = last.read_until;
        (Provenance::Same, lag)
    }

    /// If what is at `path` is lag and no edit, has it mended and returns true. If it is an edit
    /// to a file that lagged, has it merged. `history` is given if the folder may be an old copy.
    fn note_lag(
        &mut self,
        path: &MemPath,
        provenance: Provenance,
        lag: &Lag,
        since_write: Option<&LagSinceWrite>,
        history: Option<&History<'_>>,
    ) -> bool {
        let wanted = self.baseline.sides(path).wanted;
        if !lag.states.contains_key(path) && (provenance == Provenance::Same || wanted.is_none()) {
            return false;
        }
        let Ok(found) = self.importer.disk().read(path) else { return false };
        let seen = found.as_ref().map(|found| found.plain);
        let differs = since_write.filter(|_| body(seen) != body(wanted));
        let lag = differs.and_then(|it| self.lag_before_edit(path, it)).unwrap_or(lag);
        let lags = lag.states.contains_key(path);
        if !lags && provenance == Provenance::Same {
            return false;
        }
        let is_lag = seen.is_none_or(|Plain { body: held, .. }| match held {
            // A power cut can leave a file that we had just written empty.
            Body::File(content) if content.size == 0 => true,
            _ if lags => Some(held) == body(wanted) || lag.has_held(path, held),
            _ => {
                Some(held) != body(wanted)
                    && history.is_some_and(|it| self.once_held(it, path, held))
            }
        });
        if is_lag {
            self.importer.baseline_writer.enter(path, seen);
        } else if let Some(found) = found.filter(|it| matches!(it.plain.body, Body::File(_))) {
            self.note_base(path, &found, lag);
        }
        is_lag
    }

    /// Whether `path` has ever had this body. If the history cannot be read, no: the file then
    /// counts as an edit, which can be undone.
    fn once_held(&self, history: &History<'_>, path: &MemPath, body: Body) -> bool {
        if let Body::File(content) = body {
            return history.has_version(path, content).unwrap_or(false);
        }
        history.changes(path, MAX_VERSIONS).unwrap_or_default().iter().any(|version| {
            let entry = self.store.entry_as_of(path, version.change);
            entry.is_ok_and(|entry| entry.is_some_and(|entry| entry.body == body))
        })
    }

    fn refuse_skipped(&self, strict: bool) -> anyhow::Result<()> {
        let skipped = self.importer.scanner.skipped();
        if !strict || skipped.is_empty() {
            return Ok(());
        }
        let line = |(path, reason): (&std::path::PathBuf, _)| {
            format!("\n  {}: {reason}", self.importer.disk().shown(path))
        };
        let mut list: String = skipped.iter().take(MAX_NAMED).map(line).collect();
        if skipped.len() > MAX_NAMED {
            list += &format!("\n  and {} more", skipped.len() - MAX_NAMED);
        }
        bail!("these cannot be memories, and a mount would hide them; fix or move them:{list}")
    }

    /// The lag that holds for `path` if someone has changed it, or removed it, since our last write.
    /// What a power cut leaves is older than that.
    fn lag_before_edit<'a>(
        &self,
        path: &MemPath,
        since_write: &'a LagSinceWrite,
    ) -> Option<&'a Lag> {
        (self.importer.disk().last_touched(path)? > since_write.time).then_some(&since_write.lag)
    }

    /// Notes the version that the person who made `found` started from, so that it is merged.
    fn note_base(&mut self, path: &MemPath, found: &DiskEntry, lag: &Lag) {
        let Some(states) = lag.states.get(path) else { return };
        let distance = |state: Option<Plain>| match body(state) {
            Some(Body::File(content)) => {
                Some(line_distance(&self.store.contents.read_uncached(content).ok()?, &found.bytes))
            }
            // A text without a line end is one value, and not lines to add to another's.
            None if found.bytes.contains(&b'\n') => Some(line_distance(b"", &found.bytes)),
            _ => None,
        };
        // Of equals the oldest, since that drops the fewest of the agent's lines.
        let states = states.iter().copied().chain([self.baseline.sides(path).wanted]);
        let rated = states.filter_map(|state| Some((distance(state)?, state)));
        if let Some((_, base)) = rated.min_by_key(|(distance, _)| *distance) {
            self.importer.baseline_writer.enter(path, base);
        }
    }
}
