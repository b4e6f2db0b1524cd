//! Running a program that may hang, or may try to ask the user something.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

/// How often it looks whether it should give up, or whether the program has ended while a helper
/// that stays, such as ssh's, keeps its pipes open.
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

#[derive(Clone, Copy)]
pub enum Limit {
    Total(Duration),
    /// This long without reading or printing anything.
    Silence(Duration),
}

pub struct Ended {
    /// None if it was stopped.
    pub status: Option<ExitStatus>,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

/// Past `limit`, or once `gives_up`, it is ended with all that it started. For that, `command` must
/// lead a process group of its own.
pub fn run(
    mut command: Command,
    input: &[u8],
    limit: Limit,
    gives_up: &dyn Fn() -> bool,
) -> io::Result<Ended> {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let mut printed = [Vec::new(), Vec::new()];
    let finished = exchange(&mut child, input, &mut printed, limit, gives_up);
    if !matches!(finished, Ok(true)) {
        _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    }
    let (status, [output, errors]) = (child.wait()?, printed);
    Ok(Ended { status: finished?.then_some(status), output, errors })
}

/// Returns whether the program came to its end.
fn exchange(
    child: &mut Child,
    mut input: &[u8],
    printed: &mut [Vec<u8>; 2],
    limit: Limit,
    gives_up: &dyn Fn() -> bool,
) -> io::Result<bool> {
    let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
    let (mut stdin, mut pipes) =
        (child.stdin.take(), pipes.map(|pipe| pipe.map(std::fs::File::from)));
    stdin.iter().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
    pipes.iter().flatten().try_for_each(|pipe| rustix::io::ioctl_fionbio(pipe, true))?;
    let (start, mut heard) = (Instant::now(), Instant::now());
    loop {
        let has_ended = child.try_wait()?.is_some();
        match stdin.as_mut().map(|pipe| pipe.write(input)) {
            Some(Ok(written)) => input = &input[written..],
            Some(Err(error)) if error.kind() != io::ErrorKind::WouldBlock => input = &[],
            _ => {}
        }
        stdin.take_if(|_| input.is_empty());
        for (pipe, bytes) in pipes.iter_mut().zip(&mut *printed) {
            pipe.take_if(|pipe| pipe.read_to_end(bytes).is_ok());
        }
        let is_late = match limit {
            Limit::Total(span) => start.elapsed() > span,
            Limit::Silence(span) => heard.elapsed() > span,
        };
        if has_ended || pipes.iter().all(Option::is_none) {
            return Ok(true);
        } else if is_late || gives_up() {
            return Ok(false);
        }
        let readable = pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut waits =
            Vec::from_iter(readable.chain(stdin.iter().map(|it| PollFd::new(it, PollFlags::OUT))));
        if poll(&mut waits, Some(&POLL_INTERVAL)).is_ok_and(|ready| ready > 0) {
            heard = Instant::now();
        }
    }
}

/// The output of a program that stays. A read fails if the program is silent for too long.
pub struct TimedPipe {
    pipe: ChildStdout,
    timeout: Option<Timespec>,
}

impl TimedPipe {
    pub fn new(pipe: ChildStdout, timeout: Duration) -> Self {
        Self { pipe, timeout: timeout.try_into().ok() }
    }
}

impl Read for TimedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], self.timeout.as_ref())? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => self.pipe.read(buffer),
        }
    }
}
