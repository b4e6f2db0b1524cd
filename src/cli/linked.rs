//! `mount` and `serve` in a linked worktree. Nothing of the store may live there, since
//! `git worktree remove` deletes all that is.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::choice::{Reason, current_folder};
use super::{Context, output};
use crate::daemon::{Flags, git_guard};
use crate::git::{self, Worktree};
use crate::os::places::absolute;
use crate::workspace::{Backend, Config, Workspace};

pub struct Linked(Worktree);

impl Linked {
    /// The linked worktree that the command runs in, if it uses the main one's workspace.
    pub fn around(context: &Context) -> anyhow::Result<Option<Self>> {
        if !matches!(context.reason, Reason::Nearest | Reason::MainWorktree) {
            return Ok(None);
        }
        let root = &context.workspace.root;
        let is_shared = |it: &Worktree| root.starts_with(&it.main) && !root.starts_with(&it.top);
        // jj would commit a link in a workspace that has no `.git`.
        let is_gits = |it: &Worktree| it.top.join(".git").is_file();
        Ok(Worktree::around(&current_folder()?).filter(|it| is_shared(it) && is_gits(it)).map(Self))
    }

    /// The same place in the main worktree, if `path` is in this one.
    pub fn in_main(&self, path: &Path) -> Option<PathBuf> {
        self.0.in_main(path)
    }

    /// Makes the paths in this worktree mean the same places in the main one.
    pub fn redirect(&self, flags: &mut Flags, backend: Backend) -> anyhow::Result<()> {
        ensure!(
            flags.mirror.is_none() || self.0.has_main_checkout()?,
            "a mirror is kept in the main worktree, and a bare repository has none\n\
             Leave out --mirror, or give this worktree a store of its own with `-C .`."
        );
        let folder = flags.store.as_mut().filter(|_| backend == Backend::Disk);
        for path in [&mut flags.mountpoint, &mut flags.mirror, &mut flags.socket]
            .into_iter()
            .flatten()
            .chain(folder)
        {
            *path = self.in_main(&absolute(path)?).unwrap_or_else(|| path.clone());
        }
        Ok(())
    }

    /// Links the memories into this worktree, under the name that they have in the main one.
    pub fn link(&self, workspace: &Workspace, config: &Config) -> anyhow::Result<()> {
        let folder = if config.fuse { Some(&*config.mountpoint) } else { config.plain_files() };
        let Some(target) = folder.map(|folder| workspace.path(folder)) else { return Ok(()) };
        let Worktree { top, main, .. } = &self.0;
        let name = target.strip_prefix(main).unwrap_or(Path::new("memories"));
        let link = top.join(name);
        let why_not = match link.symlink_metadata() {
            _ if git::tracks(top, name.as_os_str())? => "git tracks that name",
            Ok(found)
                if !found.is_symlink() || (link.exists() && fs::read_link(&link)? != target) =>
            {
                "something else is there"
            }
            _ => {
                // First, or `git worktree remove` would refuse, and `git add -A` take the link.
                git_guard::exclude_link(&link)?;
                _ = fs::remove_file(&link);
                let made = fs::create_dir_all(link.with_file_name(""))
                    .and_then(|()| symlink(&target, &link));
                made.with_context(|| format!("cannot make the link {}", link.display()))?;
                output::say(format_args!("{} is a link to them", link.display()));
                return Ok(());
            }
        };
        output::say(format_args!("{} is not a link to them, because {why_not}", link.display()));
        Ok(())
    }
}
