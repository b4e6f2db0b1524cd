//! Keeps the project's git away from the store and the memories. Only this module decides what
//! is excluded.

mod folders;
mod nested;
mod put_back;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::Tell;
use super::doors::Doors;
use crate::doors::folder::Folder;
use crate::git::{self, Checkouts, Excludes, Worktree};
use crate::os::watch::Watching;
use crate::store::{Awaited, Committed, Store, Subscriber};
use crate::text;
use crate::workspace::{STATE, Workspace};
use folders::{Folders, Start, Tracking, is_in_index};

/// Below the git directory, the files that change when HEAD moves.
const REFLOGS: [&str; 2] = ["logs/HEAD", "reftable/tables.list"];

pub struct GitGuard {
    workspace: Workspace,
    store: Arc<Store>,
    plain_files: Option<Arc<Folder>>,
    /// Those that are kept out of git, whether there is a repository yet or not.
    excluded: Vec<PathBuf>,
    /// Taken before any lock of the folder or the store.
    state: Mutex<Progress>,
}

/// How far the repository has been followed.
struct Progress {
    folders: Folders,
    git_dirs: Vec<PathBuf>,
    /// The reflogs as they were when they were last followed.
    seen: Vec<(u64, SystemTime)>,
}

/// Has git ignore the link to the memories in a linked worktree, also where they are tracked.
pub fn exclude_link(link: &Path) -> anyhow::Result<()> {
    Excludes::around(link).map_or(Ok(()), |list| list.add_link(link))
}

/// Why the memories cannot be kept out of the repository around `workspace`, if that is so.
pub fn warning(workspace: &Workspace) -> Option<String> {
    let is_in_repository = !workspace.is_personal() && Worktree::around(workspace.dir()).is_some();
    let error = is_in_repository.then(|| git::check_usable(workspace.dir()))?.err()?;
    Some(format!("git does not work here, so nothing keeps the memories out of a commit: {error}"))
}

impl GitGuard {
    /// Call before the mount. The result follows the repository until it is dropped.
    pub(super) fn start(doors: &Doors, tell: Tell<'_>) -> anyhow::Result<Running> {
        let (workspace, config, store) = (&doors.workspace.located()?, &doors.config, &doors.store);
        let start = Start {
            workspace,
            config,
            is_encrypted: doors.keys.is_some(),
            head: store.tree().head(),
        };
        let (last, in_use) = (Folders::load(workspace), folders::in_use(workspace, config)?);
        let folders = last.decide(&start, &in_use);
        let excluded = Vec::from_iter(folders.excluded().cloned());
        for dir in last.excluded().chain(&in_use).filter(|dir| !excluded.contains(dir)) {
            let path = workspace.path(dir);
            if let Some(Err(error)) = Excludes::around(&path).map(|it| it.remove_folder(&path)) {
                tell(format!("git goes on ignoring {}: {error:#}.", dir.display()));
            }
        }
        folders.save(workspace, &last);
        let state = Progress { folders: folders.clone(), git_dirs: Vec::new(), seen: Vec::new() };
        let guard = Arc::new(Self {
            workspace: doors.workspace.clone(),
            store: store.clone(),
            plain_files: doors.folder.clone(),
            excluded,
            state: Mutex::new(state),
        });
        nested::update(&doors.workspace, guard.exclude(tell));
        for dir in &in_use {
            if let Some(notice) = notice(&start, dir, last.0.get(dir), folders.0.get(dir)) {
                tell(notice);
            }
        }
        if let Some(warning) = warning(workspace) {
            tell(format!("Warning: {warning}"));
        }
        let watching = watch::spawn(guard.clone());
        if let Err(why) = &watching {
            tell(format!("Cannot watch for `git init`, so restart memmount after one: {why}."));
            guard.find_git_dirs();
        }
        guard.follow_head();
        store.subscribers.add(&guard);
        Ok(Running { _watching: watching.ok(), _guard: guard })
    }

    /// Writes the exclusions. Returns whether a git repository now ignores the store.
    fn exclude(&self, tell: Tell<'_>) -> bool {
        let Ok(workspace) = self.workspace.located() else { return false };
        for dir in &self.excluded {
            let path = workspace.path(dir);
            if let Some(Err(error)) = Excludes::around(&path).map(|it| it.add_folder(&path)) {
                tell(format!(
                    "git can add the memories: {error:#}. Add their folder to .gitignore."
                ));
            }
        }
        let Some(list) = Excludes::around(&workspace.path(STATE)) else { return false };
        let added = list.add_pattern(&format!("{STATE}/"));
        if let Err(error) = &added {
            log::warn!("the store is not guarded against `git clean`: {error:#}");
        }
        added.is_ok() && list.is_git
    }

    /// Looks for the git directories of the repositories around the excluded folders.
    fn find_git_dirs(&self) -> Vec<PathBuf> {
        let Ok(workspace) = self.workspace.located() else { return Vec::new() };
        let git_dir = |dir: &PathBuf| {
            let path = workspace.path(dir);
            Excludes::around(&path).filter(|list| list.is_git)?;
            git::git_dir(path.ancestors().skip(1).find(|above| above.is_dir())?).ok()?
        };
        let git_dirs = Vec::from_iter(self.excluded.iter().filter_map(git_dir));
        self.state.lock().git_dirs.clone_from(&git_dirs);
        git_dirs
    }

    /// Returns once HEAD has not moved for `span`. A script's next checkout must find no file of ours
    /// in its way.
    fn wait_until_quiet(&self, span: Duration) {
        let stamps = || reflog_stamps(&self.state.lock().git_dirs);
        let mut last = self.state.lock().seen.clone();
        while stamps() != last {
            last = stamps();
            thread::sleep(span);
        }
    }

    /// Puts back what checkouts have taken. Unless HEAD has moved, this costs a `stat`.
    fn follow_head(&self) {
        let mut state = self.state.lock();
        let now = reflog_stamps(&state.git_dirs);
        if now == state.seen {
            return;
        }
        let Ok(workspace) = self.workspace.located() else { return };
        let (before, mut is_done) = (state.folders.clone(), true);
        let Progress { folders, git_dirs, .. } = &mut *state;
        let has_moved_again = || reflog_stamps(git_dirs) != now;
        for (dir, tracking) in &mut folders.0 {
            match self.follow_checkouts(&workspace.path(dir), tracking, has_moved_again) {
                Ok(followed) => is_done &= followed,
                // The cause may name a memory. The next move of HEAD, or the next start, tries again.
                Err(_) => log::warn!("the memories that a checkout took are not back yet"),
            }
        }
        state.folders.save(&workspace, &before);
        if is_done {
            state.seen = now;
        }
    }

    /// Returns false if git is still at work.
    fn follow_checkouts(
        &self,
        dir: &Path,
        tracking: &mut Tracking,
        has_moved_again: impl Fn() -> bool,
    ) -> anyhow::Result<bool> {
        let Tracking::Excluded { change, position } = tracking else { return Ok(true) };
        let Some(checkouts) = Checkouts::since(dir, position.as_ref()) else { return Ok(true) };
        // While HEAD has the folder, our texts would be changes to git, and stop a switch back.
        if checkouts.position == *position || checkouts.head_has_folder {
            return Ok(true);
        }
        // In this order, `head` has all that these moves did, and nothing of a later one.
        if let Some(plain_files) = &self.plain_files {
            plain_files.refresh(Awaited::All);
        }
        let head = self.store.tree().head();
        if checkouts.folder.is_busy() {
            return Ok(false);
        } else if is_in_index(dir)? {
            return Ok(true);
        }
        let repairs = put_back::repairs(&self.store, &checkouts, *change)?;
        // At the last moment, since a checkout fails if a file appears under its hands.
        if checkouts.folder.is_busy() || has_moved_again() {
            return Ok(false);
        }
        *change = put_back::put_back(&self.store, &repairs)?.unwrap_or(head);
        *position = checkouts.position;
        Ok(true)
    }
}

fn reflog_stamps(git_dirs: &[PathBuf]) -> Vec<(u64, SystemTime)> {
    let reflogs = git_dirs.iter().flat_map(|dir| REFLOGS.map(|name| dir.join(name)));
    let found = reflogs.filter_map(|reflog| reflog.metadata().ok());
    found.filter_map(|it| Some((it.len(), it.modified().ok()?))).collect()
}

impl Subscriber for GitGuard {
    fn committed(&self, _: &Committed) {}

    /// So that the command after a `git switch` finds the memories back.
    fn refresh(&self, _: Awaited<'_>) {
        self.follow_head();
    }
}

pub struct Running {
    _watching: Option<Watching>,
    _guard: Arc<GitGuard>,
}

/// What to say if git does not treat `dir` as the settings ask.
fn notice(
    start: &Start<'_>,
    dir: &Path,
    last: Option<&Tracking>,
    now: Option<&Tracking>,
) -> Option<String> {
    let (path, shown) = (start.workspace.path(dir), text::shell_word(dir));
    let repository = Excludes::around(&path).filter(|it| it.is_git)?;
    let rule = format!("`git check-ignore -v --no-index {shown}/` names it");
    let is_ignored = match repository.ignores(&path) {
        Ok(is_ignored) => is_ignored,
        Err(error) => return Some(format!("Cannot tell whether git ignores {shown}: {error}.")),
    };
    Some(match now {
        Some(Tracking::Tracked { .. }) if matches!(last, Some(Tracking::Tracked { .. })) => {
            return None;
        }
        Some(Tracking::Tracked { .. }) => format!(
            "git tracks {shown}, so the memories follow the branch. To keep them out of git, run \
             `git rm -r --cached {shown}`, commit, and restart memmount."
        ),
        None if is_ignored => format!("A rule makes git ignore {shown}; {rule}."),
        None => return None,
        Some(_) if start.config.tracked => {
            "An encrypted store stays out of git, also with --tracked.".into()
        }
        Some(_) if !is_ignored => {
            format!("A rule lets git add the memories; {rule}.")
        }
        Some(_) if !start.is_encrypted && matches!(repository.tracks(&path), Ok(true)) => format!(
            "This branch tracks files in {shown}, which replace the memories of those names until \
             you leave it. To have git track all memories, restart with --tracked."
        ),
        Some(_) => return None,
    })
}
