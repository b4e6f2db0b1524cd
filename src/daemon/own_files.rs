//! Notices when the daemon's own files are removed.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crate::os::places::{Inode, TEMPORARY_PREFIX};
use crate::os::watch::{Change, Event, Watcher, Watching};
use crate::workspace::{CONFIG, GIT_STATE, IDLE_MARK, STATE, Workspace};

/// Lets `rm -rf` finish, so that we do not put files in its way.
const PAUSE: Duration = Duration::from_millis(100);

pub struct OwnFiles {
    path: PathBuf,
    /// Held, so that no new folder gets its inode.
    state: File,
    watching: Option<(Arc<Watcher>, Watching)>,
}

impl OwnFiles {
    pub fn new(workspace: &Workspace) -> io::Result<Self> {
        let path = workspace.path(STATE);
        Ok(Self { state: File::open(&path)?, path, watching: None })
    }

    /// Calls `removed` once something may have left the state folder, and that has come to rest.
    pub fn watch(&mut self, removed: impl Fn() + Send + Sync + 'static) -> anyhow::Result<()> {
        let watcher = Watcher::new();
        watcher
            .add(&self.path, &[Change::Removed, Change::Left, Change::Arrived, Change::Moved])?;
        let queue = watcher.clone();
        let watching = Watching::start(watcher.clone(), move |events| {
            // Our own saves must not start the pause, or it could end in the middle of an `rm -rf`.
            if events.iter().any(|event| !is_of_a_save(event)) {
                let is_busy = || {
                    thread::sleep(PAUSE);
                    queue.survey_now();
                    !queue.take_events().is_empty()
                };
                while is_busy() {}
                removed();
            }
        });
        self.watching = Some((watcher, watching));
        Ok(())
    }

    /// Also watches a socket, which may be anywhere.
    pub fn add_socket(&self, socket: &Path) {
        // Removing a file changes its link count, which is an attribute.
        let leaving = &[Change::Attributes, Change::Moved];
        if let Some((watcher, _)) = &self.watching {
            _ = watcher.add(socket, leaving);
        }
    }

    pub fn state_is_gone(&self) -> bool {
        Inode::at(&self.path) != self.state.metadata().ok().as_ref().map(Inode::of)
    }
}

/// Whether it is about a file that the daemon replaces by a rename, and can do without.
fn is_of_a_save(event: &Event) -> bool {
    let path = Path::new(STATE).join(&event.name);
    event.name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes())
        || [CONFIG, GIT_STATE, IDLE_MARK].iter().any(|file| path == Path::new(file))
}
