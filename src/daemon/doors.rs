//! The store, and the doors that keep files in step with it.

use std::fs;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::{Context, ensure};

use super::{Backend, Config, Event, backend};
use crate::control::{Host, MirrorState, MirrorStatus, Status, StopReply};
use crate::folder::Folder;
use crate::mirror::Mirror;
use crate::places::{absolute, resolved};
use crate::store::Store;
use crate::{git, text};

pub struct Doors {
    pub config: Config,
    pub store: Arc<Store>,
    folder: Option<Arc<Folder>>,
    mirror: Option<Arc<Mirror>>,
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
        let mirror =
            config.mirror_options().map(|options| Mirror::open(&store, options)).transpose();
        let mirror = mirror.inspect_err(|_| _ = store.close())?;
        let doors = Self { config, store, folder, mirror, events };
        notices.extend(doors.mirror_notices());
        Ok(Open(Arc::new(doors)))
    }

    fn mirror_notices(&self) -> Vec<String> {
        let Some((mirror, path)) = self.mirror.as_ref().zip(self.config.mirror.as_ref()) else {
            return Vec::new();
        };
        let (report, shown, files) =
            (mirror.report(), path.display(), self.store.tree().totals().files);
        let mut notices =
            Vec::from_iter(report.problem.iter().map(|it| format!("The mirror is paused: {it}")));
        notices.extend(report.warnings().iter().map(|warning| format!("{shown}: {warning}")));
        if self.config.backend == Backend::Memory && files > 0 {
            notices.push(format!("Reloaded {} from {shown}.", text::count(files, "memory")));
        }
        let tracked = |path: &Path| git::tracks(".".as_ref(), path.as_os_str());
        if self.config.plain_files().is_some_and(tracked) && tracked(path) {
            notices.push(format!(
                "git tracks both {shown} and the memories. The memories then follow the branch, and \
                 each checkout rewrites {shown}; track only one of them."
            ));
        }
        notices
    }
}

impl Open {
    /// Saves the last edits. A second call does nothing.
    pub fn close(&self) -> anyhow::Result<()> {
        if !self.store.begin_closing() {
            return Ok(());
        }
        self.mirror.iter().for_each(|mirror| mirror.stop());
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

fn mirror_status((mirror, path): (&Arc<Mirror>, &Path)) -> anyhow::Result<MirrorStatus> {
    let report = mirror.report();
    let state = if report.problem.is_some() { MirrorState::Paused } else { MirrorState::Ok };
    Ok(MirrorStatus {
        path: absolute(path)?,
        state,
        warnings: report.warnings(),
        problem: report.problem,
    })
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
            mirror: self
                .mirror
                .as_ref()
                .zip(config.mirror.as_deref())
                .map(mirror_status)
                .transpose()?,
            warnings: [unwritable, plain_files, self.store.history_warning()]
                .into_iter()
                .flatten()
                .collect(),
        })
    }

    fn sync(&self) -> anyhow::Result<()> {
        let advice =
            "there is no mirror\nRun `memmount unmount`, then `memmount mount --mirror AGENTS.md`.";
        self.mirror.as_ref().context(advice)?.sync()
    }

    fn stop(&self, reply: StopReply) {
        _ = self.events.send(Event::Stop(reply));
    }
}
