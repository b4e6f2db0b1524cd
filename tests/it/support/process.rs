//! Child processes: what they printed, and how to end them.

use std::fs::File;
use std::io::{Read, Seek};
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::sync::Once;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::assert_mentions;

#[derive(Debug)]
#[must_use = "check the exit code"]
pub struct Output {
    pub command: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Captures into files: a pipe that a daemon inherited would never reach its end.
    pub(super) fn of(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let status = command
            .stdin(Stdio::null())
            .stdout(stdout.try_clone().unwrap())
            .stderr(stderr.try_clone().unwrap())
            .status()
            .expect("start a command");
        let words: Vec<_> = command.get_args().map(|a| a.to_string_lossy()).collect();
        Self {
            command: words.join(" "),
            code: status.code(),
            stdout: text_of(stdout),
            stderr: text_of(stderr),
        }
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}{}", self.command, self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, code: i32, word: &str) {
        assert_eq!(self.code, Some(code), "{self:#?}");
        assert_mentions(&self.stderr, word);
    }
}

fn text_of(mut file: File) -> String {
    let mut bytes = Vec::new();
    file.rewind().unwrap();
    file.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A process held by descriptor, so that a reused pid is never signalled.
pub struct Process(OwnedFd);

impl Process {
    pub(super) fn open(pid: i32) -> Option<Self> {
        let descriptor = pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty());
        descriptor.ok().map(Self)
    }

    /// Does nothing to a process that has ended.
    pub fn signal(&self, signal: Signal) {
        let _ = pidfd_send_signal(&self.0, signal);
    }

    pub fn has_ended(&self) -> bool {
        let mut watched = [PollFd::new(&self.0, PollFlags::IN)];
        poll(&mut watched, Some(&Timespec::default())) == Ok(1)
    }
}

/// Gives this test's thread its own table of descriptors.
///
/// Otherwise a child that another test starts would inherit our open files and close them at
/// `exec`. On a mount, that commits a half-written draft or makes `unmount` busy. A test's own
/// children still do so: while a draft must stay open, use the socket, not a command.
#[allow(unsafe_code)]
pub(super) fn isolate_descriptors() {
    thread_local!(static ISOLATED: Once = const { Once::new() });
    ISOLATED.with(|once| {
        once.call_once(|| {
            // SAFETY: no descriptor passes between tests, and a test's own threads start later.
            let result = unsafe { libc::unshare(libc::CLONE_FILES) };
            assert_eq!(result, 0, "unshare: {}", std::io::Error::last_os_error());
        });
    });
}
