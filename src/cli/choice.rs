//! Which workspace a command uses, and why.

use std::fmt;
use std::path::PathBuf;

use anyhow::Context as _;
use serde::Serialize;

use crate::workspace::{Lookup, Place, Workspace, personal};

const HEADING: &str = "Which store";

/// The flags that choose a workspace.
#[derive(Default, Hash, clap::Args)]
pub struct Choice {
    /// Use DIR as the workspace, and run as if started there
    #[arg(short = 'C', value_name = "DIR", global = true, help_heading = HEADING)]
    pub workspace: Option<PathBuf>,
    /// Use your own memories, which projects show at /memories/@user
    #[arg(long, global = true, conflicts_with = "workspace", help_heading = HEADING)]
    personal: bool,
}

/// Also a value in `status --json`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Named,
    Personal,
    Nearest,
    MainWorktree,
    /// There is none yet, and this is where an agent would make it.
    RepositoryTop,
    CurrentFolder,
    /// An agent runs outside any project, and gets only the personal memories.
    NoProject,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Named => "named with -C",
            Self::Personal | Self::NoProject => "your personal one",
            Self::Nearest => "the nearest folder with .memmount",
            Self::MainWorktree => "the main worktree's, since this is a linked one",
            Self::RepositoryTop => "the top of this repository",
            Self::CurrentFolder => "the current folder",
        })
    }
}

impl Choice {
    /// Enters the folder of `-C`.
    pub fn resolve(&self) -> anyhow::Result<(Workspace, Reason)> {
        if self.personal {
            return Ok((personal::workspace()?, Reason::Personal));
        } else if let Some(dir) = &self.workspace {
            std::env::set_current_dir(dir)
                .with_context(|| format!("cannot enter {}", dir.display()))?;
            return Ok((Workspace { root: current_folder()? }, Reason::Named));
        }
        let place = Lookup::starting_at(&current_folder()?).chosen().clone();
        Ok((place.workspace.clone(), Reason::of(&place)))
    }
}

impl Reason {
    pub fn of(place: &Place) -> Self {
        if place.is_reached_from_linked() {
            Self::MainWorktree
        } else if place.workspace.exists() {
            Self::Nearest
        } else if place.is_of_own_repository {
            Self::RepositoryTop
        } else {
            Self::CurrentFolder
        }
    }
}

pub fn current_folder() -> anyhow::Result<PathBuf> {
    std::env::current_dir().context("the current folder is gone; `cd` to another")
}
