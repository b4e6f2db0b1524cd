//! Which of the memories' folders are kept out of the project's git.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::daemon::adoption::has_files;
use crate::git::{self, Checkouts, Excludes, Position};
use crate::os::places::followed;
use crate::store::ChangeNo;
use crate::workspace::{Backend, Config, GIT_STATE, Workspace};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tracking {
    /// Kept out of git. As of `change` and `position`, the folder held nothing of a checkout.
    Excluded { change: ChangeNo, position: Option<Position> },
    /// git tracked it as of `position`, though no setting says so.
    Tracked { position: Option<Position> },
    /// No longer in use. It is kept out of git while it has files.
    Former,
}

/// By their paths, which are relative if they are in the workspace.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Folders(pub BTreeMap<PathBuf, Tracking>);

/// The folders in which the memories appear, without symlinks. Call before the mount.
pub fn in_use(workspace: &Workspace, config: &Config) -> anyhow::Result<Vec<PathBuf>> {
    // Without a mount or plain files, what is at the mount point is someone else's.
    let mountpoint = Some(&*config.mountpoint).filter(|dir| !has_files(&workspace.path(dir)));
    let dirs = config.plain_files().into_iter().chain(mountpoint);
    let mut dirs: Vec<_> = dirs
        .map(|dir| workspace.saved_form(&followed(&workspace.path(dir))?))
        .collect::<Result<_, _>>()?;
    dirs.dedup();
    Ok(dirs)
}

impl Folders {
    pub fn load(workspace: &Workspace) -> Self {
        let saved = fs::read(workspace.path(GIT_STATE))
            .ok()
            .and_then(|text| serde_json::from_slice(&text).ok());
        saved.unwrap_or_default()
    }

    /// Writes them, unless they are as `before`.
    pub fn save(&self, workspace: &Workspace, before: &Self) {
        let write = || anyhow::Ok(workspace.write_state(GIT_STATE, &serde_json::to_vec(self)?)?);
        if self != before
            && let Err(error) = write()
        {
            log::warn!("cannot write {GIT_STATE}: {error}");
        }
    }

    /// Decides anew, at a start.
    pub fn decide(&self, start: &Start<'_>, in_use: &[PathBuf]) -> Self {
        let is_left = |(dir, tracking): &(&PathBuf, &Tracking)| {
            !in_use.contains(dir)
                && !matches!(tracking, Tracking::Tracked { .. })
                && has_files(&start.workspace.path(dir))
                && !matches!(is_in_index(&start.workspace.path(dir)), Ok(true))
        };
        let former = self.0.iter().filter(is_left).map(|(dir, _)| (dir.clone(), Tracking::Former));
        let current = in_use.iter().filter(|_| !start.config.tracked || start.is_encrypted);
        let current = current.map(|dir| (dir.clone(), start.tracking(dir, self.0.get(dir))));
        Self(former.chain(current).collect())
    }

    pub fn excluded(&self) -> impl Iterator<Item = &PathBuf> {
        let is_excluded = |tracking: &Tracking| !matches!(tracking, Tracking::Tracked { .. });
        self.0.iter().filter(move |(_, tracking)| is_excluded(tracking)).map(|(dir, _)| dir)
    }
}

pub fn is_in_index(dir: &Path) -> git::Result<bool> {
    Excludes::around(dir).map_or(Ok(false), |repository| repository.tracks(dir))
}

/// What a start knows.
pub struct Start<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    /// Its memories must not reach git as plaintext, whatever the settings say.
    pub is_encrypted: bool,
    pub head: ChangeNo,
}

impl Start<'_> {
    /// `git add`, `git rm` and a commit change whether the folder is tracked. A checkout does not,
    /// or a visit to another branch would put every memory into git, or hide them from it.
    fn tracking(&self, dir: &Path, last: Option<&Tracking>) -> Tracking {
        let path = self.workspace.path(dir);
        let since = match last {
            Some(Tracking::Excluded { position, .. } | Tracking::Tracked { position }) => {
                position.as_ref()
            }
            Some(Tracking::Former) | None => None,
        };
        let (checkouts, in_index) = (Checkouts::since(&path, since), is_in_index(&path));
        let in_head = checkouts.as_ref().is_some_and(|it| it.head_has_folder);
        let committed = checkouts.as_ref().and_then(Checkouts::committed_folder);
        let Ok(in_index) = in_index else {
            // While git cannot tell, all stays as it was.
            return match last {
                Some(last @ Tracking::Tracked { .. }) if !self.is_encrypted => last.clone(),
                _ => self.excluded(last, None),
            };
        };
        let is_tracked = match last {
            _ if self.is_encrypted => false,
            Some(Tracking::Excluded { .. }) if in_index => !in_head || committed == Some(true),
            Some(Tracking::Tracked { .. }) if !in_index => {
                !in_head && committed != Some(false) && git::has_elsewhere(&path).unwrap_or(true)
            }
            _ => in_index,
        };
        let position = checkouts.and_then(|it| it.position);
        if is_tracked { Tracking::Tracked { position } } else { self.excluded(last, position) }
    }

    fn excluded(&self, last: Option<&Tracking>, position: Option<Position>) -> Tracking {
        match last {
            // The numbers of a store in RAM begin anew.
            Some(last @ Tracking::Excluded { change, .. })
                if self.config.backend != Backend::Memory && *change <= self.head =>
            {
                last.clone()
            }
            _ => Tracking::Excluded { change: self.head, position },
        }
    }
}
