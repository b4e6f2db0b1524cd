//! The store, and the doors that keep files in step with it.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::Sender;

use anyhow::Context;

use super::backend::{self, Storage};
use super::remotes::Remotes;
use super::{Event, Tell, adoption, migrate, mountpoint, names};
use crate::doors::folder::{Folder, Missing};
use crate::doors::mirror::{self, Mirror};
use crate::doors::mount::HeldDeletes;
use crate::keys::{Credentials, Keys};
use crate::os::places::resolved;
use crate::recall::Recall;
use crate::recall::catalog::Catalog;
use crate::recall::citations::Project;
use crate::store::{Awaited, Store};
use crate::workspace::{Backend, Config, DATABASE, Workspace};
use crate::{git, text};

pub struct Doors {
    pub workspace: Workspace,
    pub config: Config,
    pub(super) fuse: bool,
    /// Someone has run `mount` or `serve`.
    pub(super) is_asked_for: AtomicBool,
    /// Why there is no mount, although the set-up asks for one.
    pub(super) no_mount_cause: Option<String>,
    /// A notice of this start, which nobody has read if an agent caused that.
    pub(super) renamed: Option<String>,
    pub store: Arc<Store>,
    pub keys: Option<Arc<Keys>>,
    pub recall: Arc<Recall>,
    pub folder: Option<Arc<Folder>>,
    pub held_deletes: Arc<HeldDeletes>,
    pub(super) mirror: Option<Arc<Mirror>>,
    pub(super) remotes: Arc<Remotes>,
    pub(super) events: Sender<Event>,
}

/// Closes the doors also when a start fails half way.
pub struct Open(Arc<Doors>);

impl Doors {
    pub(super) fn open(
        workspace: &Workspace,
        config: Config,
        no_mount_cause: Option<String>,
        missing: Missing,
        events: Sender<Event>,
        credentials: &Credentials,
        tell: Tell<'_>,
    ) -> anyhow::Result<Open> {
        let fuse = config.fuse && no_mount_cause.is_none();
        let plain = config.plain_files().map(resolved).transpose()?;
        let covered = fuse && plain == Some(resolved(&config.mountpoint)?);
        let exposed = fuse && !covered;
        let is_new = !workspace.path(DATABASE).exists();
        // A refusal here leaves no new store behind. An old store's own errors come first.
        if is_new {
            if exposed {
                mountpoint::prepare(&config.mountpoint)?;
            }
            adoption::check_first(&config)?;
        }
        let storage = Storage::open(workspace, &config, credentials, tell)?;
        let store = storage.store(&config)?;
        let prepared = migrate::clean_up(workspace, &store, tell)
            .and_then(|()| backend::upgrade(&store, tell))
            .and_then(|()| if exposed { mountpoint::prepare(&config.mountpoint) } else { Ok(()) });
        prepared.inspect_err(|_| _ = store.close())?;
        if let Some(notice) = backend::rescued_notice(workspace) {
            tell(notice);
        }
        let renamed = names::mend(&config, &store, is_new);
        if let Some(notice) = &renamed {
            tell(format!("Note: {notice}."));
        }
        let own_places = [config.plain_files(), Some(&config.mountpoint), config.mirror.as_deref()];
        let own_places = own_places.into_iter().flatten().map(Path::to_owned).collect();
        let project = Project::new(workspace.clone(), own_places);
        let catalog = Catalog::open(&store, Some(project).filter(|_| !workspace.is_personal()));
        let folder = config.plain_files().map(|dir| Folder::open(&store, dir, covered, missing));
        let folder = folder.transpose();
        let folder = folder.inspect_err(|_| _ = store.close())?;
        if let Some(notice) = adoption::notice(workspace, &config, &store, is_new) {
            tell(notice);
        }
        mirror::sweep(workspace, config.mirror.as_deref());
        let keys = storage.keys.map(Arc::new);
        let remotes = Remotes::new(workspace, &store, keys.clone());
        let mirror = open_mirror_and_remote(workspace, &store, &remotes, &config);
        let mirror = mirror.inspect_err(|_| _ = store.close())?;
        let recall = Arc::new(Recall::new(&store, catalog, workspace, &config));
        let doors = Self {
            workspace: workspace.clone(),
            config,
            fuse,
            no_mount_cause,
            renamed,
            store,
            keys,
            remotes,
            recall,
            folder,
            held_deletes: Arc::default(),
            is_asked_for: AtomicBool::new(false),
            mirror,
            events,
        };
        let unwritable = doors.store.check_writable().err();
        let unwritable = unwritable.map(|error| format!("Only reads work for now: {error}"));
        unwritable.into_iter().chain(doors.mirror_notices()).for_each(tell);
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
        let tracked =
            |path: &Path| matches!(git::tracks(self.workspace.dir(), path.as_os_str()), Ok(true));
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
    /// Saves the last edits. Returns why the last push failed, if it did. A second call does nothing.
    pub fn close(&self) -> anyhow::Result<Option<String>> {
        if !self.store.begin_closing() {
            return Ok(None);
        }
        if let Some(mirror) = &self.mirror {
            mirror.stop();
        }
        let mut unpushed = None;
        if let Some(remote) = self.remotes.get() {
            self.store.subscribers.refresh(Awaited::All);
            unpushed = remote.stop().err().map(|error| format!("{error:#}"));
            if self.config.backend == Backend::Memory {
                _ = remote.discard_repository();
            }
        }
        let written = self.folder.as_ref().map_or(Ok(()), |folder| folder.stop());
        let complete = self.folder.as_ref().map_or(Ok(()), |folder| folder.check_complete());
        self.recall.stop();
        let closed = self.store.close().map_err(anyhow::Error::from);
        let closed = match (closed, complete) {
            (Err(store), Err(files)) => Err(anyhow::Error::from(files).context(store)),
            (closed, complete) => closed.and(complete.map_err(Into::into)).and(written),
        };
        match unpushed {
            Some(_) => {
                closed.context("the last push failed, and that is not all").map(|()| unpushed)
            }
            None => closed.map(|()| None),
        }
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

/// A store that has synced before lets the mirror ask the remote. Any other reads its mirror
/// first, so that its first sync finds that copy.
fn open_mirror_and_remote(
    workspace: &Workspace,
    store: &Arc<Store>,
    remotes: &Arc<Remotes>,
    config: &Config,
) -> anyhow::Result<Option<Arc<Mirror>>> {
    if store.is_on_several_machines()? {
        remotes.resume(config)?;
    }
    let open = |options| Mirror::open(store, options, remotes.clone());
    let mirror = mirror::Options::of(workspace, config).map(open);
    let mirror = mirror.transpose()?;
    remotes.resume(config).map(|()| mirror)
}
