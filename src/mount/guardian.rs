//! A small process that removes the mount when the daemon is killed. FUSE's own `auto_unmount`
//! needs fusermount3 3.15, and does not free a daemon that is stuck in the kernel.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Signal, set_parent_process_death_signal};
use signal_hook::iterator::Signals;

use super::system;

pub struct Guardian(Child);

impl Guardian {
    /// Call from the main thread: the signal comes when the spawning thread ends. The guardian
    /// keeps `lock` held, so that the next daemon waits until it has cleaned up.
    pub fn spawn(dir: &Path, lock: File) -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0("memmount").args(["guardian", "--"]).arg(dir).process_group(0);
        let mut guardian = Self(command.stdin(lock).stdout(Stdio::piped()).spawn()?);
        if let Some(ready) = &mut guardian.0.stdout {
            ready.read_exact(&mut [0])?;
        }
        Ok(guardian)
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The guardian's own `main`.
pub fn guard(dir: &Path) -> io::Result<()> {
    let mut signals = Signals::new([libc::SIGUSR1])?;
    set_parent_process_death_signal(Some(Signal::USR1))?;
    io::stdout().write_all(b"\n")?;
    signals.forever().next();
    system::detach(dir)
}
