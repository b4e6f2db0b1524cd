//! Other processes, as `/proc` tells of them. One may end at any moment, and then tells nothing.
//!
//! `stat` and `environ` wait for an `exec` to end, and that may be closing a file on the mount, and
//! so be waiting for us. Ask for those only of a process that is making a request.

use std::ffi::{OsStr, OsString};
use std::fs::{self, DirEntry, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use crate::os::ProcessInfo;

/// Fields of `stat`, numbered as in proc_pid_stat(5).
const STARTED: usize = 22;
const ENVIRONMENT_ADDRESS: usize = 50;

/// The `stat` of the thread that was looked at last. Opening it takes longer than reading it.
static LAST_STAT: Mutex<Option<(u32, File)>> = Mutex::new(None);

/// A thread, until it ends or runs another program.
#[derive(PartialEq, Eq, Hash)]
pub struct Incarnation {
    thread: u32,
    name: String,
    started: u64,
    environment_address: u64,
}

impl Incarnation {
    pub fn of(thread: u32) -> Option<Self> {
        let stat = stat_of(thread)?;
        Some(Self {
            thread,
            name: stat.rsplit_once(") ")?.0.to_owned(),
            started: stat_field(&stat, STARTED)?,
            environment_address: stat_field(&stat, ENVIRONMENT_ADDRESS)?,
        })
    }
}

/// Of the process that a thread belongs to. FUSE names the thread.
pub fn info(thread: u32) -> Option<ProcessInfo> {
    let status = read(thread, "status")?;
    let (id, parent) = (status_field(&status, "Tgid:")?, status_field(&status, "PPid:")?);
    Some(ProcessInfo { id, parent, name: name(id)? })
}

/// The process of a thread, and when it started. No later process has both.
pub fn id_and_start(thread: u32) -> Option<(u32, u64)> {
    let id = status_field(&read(thread, "status")?, "Tgid:")?;
    Some((id, stat_field(&read(id, "stat")?, STARTED)?))
}

/// The name of the program that `thread` runs. It takes one small read.
pub fn name(thread: u32) -> Option<String> {
    Some(read(thread, "comm")?.trim_end().to_owned())
}

/// The program comes first.
pub fn arguments(id: u32) -> Vec<OsString> {
    words(id, "cmdline")
}

/// The `NAME=value` that it started with.
pub fn environment(id: u32) -> Vec<OsString> {
    words(id, "environ")
}

pub fn working_directory(thread: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{thread}/cwd")).ok()
}

/// The files and folders that it has open for reading. This touches none of them. Only the mount
/// asks, so the portable side lacks it.
pub fn open_for_reading(thread: u32) -> Vec<PathBuf> {
    let descriptors = fs::read_dir(format!("/proc/{thread}/fd")).into_iter().flatten();
    // The mode of the link is that of the descriptor.
    let reads = |link: &DirEntry| link.metadata().is_ok_and(|it| it.mode() & 0o400 != 0);
    let links = descriptors.flatten().filter(reads);
    links.filter_map(|link| fs::read_link(link.path()).ok()).collect()
}

/// What waits until this very process has ended.
pub fn waiter_for(id: u32) -> Option<impl FnOnce()> {
    let process = pidfd_open(Pid::from_raw(id.cast_signed())?, PidfdFlags::empty()).ok()?;
    Some(move || _ = poll(&mut [PollFd::new(&process, PollFlags::IN)], None))
}

fn read(id: u32, file: &str) -> Option<String> {
    // These files tell no size, so a buffer that starts small would take many calls.
    let mut bytes = Vec::with_capacity(2 << 10);
    File::open(format!("/proc/{id}/{file}")).ok()?.take(u64::MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn stat_of(thread: u32) -> Option<String> {
    let mut bytes = [0; 2 << 10];
    let last = LAST_STAT.lock().take().filter(|(id, _)| *id == thread);
    // The read fails if that thread has ended, even if another has its id by now.
    let mut read = |file: File| Some((file.read_at(&mut bytes, 0).ok()?, file));
    let (length, file) = last
        .and_then(|(_, file)| read(file))
        .or_else(|| read(File::open(format!("/proc/{thread}/task/{thread}/stat")).ok()?))?;
    *LAST_STAT.lock() = Some((thread, file));
    Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

fn words(id: u32, file: &str) -> Vec<OsString> {
    let line = fs::read(format!("/proc/{id}/{file}")).unwrap_or_default();
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|byte| *byte == 0);
    words.map(|word| OsStr::from_bytes(word).to_owned()).collect()
}

fn status_field(status: &str, label: &str) -> Option<u32> {
    status.lines().find_map(|line| line.strip_prefix(label))?.trim().parse().ok()
}

fn stat_field(stat: &str, number: usize) -> Option<u64> {
    // The name is the second, and may hold spaces and brackets.
    stat.rsplit_once(") ")?.1.split(' ').nth(number - 3)?.parse().ok()
}
