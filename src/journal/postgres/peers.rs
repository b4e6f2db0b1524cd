//! Keeping step with the other hosts. News comes on a connection of its own, and is only a wake-up:
//! a notification is lost while nobody listens, so the store's row is polled as well.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use super::link::{Link, params};
use super::{Append, Cursor, Postgres, pull, setup};
use crate::journal::{Error, Peers, Result};

const RETRY: Duration = Duration::from_millis(500);
/// How long a host may be silent in its turn. The others wait longer, so a stall costs them no write.
const TURN_SECONDS: u32 = 3;

#[derive(Default)]
pub struct Listener {
    link: Option<Link>,
    /// When the store's row was last polled.
    asked: Option<Instant>,
}

impl Peers for Postgres {
    fn wait(&self) -> bool {
        let Listener { link, asked } = &mut *self.listener.lock();
        while !self.closed.load(Relaxed) {
            let faulty = self.fault().is_some();
            if faulty {
                thread::sleep(RETRY);
            }
            let due = faulty || asked.is_none_or(|it| it.elapsed() >= self.poll);
            let is_awake = self.has_answered.swap(false, Relaxed);
            let news = match link {
                Some(link) => self.has_news(link, due).map(|news| news || faulty),
                None if due || is_awake => self.listen().map(|new| {
                    *link = Some(new);
                    // There may have been news while nothing listened.
                    true
                }),
                // A server that scales to zero hangs up, and a new connection would wake it.
                None => {
                    thread::sleep(RETRY);
                    Ok(false)
                }
            };
            if due && news.is_ok() {
                *asked = Some(Instant::now());
            }
            match news {
                Ok(true) => {
                    self.has_reconnected.store(faulty, Relaxed);
                    return true;
                }
                Ok(false) => {}
                // One lost connection is no fault yet: a later round makes another.
                Err(error) if link.take().is_none() => self.set_fault(Some(error)),
                Err(_) => {}
            }
        }
        false
    }

    fn pull(&self) -> Result<()> {
        // News from before the server fell silent would have every write wait for it a second time.
        if let (false, Some(away @ Error::Away(_))) =
            (self.has_reconnected.swap(false, Relaxed), self.fault())
        {
            return Err(away);
        }
        let pull = |link: &Link, cursor: &mut Cursor| pull::pull(link, cursor, &self.cache);
        let pulled = self.with_link(&mut self.writer.lock(), pull);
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
        self.with_link(writer, |link, _| link.run(&lock)).map(|()| writer.has_turn = true)
    }

    fn end_turn(&self) {
        let writer = &mut *self.writer.lock();
        if std::mem::take(&mut writer.has_turn) {
            // A connection that fails here takes the lock with it.
            _ = self.once(writer, |link, _| link.run("ROLLBACK"));
        }
    }

    fn fault(&self) -> Option<Error> {
        self.fault.lock().clone()
    }

    fn probe(&self) -> Result<()> {
        self.check()?;
        self.with_link(&mut self.writer.lock(), |link, cursor| Append::probe(link, cursor))
    }
}

impl Postgres {
    fn listen(&self) -> Result<Link> {
        let link = Link::open(&self.address)?;
        setup::require_tables(&link)?;
        link.run(&format!("LISTEN memmount_{}", self.id))?;
        self.position(&link).map(|_| link)
    }

    fn position(&self, link: &Link) -> Result<(Vec<u8>, i64, i64)> {
        let query = "SELECT mark, sweeps, scrubs FROM memmount_stores WHERE id = $1";
        let row = link.row((query, params![self.id]), 0)?.ok_or(Error::Diverged)?;
        Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?))
    }

    fn has_news(&self, link: &Link, poll: bool) -> Result<bool> {
        let payloads = link.notifications(if poll { Duration::ZERO } else { RETRY })?;
        let polled = poll.then(|| self.position(link)).transpose()?;
        let known = self.writer.lock().cursor.position.clone();
        // The payload of a change is its number, and this host's own are in the cache already.
        let unknown = |payload: &String| !payload.parse().is_ok_and(|it: i64| it <= known.head);
        Ok(payloads.iter().any(unknown)
            || polled.is_some_and(|it| it != (known.mark, known.sweeps, known.scrubs)))
    }
}
