//! The store, and the doors that keep files in step with it.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use anyhow::Context;

use super::backend::{self, Storage};
use super::remotes::Remotes;
use super::{Event, Tell, adoption, conflicts, migrate, mountpoint, names};
use crate::doors::control::{Host, StopReply};
use crate::doors::folder::{Folder, Missing};
use crate::doors::mirror::{self, Mirror};
use crate::doors::mount::HeldDeletes;
use crate::doors::remote::Remote;
use crate::keys::{Credentials, Keys};
use crate::os::places::{absolute, resolved};
use crate::protocol::advice::history_warning;
use crate::protocol::{MirrorState, MirrorStatus, Outcome, ReviewCount, Status};
use crate::recall::Recall;
use crate::recall::tidy::{Flaws, Project, Tidy};
use crate::store::{Author, Awaited, Done, MemPath, Review, SecretText, Store};
use crate::workspace::{Address, Backend, Config, DATABASE, STATE, Secrets, personal};
use crate::{git, text};

pub struct Doors {
    pub config: Config,
    fuse: bool,
    /// Why there is no mount, although the set-up asks for one.
    no_mount_cause: Option<String>,
    /// A notice of this start, which nobody has read if an agent caused that.
    renamed: Option<String>,
    pub store: Arc<Store>,
    pub keys: Option<Arc<Keys>>,
    pub recall: Arc<Recall>,
    pub folder: Option<Arc<Folder>>,
    pub held_deletes: Arc<HeldDeletes>,
    mirror: Option<Arc<Mirror>>,
    remotes: Arc<Remotes>,
    events: Sender<Event>,
}

/// Closes the doors also when a start fails half way.
pub struct Open(Arc<Doors>);

impl Doors {
    pub(super) fn open(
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
        // Before a new store is made, but after an old one has had its say.
        let is_new = !Path::new(DATABASE).exists();
        (exposed && is_new).then(|| mountpoint::prepare(&config.mountpoint)).transpose()?;
        is_new.then(|| adoption::check_first(&config)).transpose()?;
        let storage = Storage::open(&config, credentials, tell)?;
        let store = storage.store(&config)?;
        let prepared = migrate::clean_up(&store, tell)
            .and_then(|()| backend::upgrade(&store, tell))
            .and_then(|()| exposed.then(|| mountpoint::prepare(&config.mountpoint)).transpose());
        prepared.inspect_err(|_| _ = store.close())?;
        backend::rescued_notice().into_iter().for_each(&mut *tell);
        let renamed = names::mend(&config, &store, is_new);
        renamed.iter().for_each(|notice| tell(format!("Note: {notice}.")));
        let own_folders = config.plain_files().into_iter().chain([&*config.mountpoint]);
        let project = Project::new(own_folders.map(Path::to_owned).collect());
        let tidy = Tidy::open(&store, Some(project).filter(|_| !personal::is_at(".".as_ref())));
        let folder = config.plain_files().map(|dir| Folder::open(&store, dir, covered, missing));
        let folder = folder.transpose();
        let folder = folder.inspect_err(|_| _ = store.close())?;
        adoption::notice(&config, &store, is_new).into_iter().for_each(&mut *tell);
        mirror::sweep(STATE.as_ref(), config.mirror.as_deref());
        let keys = storage.keys.map(Arc::new);
        let remotes = Remotes::new(&store, keys.clone());
        let mirror = open_mirror_and_remote(&store, &remotes, &config);
        let mirror = mirror.inspect_err(|_| _ = store.close())?;
        let recall = Arc::new(Recall::new(&store, tidy, &config));
        let doors = Self {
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
            mirror,
            events,
        };
        let unwritable = doors.store.check_writable().err();
        let unwritable = unwritable.map(|error| format!("Only reads work for now: {error}"));
        unwritable.into_iter().chain(doors.mirror_notices()).for_each(tell);
        Ok(Open(Arc::new(doors)))
    }

    fn credential_warning(&self, flawed: &BTreeMap<MemPath, Flaws>) -> Option<String> {
        let paths =
            text::some(flawed.iter().filter(|(_, it)| !it.credentials.is_empty()).map(|it| it.0));
        (self.config.secrets != Secrets::Allow && !paths.is_empty()).then(|| {
            format!(
                "there is a credential in {paths}; `memmount redact --text -` erases that secret; {}",
                text::credential::FALSE_ALARM
            )
        })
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
        let tracked = |path: &Path| matches!(git::tracks(".".as_ref(), path.as_os_str()), Ok(true));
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
        self.mirror.iter().for_each(|mirror| mirror.stop());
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
        self.recall.tidy.stop();
        self.recall.search.stop();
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
    store: &Arc<Store>,
    remotes: &Arc<Remotes>,
    config: &Config,
) -> anyhow::Result<Option<Arc<Mirror>>> {
    if store.is_on_several_machines()? {
        remotes.resume(config)?;
    }
    let open = |options| Mirror::open(store, options, remotes.clone());
    let mirror = mirror::Options::of(config).map(open);
    let mirror = mirror.transpose()?;
    remotes.resume(config).map(|()| mirror)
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

impl Doors {
    fn verdict_on_deletes(&self, verb: &str, done: Done<usize>) -> anyhow::Result<Outcome> {
        anyhow::ensure!(
            done.value > 0,
            "no deletes are held; `memmount status` has a warning when some are"
        );
        let summary = format!("{verb} {}", text::count(done.value, "memory"));
        Ok(Outcome { summary, change: done.change, personal: self.recall.is_personal_store() })
    }
}

impl Host for Doors {
    fn status(&self) -> anyhow::Result<Status> {
        let (config, tree, flawed) = (&self.config, self.store.tree(), self.recall.tidy.flawed());
        let totals = tree.totals();
        let unwritable =
            self.store.check_writable_without_waiting().err().map(|error| error.to_string());
        let plain_files = self.folder.as_ref().and_then(|folder| folder.problem());
        let unmounted = self.no_mount_cause.as_ref();
        let unmounted = unmounted.map(|why| format!("not mounted: {}", why.replace('\n', ". ")));
        let (search, search_reason) = self.recall.search.status();
        Ok(Status {
            running: true,
            pid: Some(std::process::id()),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            backend: Some(config.backend.to_string()),
            mountpoint: self.fuse.then(|| absolute(&config.mountpoint)).transpose()?,
            socket: Some(absolute(&config.socket)?),
            files: Some(totals.files),
            bytes: Some(totals.bytes),
            mirror: self
                .mirror
                .as_ref()
                .zip(config.mirror.as_deref())
                .map(mirror_status)
                .transpose()?,
            personal: self.recall.shown().map(|workspace| workspace.root),
            search: Some(search),
            search_reason,
            remote: self.remote().map(|remote| remote.status()),
            review: Some(ReviewCount {
                required: config.review == Review::Required,
                pending: tree.review_states().count(),
            }),
            warnings: [
                unwritable,
                unmounted,
                self.renamed.clone(),
                plain_files,
                self.held_deletes.warning(&self.store),
                history_warning(&self.store),
                conflicts::markers_warning(config, &tree, &flawed),
                conflicts::open_warning(&self.store),
                self.credential_warning(&flawed),
                self.recall.warning(),
                self.recall.search.warning(),
            ]
            .into_iter()
            .flatten()
            .chain(self.remote().iter().flat_map(|remote| remote.warnings()))
            .collect(),
        })
    }

    fn sync(&self, take_branch: bool) -> anyhow::Result<Vec<String>> {
        let mirror = |take_branch| {
            let behind = self.mirror.as_ref()?.sync(take_branch);
            Some(
                behind
                    .map(|why| Vec::from_iter(why.map(|it| format!("The mirror is behind: {it}")))),
            )
        };
        let Some(remote) = self.remote() else {
            let advice = "there is no mirror, and no remote\nRun `memmount unmount`, then `memmount mount --mirror AGENTS.md`. \
                Or run `memmount remote add URL`.";
            return mirror(take_branch).context(advice)?;
        };
        // Before the remote, for its edits, and after it, for what has come. Neither holds up the other.
        _ = mirror(take_branch);
        let synced = remote
            .sync(None)
            .context("the sync with the remote failed, and the daemon tries again");
        let mut notices = synced.and(mirror(false).transpose())?.unwrap_or_default();
        notices.extend(remote.held_warning().map(|it| format!("Not everything was pushed: {it}")));
        Ok(notices)
    }

    fn confirm_deletes(&self, author: &Author) -> anyhow::Result<Outcome> {
        let done = match self.remote() {
            Some(remote) => Done { value: remote.confirm_deletes()?, change: None },
            None => self.held_deletes.confirm(&self.store, author)?,
        };
        self.verdict_on_deletes("Deleted", done)
    }

    fn undo_deletes(&self, author: &Author) -> anyhow::Result<Outcome> {
        let done = match self.remote() {
            Some(remote) => remote.undo_deletes(author)?,
            None => Done { value: self.held_deletes.dismiss(&self.store), change: None },
        };
        self.store.acknowledge()?;
        self.verdict_on_deletes("Kept", done)
    }

    fn remote(&self) -> Option<Arc<Remote>> {
        self.remotes.get()
    }

    fn add_remote(&self, address: Address, credentials: Credentials) -> anyhow::Result<()> {
        self.remotes.add(address, credentials, &self.config)
    }

    fn remove_remote(&self) -> anyhow::Result<()> {
        self.remotes.remove()
    }

    fn recall(&self) -> &Recall {
        &self.recall
    }

    fn flush_without(&self, secret: &SecretText) -> Vec<String> {
        let mirror = self.mirror.as_ref().and_then(|mirror| mirror.redact(secret).err());
        let folder = self.folder.as_ref().and_then(|folder| {
            folder
                .checkpoint()
                .map_or_else(|error| Some(format!("{error:#}")), |()| folder.problem())
        });
        let mirror = mirror.map(|why| format!("the mirror, since {why:#}"));
        mirror
            .into_iter()
            .chain(folder.map(|why| format!("the plain files, since {why}")))
            .collect()
    }

    fn copies_elsewhere(&self) -> Vec<String> {
        let in_git = "git's commits, stashes and clones, if they have the mirror or the memories";
        let others =
            "the mirrors of the other machines, and the backups and old pages of the server";
        let rescued =
            backend::rescued_notice().map(|_| "the rescued stores in .memmount/".to_owned());
        let always = "exports, backups, and the transcripts of agents that have read it";
        let places = [Some(in_git), self.store.is_shared().then_some(others), Some(always)];
        places
            .into_iter()
            .flatten()
            .map(str::to_owned)
            .chain(rescued)
            .chain(self.remote().map(|it| it.redaction_advice()))
            .collect()
    }

    fn keys(&self) -> anyhow::Result<&Keys> {
        self.keys
            .as_deref()
            .context("this store has no keys; `memmount migrate --help` shows how to encrypt it")
    }

    fn stop(&self, reply: StopReply) {
        _ = self.events.send(Event::Stop(reply));
    }
}
