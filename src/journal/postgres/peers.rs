//! Keeping step with the other hosts. News comes on a connection of its own, and is only a wake-up:
//! a notification is lost while nobody listens, so the store's row is polled as well.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use super::connection::{Connection, params};
use super::fault::diverged;
use super::{Postgres, append, pull, setup};
use crate::journal::{Error, Peers, Result};

const RETRY: Duration = Duration::from_millis(500);
/// How long a host may be silent in its turn. The others wait longer than that for the lock, so
/// their writes survive a stalled host.
const TURN_SECONDS: u32 = 3;
/// Changes of other hosts that are no further apart than this are a burst.
const BURST_GAP: Duration = Duration::from_millis(50);
const JUST_NOW: Duration = Duration::from_millis(5);
const BURST_PAUSE: Duration = Duration::from_millis(15);

#[derive(Default)]
pub struct Listener {
    connection: Option<Connection>,
    /// When the store's row was last polled.
    polled_at: Option<Instant>,
}

#[derive(Default)]
pub struct News {
    /// The listener has heard of something, and no pull has begun since.
    is_unread: bool,
    /// When a pull last brought another host's change.
    last_arrival: Option<Instant>,
    /// That pull brought several, and came soon after the one before.
    is_busy: bool,
    pub last_append: Option<Instant>,
}

impl Peers for Postgres {
    fn wait(&self) -> bool {
        // In a burst, one pull for many changes costs little more than one for each.
        if self.is_contended() {
            thread::sleep(BURST_PAUSE);
        }
        let Listener { connection, polled_at } = &mut *self.listener.lock();
        while !self.closed.load(Relaxed) {
            let faulty = self.fault().is_some();
            if faulty {
                thread::sleep(RETRY);
            }
            let due = faulty || polled_at.is_none_or(|it| it.elapsed() >= self.poll);
            let is_awake = self.has_answered.swap(false, Relaxed);
            let news = match connection {
                Some(connection) => self.await_news(connection, due).map(|news| news || faulty),
                None if due || is_awake => match self.listen() {
                    Ok(new) => {
                        *connection = Some(new);
                        // There may have been news while nothing listened.
                        Ok(true)
                    }
                    Err(error) => Err(error),
                },
                // A server that scales to zero hangs up, and a new connection would wake it.
                None => {
                    thread::sleep(RETRY);
                    Ok(false)
                }
            };
            if due && news.is_ok() {
                *polled_at = Some(Instant::now());
            }
            match news {
                Ok(true) => {
                    self.has_reconnected.store(faulty, Relaxed);
                    self.news.lock().is_unread = true;
                    return true;
                }
                Ok(false) => {}
                // One lost connection is no fault yet: a later round makes another.
                Err(error) if connection.take().is_none() => self.set_fault(Some(error)),
                Err(_) => {}
            }
        }
        false
    }

    fn has_news(&self) -> bool {
        self.news.lock().is_unread
    }

    fn pull(&self) -> Result<()> {
        self.news.lock().is_unread = false;
        // Fail at once until the listener has reconnected. Else every write would wait for another
        // timeout behind this pull.
        if let (false, Some(away @ Error::Away { .. })) =
            (self.has_reconnected.swap(false, Relaxed), self.fault())
        {
            return Err(away);
        }
        let writer = &mut *self.writer.lock();
        let head = writer.cursor.position.head;
        let pulled = self
            .with_retry(writer, |connection, cursor| pull::pull(connection, cursor, &self.cache));
        if let arrived @ 1.. = writer.cursor.position.head - head {
            let news = &mut *self.news.lock();
            let last = news.last_arrival.replace(Instant::now());
            news.is_busy = arrived > 1 && last.is_some_and(|last| last.elapsed() < BURST_GAP);
        }
        self.set_fault(pulled.clone().err());
        pulled
    }

    fn take_turn(&self) -> Result<()> {
        let writer = &mut *self.writer.lock();
        let lock = format!(
            "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{}s';
             SELECT FROM memmount_stores WHERE id = {} FOR NO KEY UPDATE",
            TURN_SECONDS << writer.lost_turns.min(8),
            self.id
        );
        self.with_retry(writer, |connection, _| connection.run(&lock))?;
        writer.has_turn = true;
        Ok(())
    }

    fn is_contended(&self) -> bool {
        let news = self.news.lock();
        news.is_busy && news.last_arrival.is_some_and(|last| last.elapsed() < BURST_GAP)
    }

    fn has_just_appended(&self) -> bool {
        self.news.lock().last_append.is_some_and(|last| last.elapsed() < JUST_NOW)
    }

    fn end_turn(&self) {
        let writer = &mut *self.writer.lock();
        if std::mem::take(&mut writer.has_turn) {
            // A connection that fails here takes the lock with it.
            _ = self.attempt(writer, |connection, _| connection.run("ROLLBACK"));
        }
    }

    fn fault(&self) -> Option<Error> {
        self.fault.lock().clone()
    }

    fn probe(&self) -> Result<()> {
        self.check()?;
        self.with_retry(&mut self.writer.lock(), |connection, cursor| {
            append::probe(connection, cursor)
        })
    }
}

impl Postgres {
    fn listen(&self) -> Result<Connection> {
        let connection = Connection::open(&self.address)?;
        setup::require_tables(&connection)?;
        connection.run(&format!("LISTEN memmount_{}", self.id))?;
        self.position(&connection).map(|_| connection)
    }

    fn position(&self, connection: &Connection) -> Result<(Vec<u8>, i64, i64)> {
        let query = "SELECT mark, sweeps, scrubs FROM memmount_stores WHERE id = $1";
        let row = connection.row((query, params![self.id]), 0)?.ok_or_else(diverged)?;
        Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?))
    }

    fn await_news(&self, connection: &Connection, poll: bool) -> Result<bool> {
        let payloads = connection.notifications(if poll { Duration::ZERO } else { RETRY })?;
        let polled = if poll { Some(self.position(connection)?) } else { None };
        let known = self.writer.lock().cursor.position.clone();
        // The payload of a change is its number, and this host's own are in the cache already.
        let unknown = |payload: &String| !payload.parse().is_ok_and(|it: i64| it <= known.head);
        Ok(payloads.iter().any(unknown)
            || polled.is_some_and(|it| it != (known.mark, known.sweeps, known.scrubs)))
    }
}
