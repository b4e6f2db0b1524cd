//! The state of whoever is reading or writing the plain files, and what has gone wrong for them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::away::Away;
use super::disk::{Disk, MAX_SINGLE_SYNCS};
use super::displaced::Displaced;
use super::edit::Removal;
use super::ledger::Ledger;
use super::plain::{Plain, agrees};
use super::run::Run;
use super::watch::Watch;
use crate::store::{Body, MemPath, Store, Time};
use crate::text;

pub struct Worker {
    pub store: Arc<Store>,
    pub disk: Arc<Disk>,
    pub ledger: Arc<Ledger>,
    pub watch: Watch,
    /// The mount lies over the plain files.
    pub covered: bool,
    /// Set while the folder itself is gone.
    pub away: Option<Away>,
    /// Every edit with a ctime before this has been read.
    pub read_until: Time,
    /// What the next checkpoint must sync. It stops growing once that means everything.
    pub unsynced: BTreeSet<MemPath>,
    /// The disk has changed since the last note of what was written.
    pub unnoted: bool,
    pub run: Run,
    pub displaced: VecDeque<Displaced>,
    pub removals: HashMap<MemPath, Removal>,
    /// An edit was committed that the other doors have not been told to show.
    pub imported: bool,
    /// Edits that the store did not take, and why.
    pub unread: BTreeSet<MemPath>,
    pub refusal: Option<String>,
    /// What is in the folder but cannot be a memory, and why.
    pub skipped: BTreeMap<PathBuf, String>,
    /// What could not be written out, and why.
    pub unwritten: BTreeMap<MemPath, String>,
    /// The contents of those. A plain file that holds one may be its last good copy.
    pub needed: HashSet<Body>,
}

impl Worker {
    pub fn new(
        store: Arc<Store>,
        disk: Arc<Disk>,
        ledger: Arc<Ledger>,
        watch: Watch,
        covered: bool,
    ) -> Self {
        Self {
            store,
            disk,
            ledger,
            watch,
            covered,
            away: None,
            unnoted: false,
            run: Run::default(),
            read_until: Time(i64::MIN),
            unsynced: BTreeSet::new(),
            displaced: VecDeque::new(),
            removals: HashMap::new(),
            imported: false,
            unread: BTreeSet::new(),
            refusal: None,
            skipped: BTreeMap::new(),
            unwritten: BTreeMap::new(),
            needed: HashSet::new(),
        }
    }

    /// Notes what the disk now holds at `path`.
    pub fn record(&mut self, path: &MemPath, on_disk: Option<Plain>) {
        self.ledger.record(path, on_disk);
        self.unnoted = true;
        if self.unsynced.len() <= MAX_SINGLE_SYNCS {
            self.unsynced.insert(path.clone());
        }
    }

    pub fn skip(&mut self, relative: impl Into<PathBuf>, reason: impl ToString) {
        self.skipped.insert(relative.into(), reason.to_string());
    }

    /// Whether something is worth trying again later.
    pub fn has_failures(&self) -> bool {
        self.refusal.is_some() || !self.unwritten.is_empty()
    }

    pub fn problem(&self) -> Option<String> {
        let more = |count: usize| match count {
            0 | 1 => String::new(),
            _ => format!(" and {} more", count - 1),
        };
        if let Some(reason) = &self.refusal {
            Some(format!("edits in {} are not saved yet: {reason}", self.disk.dir.display()))
        } else if self.away.is_some() {
            Some(format!("{}; the store has every memory", self.absence()))
        } else if let Some((path, reason)) = self.unwritten.first_key_value() {
            let (path, more) = (self.shown(path.relative().as_ref()), more(self.unwritten.len()));
            Some(format!("cannot write {path}{more}, and will try again: {reason}"))
        } else if let Some((path, reason)) = self.skipped.first_key_value() {
            let (path, more) = (self.shown(path), more(self.skipped.len()));
            Some(format!("skipped {path} ({reason}){more}; fix that, or move it away"))
        } else {
            let (dir, why) = (self.disk.dir.display(), self.watch.fault.as_ref()?);
            Some(format!("cannot watch {dir}, so edits there may wait for the next start: {why}"))
        }
    }

    fn absence(&self) -> String {
        let dir = self.disk.dir.display();
        format!(
            "the folder {dir} was removed or moved, and is refilled once git or `mkdir` makes it"
        )
    }

    /// The changes that the plain files do not have, and why.
    pub fn lack(&self) -> Option<String> {
        let mut behind = self.ledger.snapshot().1;
        behind.retain(|path, known| !agrees(self.ledger.sides(path).wanted, *known));
        let reason = match self.unwritten.first_key_value() {
            _ if behind.is_empty() => return None,
            Some((_, reason)) => reason.clone(),
            None if self.away.is_some() => self.absence(),
            None => "something kept changing them".into(),
        };
        let names = text::some(behind.keys().map(|path| self.shown(path.relative().as_ref())));
        Some(format!(
            "the plain files lack {}, to {names}: {reason}",
            text::count(behind.len(), "change")
        ))
    }

    /// A path in the folder, safe to print on a terminal.
    pub fn shown(&self, relative: &Path) -> String {
        text::safe_line(&self.disk.dir.join(relative).to_string_lossy()).into_owned()
    }
}
