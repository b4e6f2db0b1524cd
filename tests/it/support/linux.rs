//! Finding and ending processes, on Linux.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Once;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

pub(super) fn daemons_below(folder: &Path) -> Vec<i32> {
    let is_ours = |entry: &fs::DirEntry| {
        fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == b"memmount\0daemon\0")
            && fs::read_link(entry.path().join("cwd")).is_ok_and(|it| it.starts_with(folder))
    };
    let processes = fs::read_dir("/proc").unwrap().flatten().filter(is_ours);
    processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// Whether a thread of the process runs, waits for the disk, or has a child.
pub fn is_at_work(pid: i32) -> bool {
    let is_busy = |task: fs::DirEntry| {
        let read = |name| fs::read_to_string(task.path().join(name)).unwrap_or_default();
        !read("status").contains("State:\tS") || !read("children").is_empty()
    };
    fs::read_dir(format!("/proc/{pid}/task")).is_ok_and(|tasks| tasks.flatten().any(is_busy))
}

/// A process held by descriptor, so that a reused pid is never signalled.
pub struct Process(OwnedFd);

impl Process {
    pub(super) fn open(pid: i32) -> Option<Self> {
        let descriptor = pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty());
        descriptor.ok().map(Self)
    }

    /// Does nothing to a process that has ended.
    pub fn signal(&self, signal: Signal) {
        let _ = pidfd_send_signal(&self.0, signal);
    }

    pub fn has_ended(&self) -> bool {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut watched, Some(&Timespec::default())) == Ok(1)
    }
}

/// Gives this test's thread its own table of descriptors.
///
/// Otherwise a child that another test starts would inherit our open files and close them at
/// `exec`. On a mount, that commits a half-written draft or makes `unmount` busy. A test's own
/// children still do so: while a draft must stay open, use the socket, not a command.
#[allow(unsafe_code)]
pub(super) fn isolate_descriptors() {
    thread_local!(static ISOLATED: Once = const { Once::new() });
    ISOLATED.with(|once| {
        once.call_once(|| {
            // SAFETY: no descriptor passes between tests, and a test's own threads start later.
            let result = unsafe { libc::unshare(libc::CLONE_FILES) };
            assert_eq!(result, 0, "unshare: {}", std::io::Error::last_os_error());
        });
    });
}
