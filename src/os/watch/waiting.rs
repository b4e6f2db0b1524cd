//! Two ways to wait for a watcher's events. Both sleep, and so use no CPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::{Event, Watcher};
use crate::os::alarm::Alarm;

/// Wakes a thread when a watcher has events, when another thread asks, or to stop.
pub struct Waker {
    signal: Arc<(Mutex<Signals>, Condvar)>,
    watcher: Arc<Watcher>,
    stopped: AtomicBool,
}

#[derive(Default)]
struct Signals {
    is_woken: bool,
    has_events: bool,
}

impl Waker {
    pub fn new(watcher: Arc<Watcher>) -> Self {
        let signal = Arc::<(Mutex<Signals>, Condvar)>::default();
        let for_events = signal.clone();
        watcher.queue.on_events(move || {
            for_events.0.lock().has_events = true;
            for_events.1.notify_all();
        });
        Self { signal, watcher, stopped: AtomicBool::new(false) }
    }

    pub fn wake(&self) {
        self.signal.0.lock().is_woken = true;
        self.signal.1.notify_all();
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
        self.wake();
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Sleeps until something happens or `deadline` passes. Says whether it was woken, and
    /// nothing once stopped.
    pub fn wait(&self, deadline: Option<Instant>) -> Option<bool> {
        let (signals, changed) = &*self.signal;
        // Another thread may have taken the events that were signalled.
        signals.lock().has_events = false;
        let has_events = self.watcher.queue.has_events();
        let is_quiet = |it: &mut Signals| !(has_events || it.has_events || it.is_woken);
        let mut signals = signals.lock();
        match deadline {
            Some(deadline) => _ = changed.wait_while_until(&mut signals, is_quiet, deadline),
            None => changed.wait_while(&mut signals, is_quiet),
        }
        let is_woken = std::mem::take(&mut signals.is_woken);
        (!self.is_stopped()).then_some(is_woken)
    }
}

/// Hands on a watcher's events in the background, until this is dropped.
pub struct Watching(Arc<Alarm>);

impl Watching {
    pub fn start(watcher: Arc<Watcher>, handle: impl Fn(&[Event]) + Send + Sync + 'static) -> Self {
        let alarm = Arc::<Alarm>::default();
        let ringer = alarm.clone();
        watcher.queue.on_events(move || ringer.set(Duration::ZERO));
        alarm.on_ring(move || {
            let events = watcher.take_events();
            if !events.is_empty() {
                handle(&events);
            }
        });
        Self(alarm)
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        self.0.stop();
    }
}
