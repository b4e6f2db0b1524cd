//! What every command starts from: the workspace, its daemon, and paths as people type them.

use std::io::ErrorKind;
use std::os::unix::net::UnixStream;

use anyhow::{Context as _, bail};

use super::choice::{Choice, Reason};
use super::connect::target;
use super::empty_store::EmptyStore;
use super::linked::Linked;
use super::{output, secrets};
use crate::agents::{self, Scope, Site};
use crate::daemon::{self, AlreadyRunning, Flags, upgrade};
use crate::doors::mount;
use crate::os::places::absolute;
use crate::os::socket::with_address;
use crate::protocol::{Control, Status};
use crate::store::MemPath;
use crate::workspace::{CONTROL_SOCKET, Config, Lookup, Workspace, personal};

/// For a program that watches a store, and must not start a daemon that the user has stopped.
const NO_START_VARIABLE: &str = "MEMMOUNT_NO_START";

#[derive(Debug, thiserror::Error)]
#[error("not running here\nStart it with `memmount mount`, or name a workspace with -C.")]
pub struct NotRunning;

#[derive(Clone)]
pub struct Context {
    pub workspace: Workspace,
    pub reason: Reason,
}

impl Context {
    pub fn new(choice: &Choice) -> anyhow::Result<Self> {
        let (workspace, reason) = choice.resolve()?;
        Ok(Self { workspace, reason })
    }

    /// An editor names whatever folder is open, and that must not get a second store for its repository.
    pub fn or_repository_store(self) -> Self {
        if self.reason != Reason::Named || self.workspace.exists() {
            return self;
        }
        let lookup = Lookup::starting_at(&self.workspace.root);
        match lookup.fallback.is_of_own_repository {
            true => Self {
                workspace: lookup.chosen().workspace.clone(),
                reason: Reason::of(lookup.chosen()),
            },
            false => self,
        }
    }

    /// An agent that is connected for the user, and was started outside any project, gets the
    /// personal store. So it leaves no store wherever it happens to run.
    pub fn for_agent(self) -> Self {
        let context = self.or_repository_store();
        let personal = personal::existing().filter(|_| context.reason == Reason::CurrentFolder);
        match personal.filter(|_| agents::are_only_connected_for_user(&context.workspace.root)) {
            Some(workspace) => Self { workspace, reason: Reason::NoProject },
            None => context,
        }
    }

    /// Whether there is no store yet, but an agent that would make one with its first write.
    pub fn awaits_store(&self) -> bool {
        let is_connected = |site: Site| {
            [Scope::Project, Scope::User]
                .iter()
                .any(|it| agents::is_any_connected(&site.in_scope(*it)))
        };
        !self.workspace.exists()
            && self.reason != Reason::Personal
            && self.clone().or_repository_store().workspace.root == self.workspace.root
            && target::site(self, false).is_ok_and(is_connected)
    }

    /// What a reader gets in place of that store.
    pub fn empty_store(&self) -> anyhow::Result<Option<EmptyStore>> {
        self.awaits_store().then(|| EmptyStore::open(&self.workspace)).transpose()
    }

    /// Makes the store that agents are waiting for, where their own first write would.
    pub fn make_awaited_store(&self) -> anyhow::Result<()> {
        if self.awaits_store() && self.clone().for_agent().reason != Reason::NoProject {
            self.start(&Flags::default())?;
        }
        Ok(())
    }

    /// Like [`Context::control_for`], for a command that writes to `path`.
    pub fn control_for_writing(&self, path: &MemPath) -> anyhow::Result<Control> {
        if !path.is_personal() {
            self.make_awaited_store()?;
        }
        self.control_for(path)
    }

    /// Fails in a sandbox that forbids sockets, where no daemon can be reached or started.
    pub fn check_sockets(&self) -> anyhow::Result<()> {
        self.connect().map(drop)
    }

    fn connect(&self) -> anyhow::Result<Option<Control>> {
        match Control::connect(&self.workspace.path(CONTROL_SOCKET)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.workspace.check_private()?;
                bail!("a sandbox blocks memmount's socket: {error}\n{}", self.without_sockets()?)
            }
            control => Ok(control.ok()),
        }
    }

    /// What to do where only files can be reached.
    fn without_sockets(&self) -> anyhow::Result<String> {
        let config = Config::load(&self.workspace)?;
        let mountpoint = self.workspace.path(&config.mountpoint);
        let plain = config.plain_files().map(|dir| self.workspace.path(dir));
        let mounted = mount::connection(&mountpoint).map(|_| mountpoint.clone());
        Ok(match mounted.or(plain.filter(|dir| self.workspace.exists() && dir.is_dir())) {
            Some(dir) => format!(
                "The memories are the files in {}. Read, search and edit them there, \
                 or run this command outside the sandbox.",
                dir.display()
            ),
            None => format!(
                "Run `memmount mount` outside the sandbox. The memories are then the files in {}.",
                mountpoint.display()
            ),
        })
    }

    /// The daemon and its status, if it is running.
    pub fn running(&self) -> anyhow::Result<Option<(Control, Status)>> {
        self.workspace.check_private()?;
        let control = self.connect()?;
        // A daemon that is starting answers once it is ready, and hangs up if it fails.
        Ok(control.and_then(|mut control| control.status().ok().map(|it| (control, it))))
    }

    /// The daemon and its status. It is started if the workspace exists. One of an older version is
    /// replaced, if that is safe.
    pub fn start_existing(&self) -> anyhow::Result<(Control, Status)> {
        if !self.workspace.exists() {
            self.check_sockets()?;
            bail!(NotRunning);
        }
        self.start(&Flags::default())
    }

    /// Like [`Context::start_existing`], but it makes the workspace if there is none. `flags` count only if
    /// no daemon runs.
    pub fn start(&self, flags: &Flags) -> anyhow::Result<(Control, Status)> {
        if std::env::var_os(NO_START_VARIABLE).is_some_and(|it| !it.is_empty()) {
            return Ok(self.running()?.ok_or(NotRunning)?);
        }
        let (control, status) = self.start_in_any_version(flags)?;
        if let Some(root) = status.personal.clone() {
            upgrade::replace_personal_if_older(&Workspace { root });
        }
        if !upgrade::is_older(&status) {
            return Ok((control, status));
        }
        upgrade::stop_if_older(&self.workspace, control, &status);
        let (mut control, replaced) = self.start_in_any_version(flags)?;
        control.stay_like(&status);
        Ok((control, replaced))
    }

    /// Like [`Context::start`], for a caller with no time to replace a daemon.
    pub fn start_in_any_version(&self, flags: &Flags) -> anyhow::Result<(Control, Status)> {
        if let Some(running) = self.running()? {
            return Ok(running);
        }
        let launch = |secret| {
            daemon::launch(&self.workspace, &Flags { secret, ..flags.clone() }, &mut output::say)
        };
        secrets::unlocking(launch).or_else(|error| error.downcast::<AlreadyRunning>().map(drop))?;
        Ok(self.running()?.ok_or(NotRunning)?)
    }

    /// Makes the workspace, for a command that names no folder for the memories.
    pub fn create_workspace(&self) -> anyhow::Result<()> {
        daemon::create_workspace(&self.workspace, &Flags::default())
    }

    pub fn control(&self) -> anyhow::Result<Control> {
        Ok(self.start_existing()?.0)
    }

    /// Like [`Context::control`], for a command about `path`. A personal one needs no project.
    pub fn control_for(&self, path: &MemPath) -> anyhow::Result<Control> {
        match personal::existing().filter(|_| path.is_personal() && !self.workspace.exists()) {
            Some(workspace) => Control::of_personal(&workspace, personal::TIMEOUT),
            None => self.control(),
        }
    }

    pub fn tool(&self) -> anyhow::Result<UnixStream> {
        let connect = || {
            let socket = self.start_existing()?.1.socket.ok_or(NotRunning)?;
            anyhow::Ok(with_address(&socket, |address| UnixStream::connect(address)).with_context(
                || {
                    format!(
                        "cannot reach {}; run `memmount unmount`, and start again",
                        socket.display()
                    )
                },
            ))
        };
        // An idle daemon may stop right after it has given its status.
        match connect()? {
            Ok(socket) => Ok(socket),
            Err(_) => connect()?,
        }
    }

    /// Reads `/memories/a.md`, `a.md`, or a file's path in the mount.
    pub fn path(&self, text: &str) -> anyhow::Result<MemPath> {
        let path = self.parse_path(text)?;
        // So that a path means the same in the personal store as in a project.
        Ok(personal::inward(&path).filter(|_| self.workspace.is_personal()).unwrap_or(path))
    }

    fn parse_path(&self, text: &str) -> anyhow::Result<MemPath> {
        if let Some(relative) = MemPath::strip_root(text) {
            return Ok(MemPath::from_relative(relative)?);
        }
        let (config, place) = (Config::load(&self.workspace)?, absolute(text.as_ref())?);
        let in_main = Linked::around(self)?.and_then(|linked| linked.in_main(&place));
        let place = in_main.unwrap_or(place);
        for dir in config.plain_files().into_iter().chain([&*config.mountpoint]) {
            if let Ok(inside) = place.strip_prefix(self.workspace.path(dir)) {
                return Ok(MemPath::root().join_os(inside.as_os_str())?);
            }
        }
        if text.starts_with('/') {
            bail!("{text} is not in the mount; name a memory like /memories/a.md or a.md");
        }
        Ok(MemPath::from_relative(text)?)
    }
}
