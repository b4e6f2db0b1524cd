//! Who a process is, as `/proc` tells it. It may end at any moment, and then tells nothing.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::store::{Author, Via};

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
        let status = read(thread, "status")?;
        let id = status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?;
        // The name comes before this, and may hold spaces and brackets.
        let started = read(id, "stat")?.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
        Some(Self { id, started, thread })
    }

    /// The program's name without its folder, and its arguments.
    pub fn command_line(self) -> (OsString, Vec<OsString>) {
        let line = fs::read(format!("/proc/{}/cmdline", self.id)).unwrap_or_default();
        let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|byte| *byte == 0);
        let mut words = words.map(|word| OsStr::from_bytes(word).to_owned());
        let program = PathBuf::from(words.next().unwrap_or_default());
        (program.file_name().unwrap_or_default().to_owned(), words.collect())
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

fn read(id: u32, file: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{id}/{file}")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

impl Author {
    pub fn process(id: u32, via: Via) -> Self {
        read(id, "comm").map_or_else(|| Self::user(via), |name| Self::new(name.trim_end(), via))
    }

    /// The process at the other end of a socket.
    pub fn peer(socket: impl AsFd, via: Via) -> Self {
        match rustix::net::sockopt::socket_peercred(socket) {
            Ok(peer) => Self::process(peer.pid.as_raw_pid().cast_unsigned(), via),
            Err(_) => Self::user(via),
        }
    }
}
