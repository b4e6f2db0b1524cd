//! The calls that differ between Linux and macOS, and that no crate hides, and those that no safe
//! wrapper offers. All of the `unsafe` is here.

#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;

use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;

/// Gives the program a session of its own, so that it has no terminal to ask on. On Linux it also
/// ends with the thread that starts it.
pub fn detach(command: &mut Command) {
    let prepare = || {
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        Ok(())
    };
    // SAFETY: between fork and exec this makes only system calls, and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// With an arena for each thread, what one thread frees of the content cache is lost to the others,
/// and resident memory grows four times as fast as what is in use. Call before any thread starts.
pub fn use_one_arena() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this only sets a number in the allocator.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// The allocator keeps what a pass over the whole store has freed, unless it is told otherwise.
pub fn return_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: this touches only memory that nothing uses.
    unsafe {
        libc::malloc_trim(0);
    }
    #[cfg(target_env = "musl")]
    {
        // SAFETY: this is its declaration in `mimalloc.h`, and any thread may call it at any time.
        unsafe extern "C" {
            safe fn mi_collect(force: bool);
        }
        mi_collect(true);
    }
}

/// The descriptors above stderr that the parent has left open. No child gets them from now on.
/// Call before this process has opened any of its own.
pub fn take_inherited_descriptors() -> io::Result<Vec<OwnedFd>> {
    let names =
        std::fs::read_dir(super::life_cycle::DESCRIPTORS)?.flatten().map(|entry| entry.file_name());
    let numbers = Vec::from_iter(names.filter_map(|name| name.to_str()?.parse::<RawFd>().ok()));
    // SAFETY: `fcntl` fails for the listing's own descriptor, which is closed. Nothing owns the others.
    let take = |number| unsafe {
        (libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) == 0)
            .then(|| OwnedFd::from_raw_fd(number))
    };
    Ok(numbers.into_iter().filter(|number| *number > 2).filter_map(take).collect())
}
