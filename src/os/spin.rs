//! Staying awake for a moment after a reply. A program's next request tends to follow at once, and
//! waking a sleeping thread costs more than serving it.

use std::os::fd::AsFd;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

const SPAN: Duration = Duration::from_micros(60);

/// Returns once `source` can be read, or the moment has passed.
pub fn spin_until_readable(source: impl AsFd) {
    let (start, mut sources) = (Instant::now(), [PollFd::new(&source, PollFlags::IN)]);
    while poll(&mut sources, Some(&Timespec::default())) == Ok(0) && start.elapsed() < SPAN {
        thread::yield_now();
    }
}
