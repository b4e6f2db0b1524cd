//! `memmount mcp`

use std::sync::OnceLock;

use anyhow::Context as _;
use memmount::{Client, Reply, Request};
use parking_lot::Mutex;

use super::Context;
use super::choice::{Choice, Reason};
use super::empty_store::EmptyStore;
use super::handoff::{self, switch};
use super::notices;
use crate::daemon::Flags;
use crate::mcp;
use crate::workspace::{Config, personal};

/// Serve the memory to an agent over MCP, on stdio
///
/// The first tool call starts the daemon, and the first write makes the store.
/// `memmount connect` tells an agent to run this.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  claude mcp add memmount -- memmount mcp")]
pub struct Mcp {
    /// Run as if started in the first folder that the client has open, if it names any. -C and --personal override this
    #[arg(long)]
    roots: bool,
}

struct Daemon {
    context: Context,
    /// Calls that come at once share one start.
    starting: Mutex<()>,
    empty: OnceLock<Option<EmptyStore>>,
}

impl mcp::Daemon for Daemon {
    fn connect(&self) -> Option<Client> {
        let workspace = &self.context.workspace;
        Client::connect(workspace.path(Config::load(workspace).ok()?.socket)).ok()
    }

    fn shows_personal(&self) -> bool {
        let workspace = &self.context.workspace;
        let is_wanted = || Config::load(workspace).is_ok_and(|config| config.personal);
        personal::existing().is_some_and(|it| it.root != workspace.root) && is_wanted()
    }

    fn has_project(&self) -> bool {
        self.context.reason != Reason::NoProject
    }

    fn has_handoff(&self) -> bool {
        switch::is_on(&self.context)
    }

    fn handoff(&self, id: Option<String>) -> anyhow::Result<String> {
        Ok(handoff::find(&self.context, id)?.page())
    }

    fn upgrade(&self) {
        if matches!(self.context.running(), Ok(Some(_)))
            && let Ok(mut control) = self.context.control()
        {
            // Gemini CLI may hide the login from its hook, but gives it to this server.
            _ = control.share_login();
        }
    }

    fn answer_without_store(&self, request: &Request) -> Option<Reply> {
        let Context { workspace, reason } = &self.context;
        // A start says how to adopt the files that are there.
        if workspace.exists()
            || *reason == Reason::Personal
            || notices::unadopted(workspace).is_some()
        {
            return None;
        }
        self.empty.get_or_init(|| EmptyStore::open(workspace).ok()).as_ref()?.answer(request)
    }

    fn start(&self) -> anyhow::Result<Client> {
        let _starting = self.starting.lock();
        let socket = self.context.start(&Flags::default())?.1.socket.unwrap_or_default();
        Client::connect(socket).context("the memory daemon is not answering; try again")
    }
}

impl Mcp {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let daemon = |it: Context| Daemon {
            context: it.for_agent(),
            starting: Mutex::default(),
            empty: OnceLock::new(),
        };
        if !self.roots || matches!(context.reason, Reason::Named | Reason::Personal) {
            return mcp::serve(daemon(context.clone()));
        }
        mcp::roots::serve(move |folder| {
            folder.map(std::env::set_current_dir).transpose()?;
            Ok(daemon(Context::new(&Choice::default())?))
        })
    }
}
