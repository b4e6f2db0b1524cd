//! One connection. The driver has no deadline for a query, so it runs on a thread of its own,
//! which the caller can give up on. After any error, drop the connection.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use postgres::{Client, Row, SimpleQueryMessage, Statement};

use super::address::{Address, Host, TIMEOUT};
use super::fault::away;
use super::pooler;
use crate::journal::{Error, Result};

/// The timeout of a large statement allows for a network as slow as this.
const MIN_BYTES_PER_SECOND: u64 = 256 << 10;
/// For each further row, once the server has begun to answer. One may hold a whole file.
const ROW_TIMEOUT: Duration = Duration::from_secs(60);
const ROWS_AHEAD: usize = 16;

pub type Params = Arc<[Box<dyn ToSql + Send + Sync>]>;

macro_rules! params {
    ($($value:expr),* $(,)?) => {
        $crate::journal::postgres::connection::Params::from([$(Box::new($value) as _),*])
    };
}
pub(super) use params;

struct Session {
    client: Client,
    statements: HashMap<&'static str, Statement>,
}

type Job = Box<dyn FnOnce(&mut Session) + Send>;
/// `None` ends an answer.
type Reply<T> = std::result::Result<Option<T>, postgres::Error>;

pub struct Connection(Sender<Job>);

fn receive<T>(replies: &Receiver<Reply<T>>, timeout: Duration) -> Result<Option<T>> {
    let silent = |_| away(format!("no answer in {} s", timeout.as_secs()));
    Ok(replies.recv_timeout(timeout).map_err(silent)??)
}

impl Connection {
    /// Connects to the first host that answers, starting with the one that did last time.
    pub fn open(address: &Address) -> Result<Self> {
        let (last_host, mut causes) = (*address.last_host.lock(), Vec::new());
        let mut hosts = Vec::from_iter(address.hosts.iter().enumerate());
        hosts.rotate_left(last_host.unwrap_or(0));
        for (index, host) in hosts {
            let opened = Self::connect(host).and_then(|connection| {
                if last_host != Some(index) {
                    let pair = [&connection, &Self::connect(host)?];
                    pooler::require_own_sessions(|index, sql| pair[index].text(sql))?;
                }
                connection.run(include_str!("sql/session.sql")).map(|()| connection)
            });
            *address.last_host.lock() = opened.is_ok().then_some(index);
            match opened {
                Err(Error::Away { cause, .. }) if address.hosts.len() > 1 => {
                    causes.push(format!("host {}: {cause}", index + 1));
                }
                opened => return opened,
            }
        }
        Err(away(causes.join("; ")))
    }

    fn connect(host: &Host) -> Result<Self> {
        let (timeout, host, (connection, jobs)) =
            (host.timeout, host.clone(), mpsc::channel::<Job>());
        let (report, connected) = mpsc::channel::<Reply<()>>();
        thread::Builder::new().spawn(move || match host.connect() {
            Ok(client) => {
                _ = report.send(Ok(None));
                let mut session = Session { client, statements: HashMap::new() };
                for job in jobs {
                    job(&mut session);
                }
            }
            Err(error) => _ = report.send(Err(error)),
        })?;
        receive(&connected, timeout).map(|_| Self(connection))
    }

    /// `work` may send parts of its answer ahead of the one that it returns.
    fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session, &SyncSender<Reply<T>>) -> Reply<T> + Send + 'static,
    ) -> Receiver<Reply<T>> {
        let (sender, replies) = mpsc::sync_channel(ROWS_AHEAD);
        _ = self.0.send(Box::new(move |session| _ = sender.send(work(session, &sender))));
        replies
    }

    /// Runs statements that have no parameters.
    pub fn run(&self, sql: &str) -> Result<()> {
        let sql = sql.to_owned();
        let done =
            self.ask::<()>(move |session, _| session.client.batch_execute(&sql).map(|()| None));
        receive(&done, TIMEOUT).map(drop)
    }

    /// The first value of a query's answer. Unlike [`Connection::row`], it leaves nothing in the session.
    pub fn text(&self, sql: &'static str) -> Result<String> {
        let value = self.ask(move |session, _| {
            Ok(session.client.simple_query(sql)?.iter().find_map(|message| match message {
                SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
                _ => None,
            }))
        });
        Ok(receive(&value, TIMEOUT)?.unwrap_or_default())
    }

    /// Hands `each` the rows as they arrive. `bytes` is about how much the statement moves.
    pub fn stream(
        &self,
        (sql, params): (&'static str, Params),
        bytes: usize,
        mut each: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let rows = self.ask(move |Session { client, statements }, ahead| {
            if !statements.contains_key(sql) {
                statements.insert(sql, client.prepare(sql)?);
            }
            let params = params.iter().map(|param| &**param as &dyn ToSql);
            let mut rows = client.query_raw(&statements[sql], params)?;
            while let Some(row) = rows.next()? {
                if ahead.send(Ok(Some(row))).is_err() {
                    break;
                }
            }
            Ok(None)
        });
        let mut timeout = TIMEOUT + Duration::from_secs(bytes as u64 / MIN_BYTES_PER_SECOND);
        while let Some(row) = receive(&rows, timeout)? {
            timeout = timeout.max(ROW_TIMEOUT);
            each(row)?;
        }
        Ok(())
    }

    /// For a statement that returns one row or none.
    pub fn row(&self, query: (&'static str, Params), bytes: usize) -> Result<Option<Row>> {
        let mut found = None;
        self.stream(query, bytes, |row| {
            found = Some(row);
            Ok(())
        })?;
        Ok(found)
    }

    /// Waits up to `span` for notifications, and returns their payloads.
    pub fn notifications(&self, span: Duration) -> Result<Vec<String>> {
        let payloads = self.ask(move |session, _| {
            let mut notifications = session.client.notifications();
            let first = notifications.timeout_iter(span).next()?;
            let all = first.into_iter().chain(notifications.iter().collect::<Vec<_>>()?);
            let payloads = Vec::from_iter(all.map(|it| it.payload().to_owned()));
            drop(notifications);
            Ok((!session.client.is_closed()).then_some(payloads))
        });
        receive(&payloads, span + TIMEOUT)?.ok_or(away("connection closed"))
    }
}
