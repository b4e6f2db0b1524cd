//! Notices when the project becomes a repository, when the workspace moves, and when HEAD does.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::{GitGuard, nested};
use crate::git::Excludes;
use crate::os::watch::{Change, Event, WatchId, Watcher, Watching};
use crate::workspace::{STATE, Workspace};

const INIT_TIMEOUT: Duration = Duration::from_secs(10);
/// Short at first, since `git add -A` often follows `git init` within milliseconds.
const FIRST_RETRY: Duration = Duration::from_micros(50);
/// Lets the command that follows `git init` begin.
const PAUSE: Duration = Duration::from_millis(100);
const QUIET: Duration = Duration::from_millis(300);

struct Watch {
    guard: Arc<GitGuard>,
    watcher: Arc<Watcher>,
    /// The folders in which a repository may appear, relative to the workspace.
    tops: HashMap<WatchId, PathBuf>,
}

pub fn spawn(guard: Arc<GitGuard>) -> anyhow::Result<Watching> {
    let (watcher, mut tops) = (Watcher::new(), HashMap::new());
    let events = &[Change::Created, Change::Arrived, Change::Moved];
    let workspace = &guard.workspace;
    tops.insert(watcher.add(workspace.dir(), events)?, workspace.dir().to_owned());
    for top in possible_tops_above(&workspace.located()?).iter().map(|up| workspace.path(up)) {
        if let Ok(id) = watcher.add(&top, events) {
            tops.insert(id, top);
        }
    }
    let watch = Watch { guard, watcher: watcher.clone(), tops };
    watch.add_git_dirs();
    Ok(Watching::start(watcher, move |events| watch.handle(events)))
}

/// The home folder and shared ones such as `/tmp` are no projects, and would often wake us.
fn possible_tops_above(workspace: &Workspace) -> Vec<PathBuf> {
    if Excludes::around(&workspace.path(STATE)).is_some() {
        return Vec::new();
    }
    let home = std::env::home_dir().unwrap_or("/".into());
    let may_be_project = |dir: &&Path| {
        !home.starts_with(dir) && dir.metadata().is_ok_and(|found| found.mode() & 0o002 == 0)
    };
    let levels = workspace.root.ancestors().skip(1).take_while(may_be_project).count();
    Vec::from_iter((1..=levels).map(|level| PathBuf::from("../".repeat(level))))
}

impl Watch {
    fn add_git_dirs(&self) {
        // git ends each step by renaming or removing a lock file.
        for dir in self.guard.find_git_dirs() {
            _ = self.watcher.add(dir, &[Change::Removed, Change::Arrived]);
        }
    }

    fn handle(&self, events: &[Event]) {
        for event in events {
            let Some(top) = self.tops.get(&event.watch) else { continue };
            if event.name == ".git" || event.name == ".jj" {
                wait_until(|| Excludes::at(top).is_some());
            } else if event.change != Change::Moved {
                continue;
            }
            self.follow_repository(top);
        }
        self.guard.wait_until_quiet(QUIET);
        self.guard.follow_head();
    }

    fn follow_repository(&self, top: &Path) {
        let is_excluded = self.guard.exclude(&mut |problem| log::warn!("{problem}"));
        self.add_git_dirs();
        // A `git add` that began before the exclusion would add the nested repository.
        thread::sleep(PAUSE);
        wait_until(|| !top.join(".git/index.lock").exists());
        nested::update(&self.guard.workspace, is_excluded);
    }
}

fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() && start.elapsed() < INIT_TIMEOUT {
        thread::sleep(FIRST_RETRY.max(start.elapsed() / 50));
    }
}
