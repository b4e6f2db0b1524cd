//! The personal store, as a project's daemon sees it.
//!
//! Each store has its own daemon. This one asks the other for what it shows and keeps none of it,
//! so personal text reaches nothing of the project's. If the other fails, the project goes on.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::anyhow;
use parking_lot::Mutex;

use crate::protocol::{Control, start};
use crate::store::Item;
use crate::workspace::personal::{self, SHORT_TIMEOUT, unavailable};
use crate::workspace::{Config, Workspace};

/// A personal daemon that hangs holds up each tool call of an agent for this long.
const RUNNING_TIMEOUT: Duration = Duration::from_millis(250);

/// What a workspace sees of the personal store.
pub enum Visibility {
    /// There is none.
    Absent,
    /// This is the personal store.
    Itself,
    /// The setting `personal` is off.
    Off,
    Shown(Workspace),
}

pub struct PersonalStore {
    is_wanted: bool,
    is_itself: bool,
    /// Why it could not be reached the last time.
    problem: Mutex<Option<String>>,
}

impl PersonalStore {
    pub fn seen_from(workspace: &Workspace, config: &Config) -> Self {
        Self {
            is_wanted: config.personal,
            is_itself: workspace.is_personal(),
            problem: Mutex::default(),
        }
    }

    /// Asked each time, since the personal store may be made while this daemon runs.
    pub fn visibility(&self) -> Visibility {
        if self.is_itself {
            return Visibility::Itself;
        }
        match personal::existing() {
            None => Visibility::Absent,
            Some(_) if !self.is_wanted => Visibility::Off,
            Some(workspace) => Visibility::Shown(workspace),
        }
    }

    pub fn is_itself(&self) -> bool {
        self.is_itself
    }

    pub fn shown(&self) -> Option<Workspace> {
        match self.visibility() {
            Visibility::Shown(workspace) => Some(workspace),
            _ => None,
        }
    }

    /// Keeps for `status` how an attempt to reach the personal daemon went.
    pub fn record_attempt(&self, reached: anyhow::Result<Control>) -> anyhow::Result<Control> {
        *self.problem.lock() = reached.as_ref().err().map(unavailable);
        reached
    }

    pub fn reach(&self) -> Option<anyhow::Result<Control>> {
        Some(self.record_attempt(Control::of_personal_briefly(&self.shown()?)))
    }

    /// Like [`PersonalStore::reach`], and faster, since it starts nothing and asks nothing.
    pub fn running(&self) -> Option<Control> {
        Control::of_running_personal(&self.shown()?)?.with_timeout(RUNNING_TIMEOUT).ok()
    }

    /// Like [`PersonalStore::running`], but it starts a daemon that has stopped by itself.
    pub fn running_or_woken(&self) -> Option<Control> {
        self.running().or_else(|| self.shown()?.has_idle_mark().then(|| self.reach()?.ok())?)
    }

    /// What `status` should say. It starts nothing.
    pub fn warning(&self) -> Option<String> {
        let workspace = self.shown()?;
        self.problem.lock().clone().filter(|_| !start::is_running(&workspace))
    }

    /// The personal memories, under this project's names for them, if they are shown.
    pub fn items(&self) -> Option<anyhow::Result<Vec<Item>>> {
        Some(self.reach()?.and_then(|mut other| other.list(personal::top())))
    }

    /// The folder that the mount's link leads to. While there is none, the link leads nowhere.
    pub fn link_target(&self) -> Option<PathBuf> {
        let workspace = self.shown()?;
        let nowhere = workspace.path(".memmount/not-mounted/memories");
        let Ok(config) = Config::load(&workspace) else { return Some(nowhere) };
        let started = start::start_personal(&workspace, SHORT_TIMEOUT);
        let mountpoint = workspace.path(&config.mountpoint);
        match config.plain_files() {
            Some(plain) => Some(workspace.path(plain)),
            None if started.is_ok() && config.fuse => Some(mountpoint),
            None => {
                let error = started.err().unwrap_or_else(|| anyhow!("they are not mounted"));
                *self.problem.lock() = Some(unavailable(&error));
                Some(nowhere)
            }
        }
    }
}
