//! The one place that runs git. Each run has a time limit, and a failure is never taken for "no".

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::os::child::{self, Ended, Limit};
use crate::os::sys::detach;
use crate::text;

/// The first that takes settings from the environment, where other users cannot read them.
const OLDEST: (u32, u32) = (2, 31);
/// A walk through a large history prints nothing for a long time.
const SILENCE: Duration = Duration::from_secs(120);
/// git exits with 128 for nearly every failure, so only its words tell these from the rest.
const NO_REPOSITORY: [&str; 2] = ["fatal: not a git repository", "must be run in a work tree"];
const UNTRUSTED: [&str; 2] = ["detected dubious ownership", "unsafe repository"];
const NO_LOGIN: [&str; 6] = [
    "could not read Username",
    "could not read Password",
    "unable to get password",
    "Authentication failed",
    "Permission denied (",
    "Host key verification failed",
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot find git; install it")]
    Missing,
    #[error("cannot run git: {0}")]
    Io(io::Error),
    #[error("this is {0}, and memmount needs git {major}.{minor} or newer; install that, and restart memmount", major = OLDEST.0, minor = OLDEST.1)]
    TooOld(String),
    #[error("git did not answer in time, and was ended")]
    TimedOut,
    #[error("git: {0}")]
    NoRepository(String),
    /// The repository belongs to another user.
    #[error("git: {0}")]
    Untrusted(String),
    #[error(
        "git: {0} (memmount cannot ask for a password, so `git push` must work there without a question; log in, and try again)"
    )]
    Login(String),
    /// Without a code, a signal has ended it.
    #[error("git: {said}")]
    Failed { code: Option<i32>, said: String },
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Git<'a> {
    pub command: Command,
    input: &'a [u8],
    limit: Limit,
    gives_up: &'a dyn Fn() -> bool,
}

impl<'a> Git<'a> {
    pub fn new(dir: impl AsRef<Path>, args: &[&str]) -> Self {
        let mut command = Command::new("git");
        // Set in a hook, where they may name another repository.
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
        command.args(["--literal-pathspecs", "--no-optional-locks", "-c", "core.fsmonitor=false"]);
        // A partial clone would go to the network for an object that it lacks.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        command.args(args).current_dir(dir).stdin(Stdio::null());
        Self { command, input: &[], limit: Limit::Silence(SILENCE), gives_up: &|| false }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    /// Runs it to its end or its limit, whatever it then says.
    pub fn finish(mut self) -> Result<Ended> {
        self.command.process_group(0);
        self.start()
    }

    /// Like [`Git::finish`], for long work: it has no terminal to ask on, and ends with us.
    pub fn finish_detached(
        mut self,
        limit: Limit,
        gives_up: &'a dyn Fn() -> bool,
    ) -> Result<Ended> {
        detach(&mut self.command);
        Self { limit, gives_up, ..self }.start()
    }

    fn start(self) -> Result<Ended> {
        let ended = child::run(self.command, self.input, self.limit, self.gives_up);
        ended.map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::Missing,
            _ => Error::Io(error),
        })
    }

    /// What it prints, for a command that only fails if something is wrong.
    pub fn output(self) -> Result<Vec<u8>> {
        Ok(succeeded(self.finish()?)?.output)
    }

    /// What it prints, for a question. None is git's "no", or that there is no repository to ask.
    pub fn answer(self) -> Result<Option<Vec<u8>>> {
        match self.output() {
            Ok(output) => Ok(Some(output.trim_ascii_end().to_vec())),
            Err(Error::Failed { code: Some(1), .. } | Error::NoRepository(_) | Error::Missing) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Whether the answer lists anything.
    pub fn lists_any(self) -> Result<bool> {
        Ok(self.answer()?.is_some_and(|listed| !listed.is_empty()))
    }
}

pub fn succeeded(ended: Ended) -> Result<Ended> {
    let status = ended.status.ok_or(Error::TimedOut)?;
    if status.success() {
        return Ok(ended);
    }
    let errors = String::from_utf8_lossy(&ended.errors);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| errors.contains(phrase));
    let said = complaint(&errors).unwrap_or_else(|| format!("it ended with {status}"));
    Err(if says(&NO_LOGIN) {
        Error::Login(said)
    } else if says(&NO_REPOSITORY) {
        Error::NoRepository(said)
    } else if says(&UNTRUSTED) {
        Error::Untrusted(said)
    } else {
        Error::Failed { code: status.code(), said }
    })
}

/// The lines that say what went wrong, without progress, traces and advice.
fn complaint(errors: &str) -> Option<String> {
    let is_noise = |line: &str| {
        let starts = ["hint:", "Enumerating", "Total ", "Delta ", "remote: Total", "packet:"];
        line.contains('%') || starts.iter().any(|start| line.starts_with(start))
    };
    let lines = errors.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let lines =
        Vec::from_iter(lines.filter(|line| line.starts_with("fatal") || !is_noise(line)).take(4));
    (!lines.is_empty()).then(|| format!("{:.500}", text::one_line(&lines.join(" "))))
}

/// Once a git has passed, this runs no other.
pub fn check_version() -> Result<()> {
    static HAS_PASSED: AtomicBool = AtomicBool::new(false);
    if HAS_PASSED.load(Ordering::Relaxed) {
        return Ok(());
    }
    // Without our usual options, which a much older git refuses.
    let mut command = Command::new("git");
    command.arg("version").stdin(Stdio::null());
    let said = Git { command, ..Git::new("/", &[]) }.output()?;
    let said = String::from_utf8_lossy(&said).trim().to_owned();
    let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse().ok());
    if numbers.next().zip(numbers.next()).is_some_and(|version| version < OLDEST) {
        return Err(Error::TooOld(said));
    }
    HAS_PASSED.store(true, Ordering::Relaxed);
    Ok(())
}
