//! Notices when the daemon's own files are removed.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crate::os::places::Inode;
use crate::os::watch::{Event, WatchFlags, WatchThread, Watcher};
use crate::workspace::{CONFIG, GIT_STATE, STATE};

/// Lets `rm -rf` finish, so that we do not put files in its way.
const PAUSE: Duration = Duration::from_millis(100);

pub struct OwnFiles {
    /// Held, so that no new folder gets its inode.
    state: File,
    watching: Option<(Arc<Watcher>, WatchThread)>,
}

impl OwnFiles {
    pub fn new() -> io::Result<Self> {
        Ok(Self { state: File::open(STATE)?, watching: None })
    }

    /// Calls `removed` once something may have left the state folder, and that has come to rest.
    pub fn watch(&mut self, removed: impl Fn() + Send + 'static) -> anyhow::Result<()> {
        let watcher = Watcher::new()?;
        watcher.add(STATE, WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF)?;
        let queue = watcher.clone();
        let thread = WatchThread::spawn(watcher.clone(), move |events| {
            // Our own saves must not start the pause, or it could end in the middle of an `rm -rf`.
            if events.iter().any(|event| !is_of_a_save(event)) {
                thread::sleep(PAUSE);
                while !queue.take_events().is_empty() {
                    thread::sleep(PAUSE);
                }
                removed();
            }
        })?;
        self.watching = Some((watcher, thread));
        Ok(())
    }

    /// Also watches a socket, which may be anywhere.
    pub fn add_socket(&self, socket: &Path) {
        // Removing a file changes its link count, which is an attribute.
        let leaving = WatchFlags::ATTRIB | WatchFlags::MOVE_SELF;
        self.watching.iter().for_each(|(watcher, _)| _ = watcher.add(socket, leaving));
    }

    pub fn state_is_gone(&self) -> bool {
        Inode::at(STATE.as_ref()) != self.state.metadata().ok().as_ref().map(Inode::of)
    }
}

/// Whether it is about a file that the daemon replaces by a rename, and can do without.
fn is_of_a_save(event: &Event) -> bool {
    let path = Path::new(STATE).join(&event.name);
    event.name.as_encoded_bytes().starts_with(b".tmp")
        || [CONFIG, GIT_STATE].iter().any(|file| path == Path::new(file))
}
