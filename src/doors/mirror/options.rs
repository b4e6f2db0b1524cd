//! The mirror's settings, and the places where its file may not be.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::links;
use crate::os::places::resolved;
use crate::store::Review;
use crate::workspace::{Config, STATE, Workspace};

pub struct Options {
    /// The paths below are relative to it.
    pub workspace: Workspace,
    pub path: PathBuf,
    pub budget: Option<u64>,
    pub allow_credentials: bool,
    pub review: Review,
    /// The mount and the store. A mirror in there would mirror itself.
    pub forbidden: Vec<PathBuf>,
    /// The mirror file of the workspace in some other folder, if it has one.
    pub mirror_of: fn(&Path) -> Option<PathBuf>,
}

impl Options {
    /// None without a mirror.
    pub fn of(workspace: &Workspace, config: &Config) -> Option<Self> {
        let forbidden =
            config.plain_files().into_iter().chain([&config.mountpoint, Path::new(STATE)]);
        Some(Self {
            // So that the file has a parent folder to watch.
            workspace: Workspace { root: workspace.dir().into() },
            path: config.mirror.clone()?,
            budget: config.mirror_budget,
            allow_credentials: config.mirror_credentials,
            review: config.review,
            forbidden: forbidden.map(Path::to_owned).collect(),
            mirror_of: |root| {
                Some(root.join(Config::load(&Workspace { root: root.to_owned() }).ok()?.mirror?))
            },
        })
    }

    /// The file, then each path that it leads to as a symlink.
    pub(super) fn links(&self) -> Vec<PathBuf> {
        links::follow(&self.workspace.path(&self.path))
    }

    pub(super) fn check_place(&self, path: &Path) -> anyhow::Result<()> {
        for folder in &self.forbidden {
            let inside = resolved(path)?.starts_with(resolved(&self.workspace.path(folder))?);
            ensure!(
                !inside,
                "a mirror cannot be inside {}; choose another --mirror",
                folder.display()
            );
        }
        Ok(())
    }

    pub fn check(&self) -> anyhow::Result<()> {
        self.links().iter().try_for_each(|path| self.check_place(path))
    }
}
