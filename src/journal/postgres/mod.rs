//! The journal on PostgreSQL, which orders and keeps the changes of several hosts.
//!
//! A change goes to the server, and then into a local SQLite cache that holds the whole store.
//! Every read comes from that cache. What is written outside a change stays in it, except for the
//! key slots.

mod address;
mod append;
mod certificate;
mod connection;
mod cursor;
mod fault;
mod peers;
mod pooler;
mod pull;
mod setup;
mod tls;
mod url;
mod verifier;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{
    BlobId, ChangeNo, Error, Journal, KEYS, Key, Peers, Result, Sqlite, Verify, Write, WriteSource,
};
pub use address::Address;
use address::TIMEOUT;
use connection::{Connection, Params, params};
use cursor::Cursor;
use fault::unsure;
use peers::{Listener, News};
pub use setup::{Database, probe};

pub const URL_VARIABLE: &str = "MEMMOUNT_POSTGRES_URL";

/// Locks are taken in the order of these fields.
pub struct Postgres {
    address: Address,
    id: i64,
    /// How long to go without asking the server for news.
    poll: Duration,
    listener: Mutex<Listener>,
    writer: Mutex<Writer>,
    /// While this is set, changes fail without asking the server. Only a pull clears it, so that
    /// no change is made on an outdated cache.
    fault: Mutex<Option<Error>>,
    news: Mutex<News>,
    cache: Sqlite,
    /// The cache holds something that the server does not, and that is not synced.
    unsynced: AtomicBool,
    /// The server has answered this host since the listener last looked, so it is awake.
    has_answered: AtomicBool,
    /// The listener has reached the server in spite of the fault, so a pull may end that.
    has_reconnected: AtomicBool,
    closed: AtomicBool,
}

struct Writer {
    connection: Option<Connection>,
    /// The connection is in a transaction that has locked the store's row.
    has_turn: bool,
    /// How many turns in a row ran out. Each doubles the next, so that a slow change gets through.
    lost_turns: u32,
    cursor: Cursor,
}

impl Postgres {
    /// The name of the store that `journal` is a cache of, if it is one.
    pub fn store_of(journal: &Sqlite) -> Result<Option<String>> {
        Ok(Cursor::load(journal)?.map(|cursor| cursor.name))
    }

    /// Brings `cache` up to date. If the server is away or has diverged, it opens for reading.
    pub fn open(address: Address, cache: Sqlite, poll: Duration) -> Result<Self> {
        let cursor = Cursor::load(&cache)?.ok_or(Error::missing(&Key::note(cursor::NOTE)))?;
        let journal = Self {
            address,
            id: cursor.id,
            poll,
            listener: Mutex::default(),
            writer: Mutex::new(Writer { connection: None, has_turn: false, lost_turns: 0, cursor }),
            fault: Mutex::default(),
            news: Mutex::default(),
            cache,
            unsynced: AtomicBool::new(false),
            has_answered: AtomicBool::new(false),
            has_reconnected: AtomicBool::new(false),
            closed: AtomicBool::new(false),
        };
        let format = journal
            .attempt(&mut journal.writer.lock(), |connection, _| setup::require_tables(connection));
        match format.and_then(|()| journal.pull()) {
            Err(error @ (Error::Away { .. } | Error::ReadOnly(_))) => {
                journal.set_fault(Some(error))
            }
            pulled => pulled?,
        }
        Ok(journal)
    }

    fn set_fault(&self, fault: Option<Error>) {
        match (std::mem::replace(&mut *self.fault.lock(), fault.clone()), fault) {
            (None, Some(fault)) => log::warn!("{fault}"),
            (Some(_), None) => log::info!("PostgreSQL takes changes again"),
            _ => {}
        }
    }

    /// Runs `work`. A failure drops the connection, and with it the turn.
    fn attempt<T>(
        &self,
        writer: &mut Writer,
        work: impl FnOnce(&Connection, &mut Cursor) -> Result<T>,
    ) -> Result<T> {
        let connection =
            writer.connection.take().map_or_else(|| Connection::open(&self.address), Ok)?;
        let outcome = work(&connection, &mut writer.cursor);
        if outcome.is_ok() {
            writer.connection = Some(connection);
            self.has_answered.store(true, Relaxed);
        } else {
            writer.has_turn = false;
        }
        outcome
    }

    /// Runs `work`, and once more on a new connection if it finds the old one cut.
    fn with_retry<T>(
        &self,
        writer: &mut Writer,
        mut work: impl FnMut(&Connection, &mut Cursor) -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let outcome = match self.attempt(writer, &mut work) {
            Err(Error::Away { .. }) if start.elapsed() < TIMEOUT => self.attempt(writer, work),
            outcome => outcome,
        };
        if let Err(error @ (Error::Away { .. } | Error::ReadOnly(_))) = &outcome {
            self.set_fault(Some(error.clone()));
        }
        outcome
    }

    /// Runs a statement that returns a row unless another host got in first, and ends the turn.
    fn update(
        &self,
        writer: &mut Writer,
        query: (&'static str, Params),
        bytes: usize,
    ) -> Result<()> {
        self.check()?;
        let mut in_turn = std::mem::take(&mut writer.has_turn);
        let row = self.with_retry(writer, |connection, _| {
            let in_turn = std::mem::take(&mut in_turn);
            let row = connection.row(query.clone(), bytes)?;
            if in_turn {
                connection.run("COMMIT")?;
            }
            Ok(row)
        })?;
        row.map(drop).ok_or(Error::Stale)
    }

    fn check(&self) -> Result<()> {
        self.check_in_place()?;
        self.fault().map_or(Ok(()), Err)
    }
}

impl Journal for Postgres {
    fn append(&self, records: &[(ChangeNo, Vec<u8>)], writes: WriteSource<'_>) -> Result<()> {
        self.check()?;
        let writer = &mut *self.writer.lock();
        let (Some((first, _)), Some((last, record))) = (records.first(), records.last()) else {
            return Err(Error::Refused("there is no change to append".into()));
        };
        if first.0.cast_signed() != writer.cursor.position.head + 1 {
            return Err(Error::Stale);
        }
        let (in_turn, mut in_doubt) = (std::mem::take(&mut writer.has_turn), false);
        let committed = self.with_retry(writer, |connection, cursor| {
            let sent = append::send(connection, cursor, (records, writes), in_turn && !in_doubt);
            if in_doubt {
                // The first attempt may have committed. The second has waited for its lock, and
                // applies only if it did not.
                return Ok(sent? || append::is_committed(connection, cursor, *last, record)?);
            }
            in_doubt = matches!(sent, Err(Error::Away { .. }));
            sent
        });
        if !committed.map_err(|error| if in_doubt { unsure(error) } else { error })? {
            writer.lost_turns += u32::from(in_turn);
            return Err(Error::Stale);
        }
        let position = writer.cursor.position.after(*last, record);
        let next = Cursor { position, ..writer.cursor.clone() };
        let cached =
            self.cache.append(records, &|put| writes(put).and_then(|()| put(next.as_write())));
        self.news.lock().last_append = Some(Instant::now());
        cached.map_err(unsure)?;
        (writer.cursor, writer.lost_turns) = (next, 0);
        Ok(())
    }

    fn write(&self, writes: Vec<Write>) -> Result<()> {
        self.cache.write(writes)?;
        self.unsynced.store(true, Relaxed);
        Ok(())
    }

    fn replace_keys(&self, old: Option<Vec<u8>>, new: Vec<u8>) -> Result<()> {
        // Locked until the cache has the new slots, so that they cannot replace newer ones from a pull.
        let writer = &mut *self.writer.lock();
        let params = params![self.id, old, new.clone()];
        self.update(writer, (include_str!("sql/keys.sql"), params), 0)?;
        self.write(vec![(Key::note(KEYS), Some(new))])
    }

    fn check_in_place(&self) -> Result<()> {
        self.cache.check_in_place()
    }

    fn sync(&self) -> Result<()> {
        if self.unsynced.swap(false, Relaxed)
            && let Err(error) = self.cache.sync()
        {
            self.unsynced.store(true, Relaxed);
            return Err(error);
        }
        Ok(())
    }

    fn close(&self) -> Result<()> {
        self.closed.store(true, Relaxed);
        self.cache.close()
    }

    fn get(&self, key: &Key) -> Result<Option<Vec<u8>>> {
        self.cache.get(key)
    }

    fn read_since(&self, change: ChangeNo, limit: usize) -> Result<Vec<(ChangeNo, Vec<u8>)>> {
        self.cache.read_since(change, limit)
    }

    fn notes(&self) -> Result<Vec<String>> {
        let mut names = self.cache.notes()?;
        names.retain(|name| name != cursor::NOTE);
        Ok(names)
    }

    fn retain_blobs(&self, head: ChangeNo, keep: &HashSet<BlobId>) -> Result<()> {
        let unused = Vec::from_iter(self.cache.blobs_but(keep)?.iter().map(|id| id.0.to_vec()));
        // A removal costs the server about as much as this many bytes take to send.
        let (writer, bytes) = (&mut *self.writer.lock(), unused.len() * 64);
        let params =
            params![self.id, head.0.cast_signed(), writer.cursor.position.mark.clone(), unused];
        self.update(writer, (include_str!("sql/sweep.sql"), params), bytes)?;
        self.cache.retain_blobs(head, keep)
    }

    fn scrub(&self) -> Result<()> {
        self.cache.scrub()?;
        self.update(&mut self.writer.lock(), (include_str!("sql/scrub.sql"), params![self.id]), 0)
    }

    fn audit(&self, verify: Verify<'_>) -> Result<Vec<Error>> {
        let cursor = self.writer.lock().cursor.clone();
        let (own, mut cached) = (Key::note(cursor::NOTE), HashSet::new());
        let mut faults = self.cache.audit(&mut |key, body| {
            cached.insert(key.clone());
            if key == own { Ok(()) } else { verify(key, body) }
        })?;
        // On a connection of its own, so that changes go on meanwhile.
        faults.extend(pull::audit(&Connection::open(&self.address)?, &cursor, cached, verify)?);
        Ok(faults)
    }

    fn peers(&self) -> Option<&dyn Peers> {
        Some(self)
    }
}
