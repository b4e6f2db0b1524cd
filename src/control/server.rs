//! The control socket from the inside: each request is one call into the store or the daemon.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::Context;
use serde::Serialize;

use super::changes;
use super::message::{Data, Filter, Outcome, Request, Status};
use super::reads::{self, explain};
use crate::brief::Terms;
use crate::keys::Keys;
use crate::search::{Match, Query};
use crate::store::{Author, Store, View};

/// What only the daemon as a whole can answer.
pub trait Host: Send + Sync {
    fn status(&self) -> anyhow::Result<Status>;
    fn sync(&self, take_branch: bool) -> anyhow::Result<Option<&'static str>>;
    fn brief(&self, terms: &Terms) -> String;
    /// Also returns why the personal memories were left out, if they were.
    fn search(&self, query: &Query) -> anyhow::Result<(Vec<Match>, Option<String>)>;
    fn is_personal(&self) -> bool;
    fn keys(&self) -> anyhow::Result<&Keys>;
    fn stop(&self, reply: StopReply);
}

/// The connection that asked for the stop. The main thread answers it, just before it exits.
pub struct StopReply(UnixStream);

impl StopReply {
    pub fn send(self, outcome: anyhow::Result<()>) {
        _ = send(&self.0, outcome);
    }
}

pub struct Server {
    pub store: Arc<Store>,
    pub host: Arc<dyn Host>,
}

fn send(mut stream: &UnixStream, reply: Result<impl Serialize, impl Display>) -> io::Result<()> {
    let mut line = serde_json::to_vec(&reply.map_err(|error| format!("{error:#}")))?;
    line.push(b'\n');
    stream.write_all(&line)
}

impl Server {
    pub fn serve(&self, stream: &UnixStream) -> io::Result<()> {
        for line in BufReader::new(stream).lines() {
            let request = serde_json::from_str(&line?).context(
                "the daemon is another version; run `memmount unmount`, and start it again",
            );
            match request {
                Ok(request) => self.answer(stream, request)?,
                Err(error) => send(stream, Err::<(), _>(error))?,
            }
        }
        Ok(())
    }

    fn answer(&self, stream: &UnixStream, mut request: Request) -> io::Result<()> {
        let store = &*self.store;
        let author = || Author::of_command(stream);
        store.refresh();
        request.paths().into_iter().for_each(|path| *path = store.tree().as_stored(path));
        match request {
            Request::Status => send(stream, self.host.status()),
            Request::Stop => stream.try_clone().map(|stream| self.host.stop(StopReply(stream))),
            Request::History { path, limit } => send(stream, reads::history(store, &path, limit)),
            Request::Show { path, at } => send(stream, reads::show(store, &path, at)),
            Request::Read { content, limit, .. } => {
                let start = |bytes: Vec<u8>| Data(bytes[..bytes.len().min(limit)].to_vec());
                send(stream, store.read_uncached(content).map(start))
            }
            Request::List(path) => send(stream, reads::list(store, &path)),
            Request::Diff { path, at } => {
                send(stream, store.diff(&path, at).map_err(|error| explain(store, error, at)))
            }
            Request::DiffSince { path, change } => send(
                stream,
                store.diff_since(&path, change).map_err(|error| explain(store, error, None)),
            ),
            Request::Log { filter, follow } => self.log(stream, filter, follow),
            Request::ClearLog => send(stream, store.clear_log()),
            Request::Change(change) => {
                let personal = self.host.is_personal();
                send(
                    stream,
                    changes::apply(store, &author(), &change).map(|it| Outcome { personal, ..it }),
                )
            }
            Request::Redact(path) => send(stream, changes::redact(store, &author(), &path)),
            Request::Search(query) => {
                let found = reads::check_exists(store, &query.folder)
                    .and_then(|()| self.host.search(&query));
                send(stream, found)
            }
            Request::Brief(terms) => send(stream, anyhow::Ok(self.host.brief(&terms))),
            Request::Sync => send(stream, self.host.sync(false)),
            Request::TakeBranch => send(stream, self.host.sync(true)),
            Request::Keys => send(stream, self.host.keys().and_then(Keys::list)),
            Request::AddKey(key) => send(stream, self.host.keys().and_then(|keys| keys.add(&key))),
            Request::RemoveKey(number) => {
                send(stream, self.host.keys().and_then(|keys| keys.remove(number)))
            }
            Request::Check => send(stream, store.check()),
        }
    }

    fn log(&self, stream: &UnixStream, mut filter: Filter, follow: bool) -> io::Result<()> {
        let mut serial = 0;
        loop {
            let (events, last) = self.store.events_after(serial);
            send(stream, anyhow::Ok(reads::select(events, &filter)))?;
            if !follow {
                return Ok(());
            }
            (serial, filter.limit) = (last, None);
            self.store.wait_for_events(serial);
        }
    }
}
