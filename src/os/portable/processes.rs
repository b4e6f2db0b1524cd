//! Other processes, as `sysinfo` tells of them. Without a mount, no id is a thread's.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

use crate::os::ProcessInfo;

const POLL: Duration = Duration::from_millis(5);

/// Nothing tells that a process has begun to run another program, so there is none, and what is
/// found out about a process is not remembered.
#[derive(PartialEq, Eq, Hash)]
pub enum Incarnation {}

impl Incarnation {
    pub fn of(_: u32) -> Option<Self> {
        None
    }
}

fn look<T>(
    id: u32,
    wanted: ProcessRefreshKind,
    take: impl FnOnce(&Process) -> Option<T>,
) -> Option<T> {
    let (mut system, id) = (System::new().ok()?, Pid::from_u32(id));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, wanted);
    take(system.process(id)?)
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

pub fn info(id: u32) -> Option<ProcessInfo> {
    look(id, basics(), |it| {
        let parent = it.parent().map_or(0, Pid::as_u32);
        Some(ProcessInfo { id, parent, name: it.name().to_string_lossy().into_owned() })
    })
}

pub fn id_and_start(id: u32) -> Option<(u32, u64)> {
    look(id, basics(), |it| Some((id, it.start_time())))
}

pub fn name(id: u32) -> Option<String> {
    Some(info(id)?.name)
}

pub fn arguments(id: u32) -> Vec<OsString> {
    look(id, basics().with_cmd(UpdateKind::Always), |it| Some(it.cmd().to_vec()))
        .unwrap_or_default()
}

pub fn environment(id: u32) -> Vec<OsString> {
    let wanted = basics().with_environ(UpdateKind::Always);
    look(id, wanted, |it| Some(it.environ().to_vec())).unwrap_or_default()
}

pub fn working_directory(id: u32) -> Option<PathBuf> {
    look(id, basics().with_cwd(UpdateKind::Always), |it| Some(it.cwd()?.to_owned()))
}

pub fn waiter_for(id: u32) -> Option<impl FnOnce()> {
    // One that has ended is a zombie until its parent asks for it. On Linux it is called so already
    // while its other threads are ending.
    let is_alive = |it: &Process| {
        !matches!(it.status(), ProcessStatus::Zombie | ProcessStatus::Dead)
            || it.tasks().is_some_and(|it| !it.is_empty())
    };
    let started =
        move || look(id, basics().with_tasks(), |it| is_alive(it).then(|| it.start_time()));
    let first = started()?;
    Some(move || {
        while started() == Some(first) {
            thread::sleep(POLL);
        }
    })
}
