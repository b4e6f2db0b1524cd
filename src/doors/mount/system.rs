//! What the operating system needs for a mount, and how one is removed.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, StatxAttributes, StatxFlags};
use rustix::io::Errno;
use rustix::mount::UnmountFlags;

pub const NAME: &str = "memmount";
pub const HELPER: &str = "fusermount3";
pub const WITHOUT_FUSE: &str = "`memmount serve` works without FUSE";

pub fn check_device() -> anyhow::Result<()> {
    match File::options().read(true).write(true).open("/dev/fuse") {
        Ok(_) => Ok(()),
        Err(error) => bail!(
            "cannot open /dev/fuse: {error}\nRun `sudo modprobe fuse`, or start the container \
             with `--device /dev/fuse --cap-add SYS_ADMIN`. {WITHOUT_FUSE}."
        ),
    }
}

/// Only root mounts without `fusermount3`.
pub fn needs_helper() -> bool {
    !rustix::process::geteuid().is_root()
}

pub fn check_helper() -> anyhow::Result<()> {
    if Command::new(HELPER).arg("-V").output().is_err() {
        bail!("fusermount3 is missing\nInstall it with `sudo apt install fuse3`. {WITHOUT_FUSE}.");
    }
    Ok(())
}

/// The FUSE connection of the memmount mount at `dir`. This sends it no request, so it cannot hang.
pub fn connection(dir: &Path) -> Option<u32> {
    let stat = rustix::fs::statx(CWD, dir, AtFlags::STATX_DONT_SYNC, StatxFlags::empty()).ok()?;
    let device = format!("{}:{}", stat.stx_dev_major, stat.stx_dev_minor);
    let ours = |line: &str| {
        let source = line.split(" - ").nth(1).and_then(|rest| rest.split(' ').nth(1));
        line.split(' ').nth(2) == Some(&device) && source == Some(NAME)
    };
    let mounts = fs::read("/proc/self/mountinfo").ok()?;
    let mounted = stat.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)
        && String::from_utf8_lossy(&mounts).lines().any(ours);
    mounted.then_some(stat.stx_dev_minor)
}

/// A dead mount still answers `stat` from the cache; `statfs` tells.
pub fn is_dead(dir: &Path) -> bool {
    matches!(rustix::fs::statfs(dir), Err(Errno::NOTCONN | Errno::CONNABORTED))
}

/// `dir` without symlinks, since `fusermount3` does not follow a last one. Unlike `realpath`, this
/// asks nothing of a mount there, which may be dead.
pub fn real_path(dir: &Path) -> PathBuf {
    let opened = rustix::fs::open(dir, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok();
    opened.as_ref().and_then(path_of).unwrap_or_else(|| dir.to_owned())
}

/// Where an open file or folder is now.
pub fn path_of(opened: &OwnedFd) -> Option<PathBuf> {
    fs::read_link(format!("/proc/self/fd/{}", opened.as_raw_fd())).ok()
}

/// What a user can run, in any folder, to remove the mount at `dir`.
pub fn clearing_command(dir: &Path) -> String {
    format!("{HELPER} -uz {}", crate::text::shell_word(&real_path(dir)))
}

/// Makes `dir` an ordinary folder again, if a daemon died on it.
pub fn clear_dead(dir: &Path) -> anyhow::Result<()> {
    if is_dead(dir) {
        detach(dir).with_context(|| {
            format!("cannot remove the dead mount; run `{}`", clearing_command(dir))
        })?;
    } else if connection(dir).is_some() {
        bail!("another workspace is mounted at {}; unmount that first", dir.display());
    }
    Ok(())
}

/// Fails with `ResourceBusy` while a program uses the mount.
pub fn unmount(dir: &Path) -> io::Result<()> {
    unmount_with(dir, UnmountFlags::empty(), "-u")
}

/// Unmounts at once. Programs that still use the mount get errors.
pub fn detach(dir: &Path) -> io::Result<()> {
    let Some(connection) = connection(dir) else { return Ok(()) };
    // Frees threads that are stuck in the kernel. FORCE does the same, but only for root.
    _ = fs::write(format!("/sys/fs/fuse/connections/{connection}/abort"), "1");
    unmount_with(dir, UnmountFlags::FORCE | UnmountFlags::DETACH, "-uz")
}

fn unmount_with(dir: &Path, flags: UnmountFlags, option: &str) -> io::Result<()> {
    match rustix::mount::unmount(dir, flags) {
        Err(Errno::PERM) => {}
        result => return Ok(result?),
    }
    let dir = real_path(dir);
    let output = Command::new(HELPER).env("LC_ALL", "C").args([option, "--"]).arg(dir).output()?;
    // fusermount3 has one exit code for every failure, so only its text tells EBUSY.
    match String::from_utf8_lossy(&output.stderr).trim() {
        _ if output.status.success() => Ok(()),
        said if said.ends_with("busy") => Err(io::ErrorKind::ResourceBusy.into()),
        said => Err(io::Error::other(said)),
    }
}
