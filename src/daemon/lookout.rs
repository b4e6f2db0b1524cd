//! Notices when the daemon's own files are removed, or the project becomes a git repository. Its
//! thread sleeps in `read`, so an idle daemon uses no CPU.

use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::Errno;

use super::workspace::STATE;
use super::{Event, git_guard};
use crate::os::places::Inode;

/// Lets `rm -rf` or `git init` finish, so that we do not put files in their way.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Lookout {
    /// Held, so that no new folder gets its inode.
    state: File,
    inotify: Option<Arc<OwnedFd>>,
}

impl Lookout {
    pub fn new() -> io::Result<Self> {
        Ok(Self { state: File::open(STATE)?, inotify: None })
    }

    /// Sends [`Event::Disturbed`] whenever something has left the state folder.
    pub fn start(&mut self, events: Sender<Event>) -> io::Result<()> {
        let inotify = Arc::new(inotify::init(CreateFlags::CLOEXEC)?);
        let leaving = WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
        inotify::add_watch(&inotify, STATE, leaving)?;
        let project = inotify::add_watch(&inotify, ".", WatchFlags::CREATE | WatchFlags::MOVED_TO)?;
        self.inotify = Some(inotify.clone());
        thread::spawn(move || {
            let mut buffer = [MaybeUninit::uninit(); 16 << 10];
            let mut reader = inotify::Reader::new(inotify, &mut buffer);
            let (mut disturbed, mut repository) = (false, false);
            loop {
                match reader.next() {
                    Ok(event) if event.wd() != project => disturbed = true,
                    Ok(event) => repository |= event.file_name() == Some(c".git"),
                    Err(Errno::INTR) => {}
                    Err(_) => return,
                }
                if reader.is_buffer_empty() && (disturbed || repository) {
                    thread::sleep(PAUSE);
                    if std::mem::take(&mut disturbed) {
                        _ = events.send(Event::Disturbed);
                    }
                    if std::mem::take(&mut repository) {
                        thread::spawn(git_guard::follow_init);
                    }
                }
            }
        });
        Ok(())
    }

    /// Also watches a socket, which may be anywhere.
    pub fn watch(&self, socket: &Path) {
        // Removing a file changes its link count, which is an attribute.
        let leaving = WatchFlags::ATTRIB | WatchFlags::MOVE_SELF;
        self.inotify.iter().for_each(|inotify| _ = inotify::add_watch(inotify, socket, leaving));
    }

    pub fn state_is_gone(&self) -> bool {
        Inode::at(STATE.as_ref()) != self.state.metadata().ok().as_ref().map(Inode::of)
    }
}
