//! The process that owns the store, opens its doors, and closes them in an order that loses nothing.

mod adoption;
mod backend;
mod conflicts;
mod doctor;
mod doors;
pub mod git_guard;
mod host;
mod idle;
mod launch;
mod listener;
mod lock;
mod migrate;
mod mountpoint;
mod names;
mod own_files;
mod panics;
mod process;
mod remotes;
mod setup;
mod status;
#[cfg(debug_assertions)]
mod test_panics;
pub mod upgrade;

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::doors::control;
use crate::doors::folder::{Incomplete, Missing};
use crate::doors::mount::{self, Mount};
use crate::doors::tool::{Protection, Tool};
use crate::os::connections::Connections;
use crate::workspace::{
    CONTROL_SOCKET, Config, IDLE_MARK, STATE, Workspace, disk, personal, registry,
};
pub use adoption::{create_workspace, has_files};
pub use doctor::{Finding, Verdict, diagnose};
use doors::Doors;
use git_guard::GitGuard;
use idle::Idle;
pub use launch::{launch, run_launched};
use listener::Listener;
pub use lock::AlreadyRunning;
use lock::StoreLock;
pub use migrate::Migration;
use own_files::OwnFiles;
pub use setup::Flags;

/// How long an idle daemon waits for the answers to requests that came at the last moment.
const LAST_ANSWERS: Duration = Duration::from_secs(10);

/// Gets what the user should know, as soon as it is known.
type Tell<'a> = &'a mut dyn FnMut(String);

/// The start failed on FUSE alone, so serving without it may work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoFuse(String);

impl From<anyhow::Error> for NoFuse {
    fn from(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}

enum Event {
    /// A signal, a panic, or the mount was removed from outside.
    Quit,
    /// One of the daemon's own files may have been removed.
    OwnFileRemoved,
    /// `memmount unmount`, which a busy mount refuses.
    Stop(control::StopReply),
}

/// Dropping it closes the fields in this order.
pub struct Daemon {
    events: Receiver<Event>,
    mount: Option<Mount>,
    sockets: [Listener; 2],
    connections: Arc<Connections>,
    idle: Option<Arc<Idle>>,
    own_files: OwnFiles,
    git_guard: git_guard::Running,
    doors: doors::Open,
    _lock: StoreLock,
}

impl Daemon {
    /// Call from the main thread.
    pub fn start(workspace: &Workspace, flags: &Flags, tell: Tell<'_>) -> anyhow::Result<Self> {
        process::prepare();
        let (sender, events) = mpsc::channel();
        let quit = sender.clone();
        panics::stop_on_panic(move || _ = quit.send(Event::Quit));
        let opened = panics::catch(|| Self::open(&workspace.hold()?, flags, tell, sender, events));
        panics::check()?;
        opened?
    }

    fn open(
        workspace: &Workspace,
        flags: &Flags,
        tell: Tell<'_>,
        sender: Sender<Event>,
        events: Receiver<Event>,
    ) -> anyhow::Result<Self> {
        let lock = lock::take_store(workspace)?;
        // At once, so that a start that fails is not tried again for each tool call.
        workspace.clear_idle_mark();
        disk::check_sockets(&workspace.located()?)?;
        migrate::switch(workspace)?;
        let saved = Config::load(workspace)?;
        let config = flags.apply(&saved)?;
        let mount_lock = lock::take_mount(workspace)?;
        mount::clear_dead(&saved.mountpoint)?;
        setup::check_places(workspace, &config)?;
        let (protection, fuse) =
            (Protection::new(&config.protect)?, config.fuse && flags.no_mount_cause.is_none());
        if fuse {
            mount::check_device()
                .and_then(|()| if mount::needs_helper() { mount::check_helper() } else { Ok(()) })
                .map_err(NoFuse::from)?;
            mount::clear_dead(&config.mountpoint)?;
        }

        crate::process::find_worktrees(workspace.dir());

        process::forward_signals(sender.clone())?;
        let connections = Connections::new();
        let bind = |path: &std::path::Path| Listener::bind(path, &connections);
        let mut sockets = [bind(&config.socket)?, bind(&workspace.path(CONTROL_SOCKET))?];
        let mut own_files = OwnFiles::new(workspace)?;
        let removals = sender.clone();
        own_files.watch(move || _ = removals.send(Event::OwnFileRemoved))?;
        own_files.add_socket(&config.socket);
        let credentials = flags.credentials(&config);
        // Someone who types `mount` can say what became of the folder. An agent cannot.
        let missing = if flags.fuse == Some(true) { Missing::Refuse } else { Missing::Remake };
        let doors = Doors::open(
            workspace,
            config,
            flags.no_mount_cause.clone(),
            missing,
            sender.clone(),
            &credentials,
            tell,
        )?;
        if flags.stays {
            control::Host::stay(&**doors);
        }
        let git_guard = GitGuard::start(&doors, tell)?;
        let (config, store) = (&doors.config, &doors.store);
        let unmounted = move || _ = sender.send(Event::Quit);
        let recall = doors.recall.clone();
        let personal = Box::new(move || recall.personal.link_target());
        let held = doors.held_deletes.clone();
        let writable =
            doors.keys.is_some().then(|| mountpoint::writable_until_dropped(&config.mountpoint));
        let mount = if fuse {
            let mount =
                Mount::start(store, &config.mountpoint, mount_lock, personal, held, unmounted);
            Some(mount.map_err(NoFuse::from)?)
        } else {
            None
        };
        drop(writable);
        config.save(workspace)?;
        #[cfg(debug_assertions)]
        test_panics::install(store);

        registry::register(workspace, None);
        if workspace.is_personal() {
            personal::remember_location(&workspace.located()?.root);
        }

        let tool = Tool {
            store: store.clone(),
            recall: doors.recall.clone(),
            on_create: config.create,
            protection,
            secrets: config.secrets,
        };
        sockets[0].serve(move |stream| tool.serve(stream))?;
        let server = control::Server {
            store: store.clone(),
            recall: doors.recall.clone(),
            host: Arc::<Doors>::clone(&doors),
        };
        sockets[1].serve(move |stream| server.serve(stream))?;
        log::info!("started on the {} backend", config.backend);
        connections.note_use();
        let idle = Idle::watch(&doors, flags, &connections);
        Ok(Self {
            events,
            mount,
            sockets,
            connections,
            idle,
            own_files,
            git_guard,
            doors,
            _lock: lock,
        })
    }

    /// Serves until told to stop, or until a thread panics.
    pub fn run(mut self) -> anyhow::Result<()> {
        let asker = panics::catch(|| self.serve()).unwrap_or(None);
        panics::begin_closing();
        let Self { mount, sockets, git_guard, doors, _lock: lock, .. } = self;
        drop((mount, sockets, git_guard));
        let closed = doors.close();
        if closed.is_ok() {
            registry::register(&doors.workspace, Some(doors.counts_after_stop()));
        }
        log::info!("stopped");
        drop(lock);
        if let Err(panicked) = panics::check() {
            if let Some(asker) = asker {
                asker.send(Err(panicked.into()));
            }
            return Err(panicked.into());
        }
        match asker {
            Some(asker) => asker.send(closed),
            // This goes to the log, which holds no names.
            None if closed.as_ref().is_err_and(|error| error.is::<Incomplete>()) => {
                anyhow::bail!("the plain files lack some changes; the next start writes them")
            }
            None => _ = closed?,
        }
        Ok(())
    }

    /// Returns the connection that asked for the stop, if one did.
    fn serve(&mut self) -> Option<control::StopReply> {
        let mut patience = self.idle.as_ref().map_or(Duration::MAX, |idle| idle.time());
        let mut since = Instant::now();
        loop {
            let event = match self.events.recv_timeout(patience.saturating_sub(since.elapsed())) {
                Err(RecvTimeoutError::Timeout) => {
                    (patience, since) = (self.stop_if_idle().continue_value()?, Instant::now());
                    continue;
                }
                event => event.ok()?,
            };
            match event {
                Event::Stop(reply) => match self.mount.as_ref().map_or(Ok(()), Mount::unmount) {
                    Ok(()) => return Some(reply),
                    Err(busy) => reply.send(Err(busy)),
                },
                Event::OwnFileRemoved => {
                    if let Err(error) = self.stay_reachable() {
                        log::error!("stopping, since no command could reach the daemon: {error:#}");
                        return None;
                    }
                }
                Event::Quit => return None,
            }
        }
    }

    /// Continues with the time until the next look. Breaks once no request can come any more, and
    /// all are answered.
    fn stop_if_idle(&mut self) -> ControlFlow<(), Duration> {
        let Some(idle) = self.idle.clone() else { return Continue(Duration::MAX) };
        if let Continue(left) = idle.verdict(&self.doors) {
            return Continue(left);
        } else if self.mount.as_ref().is_some_and(Mount::has_open_files) {
            // The unmount would tell too, but only after the sockets have gone for a moment.
            return Continue(idle.time());
        }
        // First, so that a hook which finds no socket starts the next daemon.
        _ = self.doors.workspace.write_state(IDLE_MARK, b"");
        // The control socket first, since a client that gets a status there counts on the tool's.
        self.sockets.iter_mut().rev().for_each(Listener::pause);
        let mut verdict = idle.verdict(&self.doors);
        // A program may have its current folder there, or have opened a file just now.
        if verdict.is_break() && self.mount.as_ref().is_some_and(|it| it.unmount().is_err()) {
            verdict = Continue(idle.time());
        }
        if verdict.is_continue() && self.stay_reachable().is_ok() {
            self.doors.workspace.clear_idle_mark();
            return verdict;
        }
        self.connections.stop_reading();
        let deadline = Instant::now() + LAST_ANSWERS;
        while !self.connections.have_ended() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
            self.connections.stop_reading();
        }
        log::info!("nobody has used it for {} seconds", idle.time().as_secs());
        Break(())
    }

    /// Puts back sockets that were removed. Stopping instead would empty the memory backend.
    fn stay_reachable(&mut self) -> anyhow::Result<()> {
        anyhow::ensure!(!self.own_files.state_is_gone(), "{STATE} was removed");
        let [tool, control] = &mut self.sockets;
        match tool.restore() {
            Ok(()) => self.own_files.add_socket(tool.path()),
            Err(error) => log::error!("agents cannot connect: {error:#}"),
        }
        control.restore()?;
        // A store that was removed is rescued now, in case the daemon is killed later.
        _ = self.doors.store.check_writable();
        Ok(())
    }
}
