//! The name that a process's changes are signed with. An agent has the same on every door.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use lru::LruCache;
use parking_lot::Mutex;

use super::ancestry::Member;
use super::worktree::worktree_of;
use crate::os::processes::Incarnation;
use crate::store::{Author, AuthorKind, Via};
use crate::text::programs::GIT;

const REMEMBERED: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// Finding an agent takes several reads for each ancestor, which is too much for every write.
static KNOWN: LazyLock<Mutex<LruCache<Incarnation, Identity>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(REMEMBERED)));

#[derive(Clone)]
struct Identity {
    program: String,
    agent: Option<&'static str>,
}

impl Identity {
    fn of(thread: u32) -> Option<Self> {
        let key = Incarnation::of(thread);
        if let Some(known) = key.as_ref().and_then(|key| KNOWN.lock().get(key).cloned()) {
            return Some(known);
        }
        let process = Member::of(thread)?;
        let found = Self { agent: process.agent().map(|agent| agent.name), program: process.name };
        if let Some(key) = key {
            KNOWN.lock().put(key, found.clone());
        }
        Some(found)
    }

    fn name(&self) -> &str {
        self.agent.unwrap_or(&self.program)
    }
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
        static NAME: LazyLock<String> = LazyLock::new(|| {
            let named = std::env::var("USER").ok().filter(|name| !name.is_empty());
            let uid = || format!("uid {}", rustix::process::getuid().as_raw());
            named.or_else(|| whoami::username().ok()).unwrap_or_else(uid)
        });
        Self::new(&NAME, via)
    }

    /// git keeps its name whoever runs it: it writes what others committed, and pins wait for it.
    pub fn on_mount(thread: u32) -> Self {
        let writer = Identity::of(thread);
        let name = writer.as_ref().map(|it| if it.program == GIT { GIT } else { it.name() });
        let kind = writer.as_ref().map_or(AuthorKind::Unknown, |it| kind_of(it.agent));
        Self { kind, ..Self::signed(name, Some(thread), Via::Mount) }
    }

    pub fn of_tool_client(peer: Option<u32>) -> Self {
        Self::signed(peer.and_then(Identity::of).as_ref().map(Identity::name), peer, Via::Tool)
    }

    /// Who ran a command: the program is always `memmount`, so it is an agent or else the user.
    pub fn of_command(id: Option<u32>) -> Self {
        let agent = id.and_then(Identity::of).and_then(|it| it.agent);
        Self { kind: kind_of(agent), ..Self::signed(agent, id, Via::Cli) }
    }

    /// Like [`Author::of_command`], for a command that works without a daemon.
    pub fn of_this_command() -> Self {
        Self::of_command(Some(std::process::id()))
    }

    fn signed(name: Option<&str>, thread: Option<u32>, via: Via) -> Self {
        let author = name.map_or_else(|| Self::user(via), |name| Self::new(name, via));
        Self { worktree: thread.and_then(worktree_of), ..author }
    }
}
