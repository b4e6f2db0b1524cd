//! What `status` says of a running daemon.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::conflicts;
use super::doors::Doors;
use crate::doors::mirror::Mirror;
use crate::os::places::absolute;
use crate::protocol::{MirrorState, MirrorStatus, ReviewCount, Status, advice};
use crate::recall::catalog::Flaws;
use crate::store::{MemPath, Review};
use crate::text;
use crate::workspace::Secrets;
use crate::workspace::registry::Counts;

impl Doors {
    pub(super) fn describe(&self) -> anyhow::Result<Status> {
        let (config, tree, flawed) =
            (&self.config, self.store.tree(), self.recall.catalog.flawed());
        let totals = tree.totals();
        let unwritable =
            self.store.check_writable_without_waiting().err().map(|error| error.to_string());
        let plain_files = self.folder.as_ref().and_then(|folder| folder.problem());
        let unmounted = self.no_mount_cause.as_ref();
        let unmounted = unmounted.map(|why| format!("not mounted: {}", why.replace('\n', ". ")));
        let (search, search_reason) = self.recall.search.status();
        Ok(Status {
            running: true,
            asked_for: self.is_asked_for.load(std::sync::atomic::Ordering::SeqCst),
            pid: Some(std::process::id()),
            version: Some(env!("CARGO_PKG_VERSION").into()),
            backend: Some(config.backend.to_string()),
            encrypted: Some(self.keys.is_some()),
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
            personal: self.recall.personal.shown().map(|workspace| workspace.root),
            search: Some(search),
            search_reason,
            search_lacks_model: self.recall.search.lacks_model(),
            remote: self.remotes.get().map(|remote| remote.status()),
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
                advice::history_warning(&self.store),
                conflicts::markers_warning(config, &tree, &flawed),
                conflicts::open_warning(&self.store),
                self.credential_warning(&flawed),
                self.recall.personal.warning(),
                self.recall.search.warning(),
            ]
            .into_iter()
            .flatten()
            .chain(self.remotes.get().iter().flat_map(|remote| remote.warnings()))
            .collect(),
        })
    }

    pub(super) fn counts_after_stop(&self) -> Counts {
        let tree = self.store.tree();
        match self.store.options.is_volatile {
            true => Counts { memories: 0, pending: 0 },
            false => {
                Counts { memories: tree.totals().files, pending: tree.review_states().count() }
            }
        }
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
