//! Writing the tree out to the plain files. Each is read first, and an edit found there is
//! imported before anything replaces it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use anyhow::{bail, ensure};
use rustix::fs::{AtFlags, unlinkat};

use super::baseline::{Baseline, Sides};
use super::disk::{open_in, read_at};
use super::displaced::Displaced;
use super::import::Importer;
use super::plain::{Plain, agrees, body};
use super::replace::{Temporary, set_attributes};
use crate::store::{Body, Bytes, MemPath, Store};

const ATTEMPTS: usize = 4;

pub struct Exporter {
    store: Arc<Store>,
    baseline: Arc<Baseline>,
    /// What could not be written out, and why.
    unwritten: BTreeMap<MemPath, String>,
    /// The contents of those. A plain file that holds one may be its last good copy.
    needed: HashSet<Body>,
    /// What has no plain file, since the disk takes its name for another.
    clashes: BTreeMap<MemPath, Clash>,
}

/// It is no failure: the store has both, and no retry would help.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("{blocked} and {on_disk}")]
pub struct Clash {
    /// A folder's clash is also that of all in it.
    blocked: MemPath,
    on_disk: MemPath,
}

/// Removals come last, so that the old name of a renamed file outlasts a failure.
pub fn in_writing_order(due: BTreeSet<MemPath>, baseline: &Baseline) -> Vec<MemPath> {
    let (mut puts, removals): (Vec<_>, Vec<_>) =
        due.into_iter().partition(|path| baseline.sides(path).wanted.is_some());
    puts.extend(removals.into_iter().rev());
    puts
}

impl Exporter {
    pub fn new(store: Arc<Store>, baseline: Arc<Baseline>) -> Self {
        Self {
            store,
            baseline,
            unwritten: BTreeMap::new(),
            needed: HashSet::new(),
            clashes: BTreeMap::new(),
        }
    }

    pub fn unwritten(&self) -> &BTreeMap<MemPath, String> {
        &self.unwritten
    }

    pub fn clashes(&self) -> &BTreeMap<MemPath, Clash> {
        &self.clashes
    }

    /// Makes those due whose name has come free, and says whether there are any.
    pub fn retry_unblocked(&mut self) -> bool {
        let is_free =
            |_: &MemPath, clash: &mut Clash| self.baseline.sides(&clash.on_disk).known.is_none();
        let unblocked = Vec::from_iter(self.clashes.extract_if(.., is_free));
        for (path, _) in &unblocked {
            self.baseline.enter(path, self.baseline.sides(path).known);
        }
        !unblocked.is_empty()
    }

    /// Forgets the failures, and makes all that is behind due again.
    pub fn start_over(&mut self) {
        self.needed.clear();
        self.unwritten.clear();
        self.baseline.retry();
    }

    /// A failure is noted, and tried again at a checkpoint.
    pub fn write(&mut self, path: MemPath, importer: &mut Importer) {
        self.clashes.remove(&path);
        match self.export(&path, importer).map_err(anyhow::Error::downcast::<Clash>) {
            Ok(()) => _ = self.unwritten.remove(&path),
            Err(Ok(clash)) => {
                self.unwritten.remove(&path);
                self.clashes.insert(path, clash);
            }
            Err(Err(error)) => {
                if self.unwritten.is_empty() {
                    log::warn!("a plain file was not written; `memmount status` says why");
                }
                let wanted = body(self.baseline.sides(&path).wanted);
                self.needed.extend(wanted.filter(|body| matches!(body, Body::File(_))));
                self.unwritten.insert(path, error.to_string());
            }
        }
    }

    fn export(&self, path: &MemPath, importer: &mut Importer) -> anyhow::Result<()> {
        for _ in 0..ATTEMPTS {
            let Some(changed) = self.try_export(path, importer)? else { return Ok(()) };
            importer.import(&BTreeSet::from([changed]))?;
            ensure!(!importer.unfinished.has(path), "a program is still saving it");
        }
        bail!("something else is in its way, or keeps changing it")
    }

    /// Returns the path at which the disk was not as the baseline says, if that stopped it.
    fn try_export(
        &self,
        path: &MemPath,
        importer: &mut Importer,
    ) -> anyhow::Result<Option<MemPath>> {
        let Sides { known, wanted } = self.baseline.sides(path);
        if agrees(wanted, known) {
            self.baseline.enter(path, known);
            return Ok(None);
        }
        let above = path.parent().unwrap_or_default();
        if wanted.is_some() && !is_folder(self.baseline.sides(&above).known) {
            self.export(&above, importer)?;
        }
        if is_folder(known) && !is_folder(wanted) {
            let inside = self.baseline.behind_below(path);
            inside.iter().rev().try_for_each(|path| self.export(path, importer))?;
        }

        let Some(parent) = importer.disk().parent(path)? else { return Ok(Some(above)) };
        let content_of = |bytes: &[u8]| {
            self.store.contents.content_of(bytes, body(wanted).and_then(Body::content))
        };
        let seen = read_at(&parent, path.name(), content_of)?.map(|found| found.plain);
        if known.is_none()
            && seen.is_some()
            && let Some(other) = importer.disk().other_spelling(&parent, path)
        {
            return match self.baseline.sides(&other) {
                // A person has just made it.
                Sides { known: None, .. } => Ok(Some(other)),
                // It was renamed to this.
                Sides { wanted: None, .. } => {
                    self.export(&other, importer)?;
                    // The kernel may still have this name in its cache, until a call on it fails.
                    _ = unlinkat(&parent, path.name(), AtFlags::REMOVEDIR);
                    Ok(Some(path.clone()))
                }
                _ => Err(Clash { blocked: path.clone(), on_disk: other }.into()),
            };
        }
        if !agrees(known, seen.map(|seen| importer.disk().abilities.as_meant(seen, known))) {
            return Ok(Some(path.clone()));
        }
        let bytes = match wanted.filter(|_| body(wanted) != body(seen)).map(|plain| plain.body) {
            Some(Body::File(content) | Body::Link(content)) => self.store.contents.read(content)?,
            Some(Body::Folder) | None => Bytes::default(),
        };
        ensure!(
            body(wanted) == body(seen) || !body(seen).is_some_and(|b| self.needed.contains(&b)),
            "it is kept until its text has been written under its new name"
        );
        match replace(importer, &parent, path, seen, wanted, &bytes) {
            Ok(()) => importer.baseline_writer.enter(path, wanted),
            Err(error) if is_race(&error) => return Ok(Some(path.clone())),
            Err(error) => return Err(error.into()),
        }
        Ok(None)
    }
}

fn replace(
    importer: &mut Importer,
    parent: &OwnedFd,
    path: &MemPath,
    mut old: Option<Plain>,
    new: Option<Plain>,
    bytes: &[u8],
) -> io::Result<()> {
    let (name, disk) = (path.name(), importer.disk().clone());
    if let Some(new) = new.filter(|_| body(new) == body(old)) {
        return set_attributes(&open_in(parent, name)?, new, disk.abilities);
    }
    let temporary = Temporary::new(parent);
    if let Some(new) = new {
        temporary.create(new, bytes, disk.abilities)?;
        if new.is_folder() {
            importer.scanner.watch.add(&disk, open_in(parent, &temporary.name)?, path);
        }
    }
    if is_folder(old) {
        // This fails unless it is empty, so nothing unread goes with it.
        unlinkat(parent, name, AtFlags::REMOVEDIR)?;
        importer.baseline_writer.enter(path, None);
        old = None;
    }
    let Some(old) = old else { return if new.is_some() { temporary.give(name) } else { Ok(()) } };
    let file = if new.is_some() { temporary.swap(name) } else { temporary.take(name) }?;
    // A symlink does not open, and holds nothing that could be written late.
    let Some(file) = file else { return Ok(()) };
    if file.metadata()?.is_dir() {
        // A person put this folder there since we looked, so it goes back.
        match new {
            Some(_) => drop(temporary.swap(name)?),
            None => temporary.give(name)?,
        }
        return Err(ErrorKind::AlreadyExists.into());
    }
    importer.keep_displaced(Displaced { path: path.clone(), file, plain: old });
    Ok(())
}

fn is_folder(plain: Option<Plain>) -> bool {
    body(plain) == Some(Body::Folder)
}

fn is_race(error: &io::Error) -> bool {
    use ErrorKind::{AlreadyExists, DirectoryNotEmpty, NotADirectory, NotFound};
    matches!(error.kind(), AlreadyExists | DirectoryNotEmpty | NotADirectory | NotFound)
}
