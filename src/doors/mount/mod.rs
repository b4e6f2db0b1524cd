//! The door for editors, grep and git: the store as a FUSE file system.
//!
//! The kernel caches everything, and is told exactly what changes. A file that another door
//! changes gets a new inode, as after an atomic rename, so no reader sees a mix of two texts.

mod arguments;
mod background;
mod dispatcher;
mod fs;
mod fuse;
mod guardian;
mod held;
mod intent;
mod invalidator;
mod lanes;
mod mount_point;
mod refusal;
mod system;

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, bail};
use fuser::{Config, Filesystem, MountOption, Session};
use parking_lot::Mutex;

use crate::store::{Awaited, Store};
use dispatcher::Dispatcher;
use fuse::{Fuse, PersonalFolder};
use guardian::Guardian;
pub use guardian::guard;
pub use held::HeldDeletes;
use mount_point::MountPoint;
pub use system::{
    check_device, check_helper, clear_dead, clearing_command, connection, is_dead, needs_helper,
};

fn open<F: Filesystem>(filesystem: F, dir: &Path) -> anyhow::Result<Session<F>> {
    let mut config = Config::default();
    // No more than these: Ubuntu's AppArmor profile refuses a mount with `noatime`, for one.
    config.mount_options = vec![
        MountOption::FSName(system::NAME.into()),
        MountOption::DefaultPermissions,
        MountOption::NoDev,
        MountOption::NoSuid,
    ];
    Session::new(filesystem, dir, &config).map_err(|error| refusal::explain(dir, &error))
}

/// Mounts an empty file system at `dir` with the store's options, and unmounts it.
pub fn try_out(dir: &Path) -> anyhow::Result<()> {
    struct Nothing;
    impl Filesystem for Nothing {}
    let session = open(Nothing, dir)?;
    thread::spawn(move || session.run());
    system::detach(dir)
        .with_context(|| format!("cannot remove a trial mount; run `{}`", clearing_command(dir)))
}

pub struct Mount {
    /// Found again after the workspace has moved, or a symlink to it has changed.
    place: MountPoint,
    dispatcher: Arc<Dispatcher>,
    /// Held while the guardian has the mount open, which would make an unmount fail as busy.
    guardian_inside: Arc<Mutex<()>>,
    _guardian: Guardian,
}

impl Mount {
    /// Mounts the store at `dir`. `ended` is called when the mount is gone, whoever removed it.
    pub fn start(
        store: &Arc<Store>,
        dir: &Path,
        lock: File,
        personal: PersonalFolder,
        held: Arc<HeldDeletes>,
        ended: impl FnOnce() + Send + 'static,
    ) -> anyhow::Result<Self> {
        let (guardian, channel) =
            Guardian::spawn(dir, lock).context("cannot start the mount's guardian")?;
        let (dispatcher, place) =
            (Dispatcher::new(store, MountPoint::new(dir)?), MountPoint::new(dir)?);
        dispatcher.fs.lock().held_deletes = held;
        let session = open(Fuse::new(dispatcher.clone(), guardian.pid(), personal), dir)?;
        _ = dispatcher.invalidator.kernel.set(session.notifier());
        _ = dispatcher.device.set(session.as_fd().try_clone_to_owned()?);
        thread::spawn(move || {
            if let Err(error) = session.run() {
                log::error!("the mount ended: {error}");
            }
            ended();
        });
        let chores = dispatcher.clone();
        dispatcher.invalidator.chores_alarm.on_ring(move || background::run_chores(&chores));
        let (events, connection) = (dispatcher.clone(), system::connection(dir));
        let guardian_inside = Arc::<Mutex<()>>::default();
        let inside = guardian_inside.clone();
        if let Some(connection) = connection {
            thread::spawn(move || {
                background::run_watch_events(&events, (channel, &inside), connection)
            });
        }
        Ok(Self { place, dispatcher, guardian_inside, _guardian: guardian })
    }

    pub fn has_open_files(&self) -> bool {
        self.dispatcher.fs.lock().has_open_files()
    }

    /// Unmounts, unless a program still uses the mount.
    pub fn unmount(&self) -> anyhow::Result<()> {
        self.dispatcher.fs.closings.wait(Awaited::All);
        let path = self.place.path();
        let (dir, _guardian_is_out) = (path.display(), self.guardian_inside.lock());
        match system::unmount(&path) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => bail!(
                "{dir} is busy: a program has a file open in it, or is working in it\n\
                 Close that (`fuser -vm {dir}` names it), and try again."
            ),
            result => result.with_context(|| format!("cannot unmount {dir}")),
        }
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        self.dispatcher.fs.closings.wait(Awaited::All);
        self.dispatcher.write_alone(|fs| fs.stop());
        if let Err(error) = system::detach(&self.place.path()) {
            log::error!("cannot unmount: {error}");
        }
        self.dispatcher.invalidator.chores_alarm.stop();
        self.dispatcher.invalidator.watch_alarm.stop();
        _ = self.dispatcher.write_alone(|fs| fs.delete_hidden(|_, _| true));
        _ = self.dispatcher.write_alone(|fs| fs.put_back_overdue(|_| true));
    }
}
