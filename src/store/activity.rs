//! The activity log: the newest operations, reads and failures too. It never holds content.
//!
//! It lives in RAM and is saved in chunks a moment later, so that a read costs no write of its
//! own. A crash can lose that moment's reads; its changes are found again in the journal.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

use super::history::{CONFLICT_REMARK, headlines};
use super::record::Erasure;
use super::typed_journal::{TypedJournal, note_write};
use super::{Author, ChangeNo, MemPath, Record, Result, Step, Time, Via};
use crate::journal::Key;
use crate::os::alarm::Alarm;

const NOTE: &str = "activity@";
const PER_CHUNK: u64 = 250;
const CHUNKS: u64 = 40;
const MAX_COMMAND_CHARS: usize = 40;
const MAX_PATH_CHARS: usize = 1024;
/// How many deletes of many paths are followed at a time.
const OPEN_DELETES: usize = 16;
/// Lets the several steps of an editor's save become one event before anyone follows it.
const SAVE_PAUSE: Duration = Duration::from_millis(50);
const SAVE_DELAY: Duration = Duration::from_secs(1);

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

    /// Nothing for a record that changed no memory.
    fn of(record: &Record) -> Option<Self> {
        let saves = record.ends_save();
        let is_left = |step: &Step| saves && step.after.is_none() && step.path.looks_temporary();
        let steps = record.steps.iter().filter(|step| step.is_version() && !is_left(step));
        let steps = Vec::from_iter(steps.map(|step| step.clone().without_scratch()));
        let named = headlines(&Vec::from_iter(&steps));
        let (path, from) = match (&record.erases, named.first()) {
            (Some(Erasure::Redact(path)), _) => (path, None),
            (_, Some(step)) => (&step.path, step.from.as_ref()),
            (_, None) if record.steps.is_empty() => (&record.reviews.first()?.path, None),
            (_, None) => return None,
        };
        let count = if record.steps.is_empty() { record.reviews.len() } else { named.len() };
        let command = if saves { "save" } else { &record.command };
        Some(Self {
            time: record.time,
            host: record.host.clone(),
            from: from.filter(|_| !saves).map(MemPath::to_string),
            others: count.saturating_sub(1),
            change: Some(record.change),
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
            (None, true) => text + CONFLICT_REMARK,
            (None, false) => text,
        }
    }
}

pub struct Activity {
    typed_journal: TypedJournal,
    /// Rings when it is time to save.
    pub(super) alarm: Alarm,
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
    /// No event is of a later change. Scratch files make none.
    newest: ChangeNo,
    /// The paths that the newest events of folded deletes stand for.
    deleted: BTreeMap<ChangeNo, BTreeSet<MemPath>>,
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
        self.newest = event.change.unwrap_or(self.newest);
        let chunk = event.serial / PER_CHUNK;
        while self.events.pop_front_if(|old| old.serial / PER_CHUNK + CHUNKS <= chunk).is_some() {}
        self.unsaved.insert(chunk);
        self.events.push_back(event);
    }

    /// Takes out the events of the earlier parts of the same action, oldest first.
    fn take(&mut self, folds: &[ChangeNo]) -> Vec<Event> {
        let folds = BTreeSet::from_iter(folds);
        let Some(first) = folds.first().filter(|first| ***first <= self.newest) else {
            return Vec::new();
        };
        let reaches_first = |event: &Event| event.change.is_some_and(|change| change <= **first);
        let newer = self.events.split_off(self.events.iter().rposition(reaches_first).unwrap_or(0));
        let is_part = |event: &Event| event.change.is_some_and(|change| folds.contains(&change));
        let (parts, others): (Vec<_>, Vec<_>) = newer.into_iter().partition(is_part);
        self.events.extend(others);
        self.unsaved.extend(parts.iter().map(|event| event.serial / PER_CHUNK));
        parts
    }

    /// Has `event` name all that `record` and its `earlier` parts deleted, a folder as one path.
    fn sum_deletes(&mut self, event: &mut Event, earlier: &[Event], record: &Record) {
        let mut paths = BTreeSet::new();
        for part in earlier {
            let own = || MemPath::from_relative(MemPath::strip_root(&part.path)?).ok();
            match part.change.and_then(|change| self.deleted.remove(&change)) {
                Some(more) if paths.is_empty() => paths = more,
                Some(more) => paths.extend(more),
                None => paths.extend(own()),
            }
        }
        for Step { path, .. } in record.steps.iter().filter(|step| step.is_version()) {
            paths.extract_if(path.inside(), |_| true).for_each(drop);
            paths.insert(path.clone());
        }
        if let Some(first) = paths.first() {
            (event.path, event.others) = (first.to_string(), paths.len() - 1);
        }
        self.deleted.insert(record.change, paths);
        if self.deleted.len() > OPEN_DELETES {
            self.deleted.pop_first();
        }
    }
}

impl Activity {
    pub(super) fn committed(&self, record: &Record) {
        // Before the lock, which every read takes: a large record takes long.
        let event = Event::of(record);
        let mut log = self.log.lock();
        if record.change <= log.mark.change {
            return;
        }
        log.mark.change = record.change;
        let earlier = log.take(&record.folds);
        let conflict = earlier.iter().any(|event| event.conflict);
        if let Some(mut event) = event.or_else(|| earlier.first().cloned()) {
            (event.change, event.conflict) = (Some(record.change), event.conflict || conflict);
            if record.is_delete() && !earlier.is_empty() {
                log.sum_deletes(&mut event, &earlier, record);
            }
            log.push(event);
            self.grown.notify_all();
            self.alarm.set(SAVE_DELAY);
        }
    }
}

fn chunk_name(chunk: u64) -> String {
    format!("activity-{}@", chunk % CHUNKS)
}

impl Activity {
    /// Logs an operation that made no record.
    pub fn log(&self, event: Event) {
        self.log.lock().push(event);
        self.grown.notify_all();
        self.alarm.set(SAVE_DELAY);
    }

    /// The events after `serial`, oldest first, and the serial to go on from.
    pub fn events_after(&self, serial: u64) -> (Vec<Event>, u64) {
        let log = self.log.lock();
        let first = log.events.partition_point(|event| event.serial <= serial);
        (log.events.range(first..).cloned().collect(), log.mark.serial)
    }

    /// Sleeps until something has happened after `serial`.
    pub fn wait_for_events(&self, serial: u64) {
        let mut log = self.log.lock();
        self.grown.wait_while(&mut log, |log| log.mark.serial <= serial);
        let saving = log.events.back().is_some_and(|event| event.author.via == Via::Mount);
        drop(log);
        std::thread::sleep(if saving { SAVE_PAUSE } else { Duration::ZERO });
    }

    pub fn clear(&self) -> Result<()> {
        let mut log = self.log.lock();
        let chunks = Vec::from_iter(log.events.drain(..).map(|event| event.serial / PER_CHUNK));
        log.unsaved.extend(chunks);
        drop(log);
        self.save()
    }

    /// Lets `mask` change each text in the log.
    pub(super) fn mask(&self, mask: impl Fn(&mut String)) -> Result<()> {
        let mut log = self.log.lock();
        let Log { events, unsaved, .. } = &mut *log;
        for Event { serial, author, command, path, from, .. } in events {
            from.iter_mut().chain([&mut author.actor, command, path]).for_each(&mask);
            unsaved.insert(*serial / PER_CHUNK);
        }
        drop(log);
        self.save()
    }

    /// Loads the log, and adds the changes up to `head` that it missed.
    pub(super) fn load(typed_journal: &TypedJournal, head: ChangeNo) -> Result<Self> {
        let mark = typed_journal.note(NOTE)?.unwrap_or(Mark { serial: 0, change: head });
        let mut events = Vec::new();
        for chunk in 0..CHUNKS {
            events
                .extend(typed_journal.note::<Vec<Event>>(&chunk_name(chunk))?.unwrap_or_default());
        }
        events.sort_by_key(|event| event.serial);
        let activity = Self {
            typed_journal: typed_journal.clone(),
            alarm: Alarm::default(),
            saving: Mutex::default(),
            log: Mutex::new(Log {
                events: events.into(),
                mark,
                newest: mark.change,
                ..Log::default()
            }),
            grown: Condvar::new(),
        };
        let first = mark.change.0.max(head.0.saturating_sub(PER_CHUNK * CHUNKS)) + 1;
        // One that was pruned or is damaged must not keep the store from opening.
        let missed =
            (first..=head.0).filter_map(|change| typed_journal.record(ChangeNo(change)).ok());
        missed.for_each(|record| activity.committed(&record));
        Ok(activity)
    }

    pub(super) fn save(&self) -> Result<()> {
        let _saving = self.saving.lock();
        let mut log = self.log.lock();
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
        self.typed_journal.write(writes).inspect_err(|_| self.log.lock().unsaved.extend(unsaved))
    }
}
