//! A small second process, for two things that the daemon cannot do safely.
//!
//! It removes the mount when the daemon is killed: FUSE's own `auto_unmount` needs fusermount3
//! 3.15, and does not free a daemon that is stuck in the kernel. And it repeats changes for
//! watchers: a daemon that calls into its own mount can outlive `kill -9`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Child;
use std::thread;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, ResolveFlags, Timespec, Timestamps};
use rustix::process::{Signal, set_parent_process_death_signal};
use signal_hook::iterator::Signals;

use super::fs::{EventKind, WatchEvent};
use super::mount_point::MountPoint;
use super::system;
use crate::store::Body;

pub struct Guardian(Child);

/// The daemon's end of the socket to the guardian.
pub struct Channel(UnixStream);

impl Guardian {
    /// Call from the main thread: the signal comes when the spawning thread ends. The guardian
    /// keeps `lock` held, so that the next daemon waits until it has cleaned up.
    pub fn spawn(dir: &Path, lock: File) -> io::Result<(Self, Channel)> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let mut command = crate::os::program::command();
        command.args(["guardian", "--"]).arg(dir).process_group(0);
        let guardian = Self(command.stdin(lock).stdout(OwnedFd::from(theirs)).spawn()?);
        drop(command);
        ours.read_exact(&mut [0])?;
        Ok((guardian, Channel(ours)))
    }

    pub fn pid(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

impl Channel {
    /// Has the guardian repeat a change on the mount with this connection number. Says if it could.
    pub fn repeat(&mut self, connection: u32, event: &WatchEvent) -> io::Result<bool> {
        let mut line = serde_json::to_vec(&(connection, event))?;
        line.push(b'\n');
        self.0.write_all(&line)?;
        let mut outcome = [0];
        self.0.read_exact(&mut outcome)?;
        Ok(outcome == [1])
    }
}

/// The guardian's own `main`. The daemon knows it by the id of this thread.
pub fn guard(dir: &Path) -> io::Result<()> {
    let place = MountPoint::new(dir).map_err(io::Error::other)?;
    let mut signals = Signals::new([libc::SIGUSR1])?;
    set_parent_process_death_signal(Some(Signal::USR1))?;
    let line = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    (&line).write_all(&[1])?;
    thread::scope(|scope| {
        let cleaner = scope
            .spawn(|| signals.forever().next().map_or(Ok(()), |_| system::detach(&place.path())));
        for order in BufReader::new(&line).lines().map_while(Result::ok) {
            let done = serde_json::from_str(&order)
                .is_ok_and(|(mount, event)| repeat(&place.path(), mount, &event).is_ok());
            _ = (&line).write_all(&[done.into()]);
        }
        cleaner.join().unwrap_or(Ok(()))
    })
}

fn repeat(dir: &Path, connection: u32, event: &WatchEvent) -> io::Result<()> {
    // Held only for now, or the mount would be busy.
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let root = fs::open(dir, flags, Mode::empty())?;
    // If the mount has gone, `dir` is the plain files, where these calls would be real.
    let found = fs::statx(
        &root,
        "",
        AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC,
        fs::StatxFlags::empty(),
    )?;
    if (found.stx_dev_major, found.stx_dev_minor) != (0, connection) {
        return Err(io::ErrorKind::NotConnected.into());
    }
    let (folder, name) = event.path.split();
    let within = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    let folder = fs::openat2(root, format!("./{folder}"), flags, Mode::empty(), within)?;
    let time = |tv_nsec| Timespec { tv_sec: 0, tv_nsec };
    Ok(match (event.kind, event.entry.body) {
        (EventKind::Create, Body::Folder) => fs::mkdirat(folder, name, Mode::empty()),
        (EventKind::Create, Body::File(_)) => {
            fs::mknodat(folder, name, FileType::RegularFile, Mode::empty(), 0)
        }
        (EventKind::Create, Body::Link(_)) => fs::symlinkat(name, folder, name),
        (EventKind::Delete, Body::Folder) => fs::unlinkat(folder, name, AtFlags::REMOVEDIR),
        (EventKind::Delete, _) => fs::unlinkat(folder, name, AtFlags::empty()),
        // Setting only this time counts as a change of content.
        (EventKind::Change, _) => {
            let times = Timestamps {
                last_access: time(fs::UTIME_OMIT),
                last_modification: time(fs::UTIME_NOW),
            };
            fs::utimensat(folder, name, &times, AtFlags::SYMLINK_NOFOLLOW)
        }
    }?)
}
