//! The activity log: the newest operations, reads and failures too. It never holds content.
//!
//! It lives in RAM and is saved in chunks a moment later, so that a read costs no write of its
//! own. A crash can lose that moment's reads; its changes are found again in the journal.

mod event;
mod log;

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::typed_journal::{TypedJournal, note_write};
use super::{ChangeNo, Record, Result, Via};
use crate::journal::Key;
use crate::os::alarm::Alarm;
pub use event::Event;
use log::{CHUNKS, Log, Mark, PER_CHUNK};

const NOTE: &str = "activity@";
/// Lets the several steps of an editor's save become one event before anyone follows it.
const SAVE_PAUSE: Duration = Duration::from_millis(50);
const SAVE_DELAY: Duration = Duration::from_secs(1);

pub struct Activity {
    typed_journal: TypedJournal,
    /// Rings when it is time to save.
    pub(super) alarm: Alarm,
    /// Held while saving, so that an older state never overwrites a newer one.
    saving: Mutex<()>,
    log: Mutex<Log>,
    grown: Condvar,
}

fn chunk_name(chunk: u64) -> String {
    format!("activity-{}@", chunk % CHUNKS)
}

impl Activity {
    pub(super) fn committed(&self, record: &Record) {
        // Made before the lock, which every read takes, since a large record takes long.
        let event = Event::of(record);
        if self.log.lock().committed(record, event) {
            self.grown.notify_all();
            self.alarm.set(SAVE_DELAY);
        }
    }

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
        if saving {
            std::thread::sleep(SAVE_PAUSE);
        }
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
            log: Mutex::new(Log::new(events, mark)),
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
