//! The control socket from the inside: each request is one call into the store or the daemon.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use serde::Serialize;

use super::message::{Data, Request, Status};
use crate::store::{ChangeNo, Error, MemPath, Store, View};

/// What only the daemon as a whole can answer.
pub trait Host: Send + Sync {
    fn status(&self) -> anyhow::Result<Status>;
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

fn send(mut stream: &UnixStream, reply: anyhow::Result<impl Serialize>) -> io::Result<()> {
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

    fn answer(&self, stream: &UnixStream, request: Request) -> io::Result<()> {
        self.store.refresh();
        match request {
            Request::Status => send(stream, self.host.status()),
            Request::Stop => stream.try_clone().map(|stream| self.host.stop(StopReply(stream))),
            Request::History { path, limit } => send(stream, self.history(&path, limit)),
            Request::Show { path, at } => send(stream, self.show(&path, at)),
        }
    }

    fn history(&self, path: &MemPath, limit: usize) -> anyhow::Result<Vec<crate::store::Version>> {
        let versions = self.store.history(path, limit)?;
        ensure!(
            !versions.is_empty() || self.store.tree().get(path).is_some(),
            Error::NotFound(path.clone())
        );
        Ok(versions)
    }

    fn show(&self, path: &MemPath, at: Option<ChangeNo>) -> anyhow::Result<Data> {
        let tree = self.store.tree();
        let entry = match at {
            Some(change) => self.store.as_of(&tree, path, change)?.remove(path),
            None => tree.get(path),
        };
        drop(tree);
        let Some(entry) = entry else { bail!(Error::NotFound(path.clone())) };
        let content = entry.content().ok_or_else(|| Error::IsFolder(path.clone()))?;
        Ok(Data(self.store.read_uncached(content).with_context(|| format!("cannot read {path}"))?))
    }
}
