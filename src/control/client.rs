//! The control socket from the outside: one typed method for each request.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

use anyhow::{Context, anyhow};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{PidfdFlags, pidfd_open};
use serde::de::DeserializeOwned;

use super::message::{Change, Data, Filter, Outcome, Request, Status};
use crate::brief::Order;
use crate::keys::{NewKey, SlotInfo};
use crate::search::{Match, Query};
use crate::socket::with_address;
use crate::store::{ChangeNo, Content, Diff, Event, Item, MemPath, Redaction, Report, Version};

#[derive(Debug, thiserror::Error)]
#[error("the daemon stopped before it answered; `memmount status` says whether it is back")]
pub struct Lost;

pub struct Control(BufReader<UnixStream>);

impl Control {
    pub fn connect(socket: &Path) -> io::Result<Self> {
        Ok(Self(BufReader::new(with_address(socket, |address| UnixStream::connect(address))?)))
    }

    fn receive<T: DeserializeOwned>(&mut self) -> anyhow::Result<T> {
        let mut line = Vec::new();
        if self.0.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
            return Err(Lost.into());
        }
        let reply: Result<T, String> = serde_json::from_slice(&line)
            .context("the daemon is another version; run `memmount unmount`, and start it again")?;
        reply.map_err(|message| anyhow!(message))
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> anyhow::Result<T> {
        let mut line = serde_json::to_vec(request)?;
        line.push(b'\n');
        self.0.get_mut().write_all(&line).map_err(|_| Lost)?;
        self.receive()
    }

    pub fn status(&mut self) -> anyhow::Result<Status> {
        self.ask(&Request::Status)
    }

    /// Returns once the daemon's process has ended.
    pub fn stop(mut self) -> anyhow::Result<()> {
        let peer = rustix::net::sockopt::socket_peercred(self.0.get_ref());
        let process = peer.and_then(|peer| pidfd_open(peer.pid, PidfdFlags::empty()));
        self.ask::<()>(&Request::Stop)?;
        match process {
            Ok(process) => _ = poll(&mut [PollFd::new(&process, PollFlags::IN)], None)?,
            // In another pid namespace, where the end of the connection is all that we can see.
            Err(_) => _ = self.0.fill_buf(),
        }
        Ok(())
    }

    pub fn history(&mut self, path: MemPath, limit: usize) -> anyhow::Result<Vec<Version>> {
        self.ask(&Request::History { path, limit })
    }

    pub fn show(&mut self, path: MemPath, at: Option<ChangeNo>) -> anyhow::Result<Vec<u8>> {
        Ok(self.ask::<Data>(&Request::Show { path, at })?.0)
    }

    pub fn read(&mut self, content: Content, limit: usize) -> anyhow::Result<Vec<u8>> {
        Ok(self.ask::<Data>(&Request::Read { content, limit })?.0)
    }

    pub fn list(&mut self, path: MemPath) -> anyhow::Result<Vec<Item>> {
        self.ask(&Request::List(path))
    }

    pub fn diff(&mut self, path: MemPath, at: Option<ChangeNo>) -> anyhow::Result<Diff> {
        self.ask(&Request::Diff { path, at })
    }

    pub fn diff_since(&mut self, path: MemPath, change: ChangeNo) -> anyhow::Result<Diff> {
        self.ask(&Request::DiffSince { path, change })
    }

    /// After `follow`, this connection is only good for [`Control::more_events`].
    pub fn log(&mut self, filter: Filter, follow: bool) -> anyhow::Result<Vec<Event>> {
        self.ask(&Request::Log { filter, follow })
    }

    pub fn more_events(&mut self) -> anyhow::Result<Vec<Event>> {
        self.receive()
    }

    pub fn clear_log(&mut self) -> anyhow::Result<()> {
        self.ask(&Request::ClearLog)
    }

    pub fn change(&mut self, change: Change) -> anyhow::Result<Outcome> {
        self.ask(&Request::Change(change))
    }

    pub fn redact(&mut self, path: MemPath) -> anyhow::Result<Redaction> {
        self.ask(&Request::Redact(path))
    }

    pub fn search(&mut self, query: Query) -> anyhow::Result<Vec<Match>> {
        self.ask(&Request::Search(query))
    }

    pub fn brief(&mut self, order: Order) -> anyhow::Result<String> {
        self.ask(&Request::Brief(order))
    }

    /// Returns why the mirror was left as it is, if it was.
    pub fn sync(&mut self, take_branch: bool) -> anyhow::Result<Option<String>> {
        self.ask(if take_branch { &Request::TakeBranch } else { &Request::Sync })
    }

    pub fn keys(&mut self) -> anyhow::Result<Vec<SlotInfo>> {
        self.ask(&Request::Keys)
    }

    /// Returns what to tell the user.
    pub fn add_key(&mut self, key: NewKey) -> anyhow::Result<String> {
        self.ask(&Request::AddKey(key))
    }

    pub fn remove_key(&mut self, number: u32) -> anyhow::Result<()> {
        self.ask(&Request::RemoveKey(number))
    }

    pub fn check(&mut self) -> anyhow::Result<Report> {
        self.ask(&Request::Check)
    }
}
