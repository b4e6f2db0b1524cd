//! The state of the daemon's process: logging, limits and signals.

use std::sync::mpsc::Sender;
use std::thread;

use rustix::process::{Resource, getrlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Event;

pub fn prepare() {
    let mut logger =
        env_logger::Builder::from_env(env_logger::Env::new().default_filter_or("info"));
    // fuser's lines, and a panic's message, can hold names and contents.
    _ = logger.filter_module("fuser", log::LevelFilter::Error).try_init();
    std::panic::set_hook(Box::new(|panic| {
        log::error!(
            "panicked at {}",
            panic.location().map(ToString::to_string).unwrap_or_default()
        );
    }));
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    _ = setrlimit(Resource::Nofile, files);
}

pub fn forward_signals(events: Sender<Event>) -> std::io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    thread::spawn(move || signals.forever().try_for_each(|_| events.send(Event::Quit)));
    Ok(())
}
