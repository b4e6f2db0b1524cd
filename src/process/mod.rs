//! Who a process is, and whom it works for. It may end at any moment, and then tells nothing.

mod ancestry;
mod author;
mod worktree;

use std::ffi::OsString;
use std::path::PathBuf;

pub use crate::agents::{is_agent_name, markers, usual_name};
use crate::os::processes;
pub use ancestry::{nearest_agent_arguments, nearest_agent_id};
pub use author::own_agent;
pub use worktree::find_worktrees;

#[derive(Clone, Copy, Debug)]
pub struct Process {
    id: u32,
    started: u64,
    /// The one that we heard from, which may have descriptors of its own.
    pub thread: u32,
}

/// Equal for all threads of a process, and never to a later one that gets its id.
impl PartialEq for Process {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.started) == (other.id, other.started)
    }
}

impl Process {
    /// The process that a thread belongs to. FUSE names the thread.
    pub fn of(thread: u32) -> Option<Self> {
        let (id, started) = processes::id_and_start(thread)?;
        Some(Self { id, started, thread })
    }

    /// The program's name without its folder, and its arguments.
    pub fn command_line(self) -> (OsString, Vec<OsString>) {
        let mut words = processes::arguments(self.id).into_iter();
        let program = PathBuf::from(words.next().unwrap_or_default());
        (program.file_name().unwrap_or_default().to_owned(), words.collect())
    }

    /// Whether it was started with the value that this process has.
    pub fn shares_variable(self, name: &str) -> bool {
        let own = std::env::var(name).map(|value| OsString::from(format!("{name}={value}")));
        own.is_ok_and(|own| processes::environment(self.id).contains(&own))
    }

    pub fn working_directory(self) -> Option<PathBuf> {
        processes::working_directory(self.thread)
    }
}
