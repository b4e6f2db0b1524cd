//! The state of the daemon's process: logging, limits and signals.

use std::sync::mpsc::Sender;
use std::thread;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Event;
use crate::os::life_cycle::{MAX_OPEN_FILES, forbid_tracing};

pub fn prepare() {
    crate::os::sys::use_one_arena();
    let mut logger =
        env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("info"));
    // fuser's lines can hold names and contents.
    _ = logger.filter_module("fuser", log::LevelFilter::Error).try_init();
    let mut files = getrlimit(Resource::Nofile);
    // `None` is no limit.
    files.current = files.maximum.into_iter().chain(MAX_OPEN_FILES).min();
    _ = setrlimit(Resource::Nofile, files);
}

/// Keeps keys and memories out of core dumps, and out of reach of the user's other processes.
pub fn keep_secrets() {
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    forbid_tracing();
}

pub fn forward_signals(events: Sender<Event>) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    thread::spawn(move || signals.forever().try_for_each(|_| events.send(Event::Quit)));
    Ok(())
}
