//! A panic in any thread ends the daemon, since the others may wait for that thread for ever.
//!
//! The main thread closes as for a signal. If that gets stuck or panics too, the process just
//! exits, which loses no more than `kill -9`: the guardian then removes the mount.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use super::listener;

/// How long the orderly close may take after a panic.
const GRACE: Duration = Duration::from_secs(3);

static PANICKED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Unwinding this thread would abort the process, or skip the rest of the close.
    static MUST_NOT_UNWIND: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the daemon stopped because of a bug in memmount\nStart it again, and report its log.")]
pub struct Panicked;

/// From now on, the first panic calls `stop`, which must not block.
pub fn stop_on_panic(stop: impl Fn() + Send + Sync + 'static) {
    panic::set_hook(Box::new(move |panic| {
        let is_first = !PANICKED.swap(true, SeqCst);
        // Before the log, which can block.
        let no_deadline = is_first && thread::Builder::new().spawn(exit_when_overdue).is_err();
        // The message can hold names and contents.
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        log::error!("stopping, since a thread panicked at {place}");
        if MUST_NOT_UNWIND.replace(true) || no_deadline {
            exit_now();
        } else if is_first {
            stop();
        }
    }));
}

/// Turns a panic of this thread into an error.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Panicked> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| Panicked)
}

/// Call on the thread that closes the daemon, before it does.
pub fn begin_closing() {
    MUST_NOT_UNWIND.set(true);
}

/// Fails if any thread has panicked.
pub fn check() -> Result<(), Panicked> {
    if PANICKED.load(SeqCst) { Err(Panicked) } else { Ok(()) }
}

fn exit_when_overdue() {
    thread::sleep(GRACE);
    exit_now();
}

fn exit_now() -> ! {
    listener::remove_all_sockets();
    log::error!("stopped without closing the store; the next start recovers it");
    // Exit handlers could wait for a lock that is never released.
    signal_hook::low_level::exit(1)
}
