//! Who a process is, as `/proc` tells it. It may end at any moment, and then tells nothing.

mod ancestry;
mod author;
mod worktree;

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

pub use crate::agents::{is_agent_name, markers, usual_name};
pub use ancestry::nearest_agent_id;
pub use author::own_agent;
pub use worktree::find_worktrees;

/// Fields of `stat`, numbered as in proc_pid_stat(5).
const STARTED: usize = 22;
const ENVIRONMENT_ADDRESS: usize = 50;

#[derive(Clone, Copy, Debug)]
pub struct Process {
    id: u32,
    started: u64,
    /// The one that we heard from, which may have descriptors of its own.
    thread: u32,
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
        let id = status_field(&read(thread, "status")?, "Tgid:")?.parse().ok()?;
        let started = stat_field(&read(id, "stat")?, STARTED)?;
        Some(Self { id, started, thread })
    }

    /// The program's name without its folder, and its arguments.
    pub fn command_line(self) -> (OsString, Vec<OsString>) {
        let mut words = words(self.id, "cmdline").into_iter();
        let program = PathBuf::from(words.next().unwrap_or_default());
        (program.file_name().unwrap_or_default().to_owned(), words.collect())
    }

    /// Whether it was started with the value that this process has.
    pub fn shares_variable(self, name: &str) -> bool {
        let own = std::env::var(name).map(|value| OsString::from(format!("{name}={value}")));
        own.is_ok_and(|own| words(self.id, "environ").contains(&own))
    }

    pub fn working_directory(self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/cwd", self.thread)).ok()
    }

    /// The files and folders that it has open for reading. This touches none of them.
    pub fn reading(self) -> Vec<PathBuf> {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.thread)).into_iter().flatten();
        // The mode of the link is that of the descriptor.
        let reads = |link: &DirEntry| link.metadata().is_ok_and(|it| it.mode() & 0o400 != 0);
        let links = descriptors.flatten().filter(reads);
        links.filter_map(|link| fs::read_link(link.path()).ok()).collect()
    }
}

/// The name of the program that `thread` runs. It takes one small read.
pub fn program_of(thread: u32) -> Option<String> {
    Some(read(thread, "comm")?.trim_end().to_owned())
}

fn read(id: u32, file: &str) -> Option<String> {
    // These files tell no size, so a buffer that starts small would take many calls.
    let mut bytes = Vec::with_capacity(2 << 10);
    File::open(format!("/proc/{id}/{file}")).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn words(id: u32, file: &str) -> Vec<OsString> {
    let line = fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|byte| *byte == 0);
    words.map(|word| OsStr::from_bytes(word).to_owned()).collect()
}

fn status_field<'a>(status: &'a str, label: &str) -> Option<&'a str> {
    status.lines().find_map(|line| line.strip_prefix(label)).map(str::trim)
}

fn stat_field(stat: &str, number: usize) -> Option<u64> {
    // The name is the second, and may hold spaces and brackets.
    stat.rsplit_once(") ")?.1.split(' ').nth(number - 3)?.parse().ok()
}
