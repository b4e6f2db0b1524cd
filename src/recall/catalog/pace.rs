//! When the catalog's thread works. A single write is looked at at once, since what it cites may be
//! gone in a moment. A burst of writes gets the processor, and is looked at when it pauses.

use std::time::{Duration, Instant};

/// Writes that are closer together than this are a burst.
const PAUSE: Duration = Duration::from_millis(30);
/// No burst holds the thread up for longer.
const MAX_DELAY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Pace {
    last_write: Option<Instant>,
    /// When a burst began that has not been looked at yet.
    burst_start: Option<Instant>,
    /// A reader is waiting.
    is_hurried: bool,
}

impl Pace {
    pub fn note_write(&mut self) {
        let now = Instant::now();
        if self.last_write.replace(now).is_some_and(|last| now - last < PAUSE) {
            self.burst_start.get_or_insert(now);
        }
    }

    pub fn hurry(&mut self) {
        self.is_hurried = true;
    }

    pub fn caught_up(&mut self) {
        (self.burst_start, self.is_hurried) = (None, false);
    }

    /// How long the thread should wait from now.
    pub fn delay(&self) -> Duration {
        match self.burst_start.zip(self.last_write) {
            Some((start, last)) if !self.is_hurried && start.elapsed() < MAX_DELAY => {
                PAUSE.saturating_sub(last.elapsed())
            }
            _ => Duration::ZERO,
        }
    }
}
