//! Finding and ending processes, on a Mac.

use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

fn processes(which: ProcessesToUpdate<'_>) -> System {
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(which, false, ProcessRefreshKind::everything());
    system
}

pub(super) fn daemons_below(folder: &Path) -> Vec<i32> {
    let is_ours = |it: &&sysinfo::Process| {
        it.cmd() == ["memmount", "daemon"] && it.cwd().is_some_and(|cwd| cwd.starts_with(folder))
    };
    let system = processes(ProcessesToUpdate::All);
    system.processes().values().filter(is_ours).map(|it| it.pid().as_u32().cast_signed()).collect()
}

/// Whether the process has a child. A Mac does not say what each of its threads does.
pub fn is_at_work(pid: i32) -> bool {
    let parent = Some(sysinfo::Pid::from_u32(pid.cast_unsigned()));
    processes(ProcessesToUpdate::All).processes().values().any(|it| it.parent() == parent)
}

/// A process with its start, so that a reused pid is never signalled.
pub struct Process(i32, u64);

fn start_of(pid: i32) -> Option<u64> {
    let pid = sysinfo::Pid::from_u32(pid.cast_unsigned());
    let system = processes(ProcessesToUpdate::Some(&[pid]));
    Some(system.process(pid).filter(|it| it.status() != ProcessStatus::Zombie)?.start_time())
}

impl Process {
    pub(super) fn open(pid: i32) -> Option<Self> {
        Some(Self(pid, start_of(pid)?))
    }

    /// Does nothing to a process that has ended.
    pub fn signal(&self, signal: Signal) {
        if let Some(pid) = Pid::from_raw(self.0).filter(|_| !self.has_ended()) {
            let _ = kill_process(pid, signal);
        }
    }

    pub fn has_ended(&self) -> bool {
        start_of(self.0) != Some(self.1)
    }
}

/// Only a mount minds the descriptors that another test's child inherits.
pub(super) fn isolate_descriptors() {}
