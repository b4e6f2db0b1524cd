//! The store, and the doors that keep files in step with it.

use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::{Context, ensure};

use super::workspace::{absolute, resolved};
use super::{Config, Event, backend};
use crate::control::{Host, Status, StopReply};
use crate::folder::Folder;
use crate::store::Store;

pub struct Doors {
    pub config: Config,
    pub store: Arc<Store>,
    folder: Option<Arc<Folder>>,
    events: Sender<Event>,
}

/// Closes the doors also when a start fails half way.
pub struct Open(Arc<Doors>);

/// Makes sure that the mount will hide nothing.
fn prepare_mountpoint(dir: &Path) -> anyhow::Result<()> {
    let shown = dir.display();
    let listing = fs::create_dir_all(dir).and_then(|()| fs::read_dir(dir));
    ensure!(
        listing.with_context(|| format!("cannot mount at {shown}"))?.next().is_none(),
        "{shown} is not empty, and the mount would hide its files\n\
         Move it aside, mount, and then bring them in with `memmount import`."
    );
    Ok(())
}

impl Doors {
    pub(super) fn open(
        config: Config,
        events: Sender<Event>,
        notices: &mut Vec<String>,
    ) -> anyhow::Result<Open> {
        let plain = config.plain_files().map(resolved).transpose()?;
        let covered = config.fuse && plain == Some(resolved(&config.mountpoint)?);
        if config.fuse && !covered {
            prepare_mountpoint(&config.mountpoint)?;
        }
        let store = backend::open(&config, notices)?;
        let folder = config.plain_files().map(|dir| Folder::open(&store, dir, covered)).transpose();
        let folder = folder.inspect_err(|_| _ = store.close())?;
        Ok(Open(Arc::new(Self { config, store, folder, events })))
    }
}

impl Open {
    /// Saves the last edits. A second call does nothing.
    pub fn close(&self) -> anyhow::Result<()> {
        if !self.store.begin_closing() {
            return Ok(());
        }
        let written = self.folder.as_ref().map_or(Ok(()), |folder| folder.stop());
        self.store.close()?;
        written
    }
}

impl Deref for Open {
    type Target = Arc<Doors>;

    fn deref(&self) -> &Arc<Doors> {
        &self.0
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        _ = self.close();
    }
}

impl Host for Doors {
    fn status(&self) -> anyhow::Result<Status> {
        let (config, totals) = (&self.config, self.store.tree().totals());
        let unwritable = self.store.check_writable().err().map(|error| error.to_string());
        let plain_files = self.folder.as_ref().and_then(|folder| folder.problem());
        Ok(Status {
            running: true,
            pid: Some(std::process::id()),
            backend: Some(config.backend.to_string()),
            mountpoint: config.fuse.then(|| absolute(&config.mountpoint)).transpose()?,
            socket: Some(absolute(&config.socket)?),
            files: Some(totals.files),
            bytes: Some(totals.bytes),
            warnings: [unwritable, plain_files, self.store.history_warning()]
                .into_iter()
                .flatten()
                .collect(),
        })
    }

    fn stop(&self, reply: StopReply) {
        _ = self.events.send(Event::Stop(reply));
    }
}
