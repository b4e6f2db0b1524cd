//! The name that a process's changes are signed with. An agent has the same on every door.

use std::fs::File;
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;

use lru::LruCache;
use parking_lot::Mutex;

use super::ancestry::Member;
use super::worktree::worktree_of;
use super::{ENVIRONMENT_ADDRESS, STARTED, stat_field};
use crate::store::{Author, AuthorKind, Via};
use crate::text::programs::GIT;

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// Finding an agent takes several reads for each ancestor, which is too much for every write.
static KNOWN: LazyLock<Mutex<LruCache<Key, Identity>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(REMEMBERED)));

/// The `stat` of the thread that was looked at last. Opening it takes longer than reading it.
static LAST_STAT: Mutex<Option<(u32, File)>> = Mutex::new(None);

fn stat_of(thread: u32) -> Option<String> {
    let mut bytes = [0; 2 << 10];
    let last = LAST_STAT.lock().take().filter(|(id, _)| *id == thread);
    // The read fails if that thread has ended, even if another has its id by now.
    let mut read = |file: File| Some((file.read_at(&mut bytes, 0).ok()?, file));
    let (length, file) = last
        .and_then(|(_, file)| read(file))
        .or_else(|| read(File::open(format!("/proc/{thread}/task/{thread}/stat")).ok()?))?;
    *LAST_STAT.lock() = Some((thread, file));
    Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

/// A thread, until it ends or runs another program.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    thread: u32,
    name: String,
    started: u64,
    environment_address: u64,
}

impl Key {
    fn of(thread: u32) -> Option<Self> {
        let stat = stat_of(thread)?;
        Some(Self {
            thread,
            name: stat.rsplit_once(") ")?.0.to_owned(),
            started: stat_field(&stat, STARTED)?,
            environment_address: stat_field(&stat, ENVIRONMENT_ADDRESS)?,
        })
    }
}

#[derive(Clone)]
struct Identity {
    program: String,
    agent: Option<&'static str>,
}

impl Identity {
    fn of(thread: u32) -> Option<Self> {
        let key = Key::of(thread)?;
        if let Some(known) = KNOWN.lock().get(&key) {
            return Some(known.clone());
        }
        let process = Member::of(thread)?;
        let found = Self { agent: process.agent().map(|agent| agent.name), program: process.name };
        KNOWN.lock().put(key, found.clone());
        Some(found)
    }

    fn name(&self) -> &str {
        self.agent.unwrap_or(&self.program)
    }
}

/// The process at the other end of a socket.
fn peer(socket: impl AsFd) -> Option<u32> {
    Some(rustix::net::sockopt::socket_peercred(socket).ok()?.pid.as_raw_pid().cast_unsigned())
}

/// The agent that started this very process, as it does a hook or an MCP server.
pub fn own_agent() -> Option<&'static str> {
    Identity::of(std::process::id())?.agent
}

fn kind_of(agent: Option<&str>) -> AuthorKind {
    if agent.is_some() { AuthorKind::Agent } else { AuthorKind::Person }
}

impl Author {
    /// The user who runs the daemon, for doors that cannot see which program wrote.
    pub fn user(via: Via) -> Self {
        let uid = || format!("uid {}", rustix::process::getuid().as_raw());
        Self::new(&std::env::var("USER").unwrap_or_else(|_| uid()), via)
    }

    /// git keeps its name whoever runs it: it writes what others committed, and pins wait for it.
    pub fn on_mount(thread: u32) -> Self {
        let writer = Identity::of(thread);
        let name = writer.as_ref().map(|it| if it.program == GIT { GIT } else { it.name() });
        let kind = writer.as_ref().map_or(AuthorKind::Unknown, |it| kind_of(it.agent));
        Self { kind, ..Self::signed(name, Some(thread), Via::Mount) }
    }

    pub fn of_tool_client(socket: impl AsFd) -> Self {
        let peer = peer(socket);
        Self::signed(peer.and_then(Identity::of).as_ref().map(Identity::name), peer, Via::Tool)
    }

    /// Who ran a command: the program is always `memmount`, so it is an agent or else the user.
    pub fn of_command(socket: impl AsFd) -> Self {
        Self::of_process(peer(socket))
    }

    /// Like [`Author::of_command`], for a command that works without a daemon.
    pub fn of_this_command() -> Self {
        Self::of_process(Some(std::process::id()))
    }

    fn of_process(id: Option<u32>) -> Self {
        let agent = id.and_then(Identity::of).and_then(|it| it.agent);
        Self { kind: kind_of(agent), ..Self::signed(agent, id, Via::Cli) }
    }

    fn signed(name: Option<&str>, thread: Option<u32>, via: Via) -> Self {
        let author = name.map_or_else(|| Self::user(via), |name| Self::new(name, via));
        Self { worktree: thread.and_then(worktree_of), ..author }
    }
}
