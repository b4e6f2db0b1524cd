//! The process that owns the store, opens its doors, and closes them in an order that loses nothing.

mod adoption;
mod backend;
mod config;
mod doctor;
mod doors;
mod git_guard;
mod launch;
mod listener;
mod lock;
mod migrate;
mod mountpoint;
mod process;
mod setup;
pub mod workspace;

use std::fs::File;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use crate::control;
use crate::mount::{self, Mount};
use crate::search::Search;
use crate::tool::{Protection, Tool};
pub use config::{Backend, Config};
pub use doctor::{Verdict, diagnose};
use doors::Doors;
pub use launch::{PASSPHRASE_VARIABLE, launch, run_launched};
use listener::Listener;
pub use lock::AlreadyRunning;
pub use migrate::Migration;
pub use setup::Flags;
use workspace::{CONTROL_SOCKET, MOUNT_LOCK, Workspace};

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
    /// A signal, or the mount was removed from outside.
    Quit,
    /// `memmount unmount`, which a busy mount refuses.
    Stop(control::StopReply),
}

/// Dropping it closes the fields in this order.
pub struct Daemon {
    events: Receiver<Event>,
    mount: Option<Mount>,
    _sockets: [Listener; 2],
    doors: doors::Open,
    _lock: File,
}

impl Daemon {
    /// Starts in the working directory, which is the workspace. Call from the main thread.
    pub fn start(flags: &Flags, tell: Tell<'_>) -> anyhow::Result<Self> {
        process::prepare();
        let workspace = Workspace::here()?;
        workspace.create()?;
        let lock = lock::take_store()?;
        migrate::switch(&workspace)?;
        let saved = Config::load(&workspace)?;
        let config = flags.apply(&saved)?;
        // The last daemon's guardian holds this until it has removed that daemon's mount.
        let mount_lock = lock::take(MOUNT_LOCK, || Ok(()))?;
        mount::clear_dead(&saved.mountpoint)?;
        setup::check_places(&config)?;
        let (protection, fuse) =
            (Protection::new(&config.protect)?, config.fuse && !flags.without_fuse);
        if fuse {
            mount::check_device()
                .and_then(|()| if mount::needs_helper() { mount::check_helper() } else { Ok(()) })
                .map_err(NoFuse::from)?;
            mount::clear_dead(&config.mountpoint)?;
        }
        if let Err(error) = git_guard::update() {
            log::warn!("the store is not guarded against `git clean`: {error}");
        }

        let (sender, events) = mpsc::channel();
        process::forward_signals(sender.clone())?;
        let sockets = [Listener::bind(&config.socket)?, Listener::bind(CONTROL_SOCKET.as_ref())?];
        let offer = flags.offer(&config);
        let doors = Doors::open(config, fuse, sender.clone(), &offer, tell)?;
        let (config, store) = (&doors.config, &doors.store);
        let unmounted = move || _ = sender.send(Event::Quit);
        let mount = || Mount::start(store, &config.mountpoint, mount_lock, unmounted);
        let shield = doors.keys.is_some().then(|| mountpoint::Shield::lift(&config.mountpoint));
        let mount = fuse.then(mount).transpose().map_err(NoFuse::from)?;
        drop(shield);
        config.save(&workspace)?;

        let search = Search::new(store);
        let tool = Tool {
            store: store.clone(),
            search: search.clone(),
            on_create: config.create,
            protection,
        };
        sockets[0].serve(move |stream| tool.serve(stream));
        let server =
            control::Server { store: store.clone(), search, host: Arc::<Doors>::clone(&doors) };
        sockets[1].serve(move |stream| server.serve(stream));
        log::info!("started on the {} backend", config.backend);
        Ok(Self { events, mount, _sockets: sockets, doors, _lock: lock })
    }

    /// Serves until told to stop.
    pub fn run(self) -> anyhow::Result<()> {
        let mut asker = None;
        while let Ok(Event::Stop(reply)) = self.events.recv() {
            match self.mount.as_ref().map_or(Ok(()), Mount::unmount) {
                Ok(()) => {
                    asker = Some(reply);
                    break;
                }
                busy => reply.send(busy),
            }
        }
        let Self { mount, _sockets: sockets, doors, _lock: lock, .. } = self;
        drop((mount, sockets));
        let closed = doors.close();
        log::info!("stopped");
        drop(lock);
        match asker {
            Some(asker) => asker.send(closed),
            None => closed?,
        }
        Ok(())
    }
}
