//! When a daemon that nobody has used for a while stops by itself.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::Flags;
use super::doors::Doors;
use crate::os::connections::Connections;
use crate::store::{Committed, Origin, Subscriber, Time, Via};
use crate::workspace::Backend;

/// How soon it looks again while a client is busy. That client may only be asking for the status.
const RETRY: Duration = Duration::from_millis(500);

pub struct Idle {
    time: Duration,
    connections: Arc<Connections>,
}

impl Idle {
    /// None for a daemon whose end would lose or hide something.
    pub fn watch(
        doors: &Doors,
        flags: &Flags,
        connections: &Arc<Connections>,
    ) -> Option<Arc<Self>> {
        let config = &doors.config;
        // The next start might lack the key, or the server's URL.
        let is_hard_to_restart = flags.secret.is_some() || config.backend == Backend::Postgres;
        let leaves_no_files = doors.fuse && config.plain_files() != Some(&config.mountpoint);
        if is_hard_to_restart || leaves_no_files || doors.store.options.is_volatile {
            return None;
        }
        let idle = Arc::new(Self { time: config.idle_time()?, connections: connections.clone() });
        doors.store.subscribers.add(&idle);
        Some(idle)
    }

    pub fn time(&self) -> Duration {
        self.time
    }

    /// Whether the daemon can stop now, or else how long it goes on at least.
    pub fn verdict(&self, doors: &Doors) -> ControlFlow<(), Duration> {
        if doors.is_asked_for.load(SeqCst) {
            return Continue(Duration::MAX);
        }
        let unread_for = Time::now().since(doors.store.accesses.last_read());
        let left = self.time.checked_sub(self.connections.unused_for().min(unread_for));
        let has_work = || {
            doors.remotes.get().is_some_and(|remote| remote.status().ahead > 0)
                || doors.folder.as_ref().is_some_and(|folder| folder.check_complete().is_err())
        };
        left.or_else(|| has_work().then_some(self.time))
            .or_else(|| self.connections.are_busy().then_some(RETRY))
            .map_or(Break(()), Continue)
    }
}

impl Subscriber for Idle {
    /// A write on the mount or in a file is a use. What a teammate pushes is none.
    fn committed(&self, committed: &Committed) {
        if committed.origin != Origin::OtherHost && committed.record.author.via != Via::Remote {
            self.connections.note_use();
        }
    }
}
