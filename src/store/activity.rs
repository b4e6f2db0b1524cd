//! The activity log: the newest operations, reads and failures too. It never holds content.
//!
//! It lives in RAM and is saved in chunks a moment later, so that a read costs no write of its
//! own. A crash can lose that moment's reads; its changes are found again in the journal.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

use super::codec::note_write;
use super::history::headlines;
use super::record::Erasure;
use super::{Author, ChangeNo, Commit, MemPath, Result, Store, Time, Via};
use crate::journal::Key;

const NOTE: &str = "activity@";
const PER_CHUNK: u64 = 250;
const CHUNKS: u64 = 40;
const MAX_COMMAND_CHARS: usize = 40;
const MAX_PATH_CHARS: usize = 1024;
/// Lets the several steps of an editor's save become one event before anyone follows it.
const SAVE_PAUSE: Duration = Duration::from_millis(50);

/// The order of the fields is part of the store's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub serial: u64,
    pub time: Time,
    pub author: Author,
    pub host: Option<String>,
    pub command: String,
    /// As it was asked for, so perhaps not a valid path.
    pub path: String,
    pub from: Option<String>,
    /// How many more paths it changed.
    pub others: usize,
    pub change: Option<ChangeNo>,
    /// The kind of failure.
    pub error: Option<String>,
    pub conflict: bool,
}

impl Event {
    pub fn new(author: &Author, command: &str, path: &str, error: Option<&str>) -> Self {
        Self {
            serial: 0,
            time: Time::now(),
            author: author.clone(),
            host: None,
            command: command.chars().take(MAX_COMMAND_CHARS).collect(),
            path: path.chars().take(MAX_PATH_CHARS).collect(),
            from: None,
            others: 0,
            change: None,
            error: error.map(str::to_owned),
            conflict: false,
        }
    }

    /// Nothing for a commit that changed no memory.
    fn of(Commit { change, record }: &Commit) -> Option<Self> {
        let steps = record.steps.iter().filter(|step| step.is_version());
        let steps = Vec::from_iter(steps.map(|step| step.clone().without_scratch()));
        let named = headlines(&Vec::from_iter(&steps));
        let (path, from) = match (&record.erases, named.first()) {
            (Some(Erasure::Redact(path)), _) => (path, None),
            (_, first) => first.map(|step| (&step.path, step.from.as_ref()))?,
        };
        let continues = !record.folds.is_empty();
        let command = if continues { "save" } else { &record.command };
        Some(Self {
            time: record.time,
            host: record.host.clone(),
            from: from.filter(|_| !continues).map(MemPath::to_string),
            others: named.len().saturating_sub(1),
            change: Some(*change),
            conflict: !record.conflicts.is_empty(),
            ..Self::new(
                &record.author,
                command,
                &record.conflicts.first().unwrap_or(path).to_string(),
                None,
            )
        })
    }

    /// Such as `/memories/a.md to /memories/b.md`, with the cause of a failure.
    pub fn summary(&self) -> String {
        let from = self.from.as_ref().map(|from| format!("{from} to ")).unwrap_or_default();
        let mut text = format!("{from}{}", self.path);
        if self.others > 0 {
            text += &format!(" and {} more", self.others);
        }
        match (&self.error, self.conflict) {
            (Some(kind), _) => format!("{text} ({kind})"),
            (None, true) => format!("{text} (won a conflict)"),
            (None, false) => text,
        }
    }
}

#[derive(Default)]
pub(super) struct Activity {
    /// Held while saving, so that an older state never overwrites a newer one.
    saving: Mutex<()>,
    log: Mutex<Log>,
    grown: Condvar,
}

#[derive(Default)]
struct Log {
    events: VecDeque<Event>,
    mark: Mark,
    unsaved: BTreeSet<u64>,
}

/// How far the log has got. Clearing it leaves this.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Mark {
    serial: u64,
    change: ChangeNo,
}

impl Log {
    fn push(&mut self, mut event: Event) {
        self.mark.serial += 1;
        event.serial = self.mark.serial;
        let chunk = event.serial / PER_CHUNK;
        while self.events.pop_front_if(|old| old.serial / PER_CHUNK + CHUNKS <= chunk).is_some() {}
        self.unsaved.insert(chunk);
        self.events.push_back(event);
    }

    /// Takes out the event of an earlier part of the same save.
    fn take(&mut self, change: ChangeNo) -> Option<Event> {
        let recent = self.events.iter().rev().take(PER_CHUNK as usize);
        let back = recent.into_iter().position(|event| event.change == Some(change))?;
        let event = self.events.remove(self.events.len() - 1 - back)?;
        self.unsaved.insert(event.serial / PER_CHUNK);
        Some(event)
    }
}

impl Activity {
    pub fn committed(&self, commit: &Commit) {
        let mut log = self.log.lock();
        if commit.change <= log.mark.change {
            return;
        }
        log.mark.change = commit.change;
        let earlier = Vec::from_iter(commit.record.folds.iter().filter_map(|it| log.take(*it)));
        let conflict = earlier.iter().any(|event| event.conflict);
        if let Some(mut event) = Event::of(commit).or(earlier.into_iter().next()) {
            (event.change, event.conflict) = (Some(commit.change), event.conflict || conflict);
            log.push(event);
            self.grown.notify_all();
        }
    }
}

fn chunk_name(chunk: u64) -> String {
    format!("activity-{}@", chunk % CHUNKS)
}

impl Store {
    /// Logs an operation that made no commit.
    pub fn log(&self, event: Event) {
        self.activity.log.lock().push(event);
        self.activity.grown.notify_all();
        self.tidy_soon();
    }

    /// The events after `serial`, oldest first, and the serial to go on from.
    pub fn events_after(&self, serial: u64) -> (Vec<Event>, u64) {
        let log = self.activity.log.lock();
        let first = log.events.partition_point(|event| event.serial <= serial);
        (log.events.range(first..).cloned().collect(), log.mark.serial)
    }

    /// Sleeps until something has happened after `serial`.
    pub fn wait_for_events(&self, serial: u64) {
        let mut log = self.activity.log.lock();
        self.activity.grown.wait_while(&mut log, |log| log.mark.serial <= serial);
        let saving = log.events.back().is_some_and(|event| event.author.via == Via::Mount);
        drop(log);
        std::thread::sleep(if saving { SAVE_PAUSE } else { Duration::ZERO });
    }

    pub fn clear_log(&self) -> Result<()> {
        let mut log = self.activity.log.lock();
        let chunks = Vec::from_iter(log.events.drain(..).map(|event| event.serial / PER_CHUNK));
        log.unsaved.extend(chunks);
        drop(log);
        self.save_activity()?;
        self.sync()
    }

    /// Loads the log, and adds the changes up to the tree's that it missed.
    pub(super) fn load_activity(&self) -> Result<()> {
        let mark = self.note::<Mark>(NOTE)?;
        let head = self.tree().head();
        let mark = mark.unwrap_or(Mark { serial: 0, change: head });
        let mut events = Vec::new();
        for chunk in 0..CHUNKS {
            events.extend(self.note::<Vec<Event>>(&chunk_name(chunk))?.unwrap_or_default());
        }
        events.sort_by_key(|event| event.serial);
        *self.activity.log.lock() = Log { events: events.into(), mark, unsaved: BTreeSet::new() };
        let first = mark.change.0.max(head.0.saturating_sub(PER_CHUNK * CHUNKS)) + 1;
        // One that was pruned or is damaged must not keep the store from opening.
        let missed = (first..=head.0).filter_map(|change| self.commit_at(ChangeNo(change)).ok());
        missed.for_each(|commit| self.activity.committed(&commit));
        Ok(())
    }

    pub(super) fn save_activity(&self) -> Result<()> {
        let _saving = self.activity.saving.lock();
        let mut log = self.activity.log.lock();
        let unsaved = std::mem::take(&mut log.unsaved);
        if unsaved.is_empty() {
            return Ok(());
        }
        let mut writes = vec![note_write(NOTE, &log.mark)?];
        let kept = |chunk: &&u64| **chunk + CHUNKS > log.mark.serial / PER_CHUNK;
        for chunk in unsaved.iter().filter(kept) {
            let start = |chunk| log.events.partition_point(|it| it.serial / PER_CHUNK < chunk);
            let events = Vec::from_iter(log.events.range(start(*chunk)..start(chunk + 1)));
            let name = chunk_name(*chunk);
            writes.push(if events.is_empty() {
                (Key::Note(name), None)
            } else {
                note_write(&name, &events)?
            });
        }
        drop(log);
        Ok(self
            .journal
            .write(writes)
            .inspect_err(|_| self.activity.log.lock().unsaved.extend(unsaved))?)
    }
}
