//! A throwaway project with its own `HOME`, which leaves no daemon or mount behind.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use super::client::Client;
use super::process::Output;
use super::system::{Process, daemons_below, isolate_descriptors};
use super::{Backend, DEADLINE, Signal, wait_until};

const BINARY: &str = env!("CARGO_BIN_EXE_memmount");

/// Where `scripts/test` installs the packages that the tests drive.
pub const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools");

/// All else is dropped, so that the developer's git, editor and keyring settings stay out.
const INHERITED: [&str; 3] = ["RUST_LOG", "RUST_BACKTRACE", "LLVM_PROFILE_FILE"];

/// Names a folder for the plain files, on a disk of another kind.
const OTHER_DISK: &str = "MEMMOUNT_TEST_DISK";

const KEY: &str = "the key of the tests, which is no secret";

const GIT_CONFIG: &str = "\
[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
";

pub struct Workspace {
    pub backend: Backend,
    /// The project folder, where commands run. Its parent is free for files outside the project.
    pub root: PathBuf,
    /// `MEMMOUNT_POSTGRES_URL`. On a shared backend, it is a schema of this workspace's own.
    pub url: String,
    home: PathBuf,
    leftovers: Arc<Leftovers>,
    _watchdog: mpsc::Sender<()>,
    _temp: TempDir,
    _other_disk: Option<TempDir>,
}

impl Workspace {
    /// An empty project in which nothing has run yet.
    pub fn new(backend: Backend) -> Self {
        isolate_descriptors();
        let temp = TempDir::with_prefix("memmount-").unwrap();
        let base = temp.path().canonicalize().unwrap();
        let (root, home) = (base.join("project"), base.join("home"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        fs::write(home.join(".gitconfig"), GIT_CONFIG).unwrap();
        fs::write(base.join("key"), KEY).unwrap();
        let other_disk = env::var_os(OTHER_DISK).filter(|_| matches!(backend, Backend::Disk));
        let other_disk = other_disk.map(|disk| TempDir::new_in(disk).unwrap());
        if let Some(folder) = &other_disk {
            std::os::unix::fs::symlink(folder, root.join("memories")).unwrap();
        }
        let daemons = Mutex::default();
        let leftovers = Arc::new(Leftovers { base, daemons });
        let url = if backend.is_shared() { super::fresh_schema() } else { String::new() };
        Self {
            backend,
            root,
            url,
            home,
            _watchdog: watchdog(leftovers.clone()),
            leftovers,
            _temp: temp,
            _other_disk: other_disk,
        }
    }

    #[track_caller]
    pub fn mounted(backend: Backend) -> Self {
        let ws = Self::new(backend);
        ws.start(&["mount"]).ok();
        ws
    }

    /// Runs `memmount` with these arguments.
    pub fn run(&self, args: &[&str]) -> Output {
        self.execute(BINARY, args)
    }

    pub fn execute(&self, program: &str, args: &[&str]) -> Output {
        Output::of(self.command(program).args(args))
    }

    /// Runs a bash script that stops at its first failure. `memmount` is on its `PATH`.
    pub fn try_sh(&self, script: &str) -> Output {
        Output::of(self.command("bash").args(["-euo", "pipefail", "-c", script]))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.try_sh(script).ok()
    }

    /// Runs a script that may mount and hide things without affecting the rest of the machine.
    pub fn sh_in_namespace(&self, script: &str) -> Output {
        // The pid namespace ends any daemon along with the script.
        let private = ["-Urmpf", "--mount-proc", "--kill-child"];
        let bash = ["bash", "-euo", "pipefail", "-c", script];
        Output::of(self.command("unshare").args(private).args(bash))
    }

    /// Runs `mount` or `serve` with the flags of this workspace's backend.
    pub fn start(&self, args: &[&str]) -> Output {
        let output = self.run(&[args, &self.backend.flags()].concat());
        self.find_daemon();
        output
    }

    /// Mounts with the daemon's clock set back by `span`, such as `10d`.
    #[track_caller]
    pub fn mount_in_the_past(&self, span: &str) {
        self.sh(&format!(
            "library=$(faketime now printenv LD_PRELOAD)
             LD_PRELOAD=$library FAKETIME=-{span} DONT_FAKE_MONOTONIC=1 memmount mount {}",
            self.backend.flags().join(" ")
        ));
        self.find_daemon();
    }

    /// A bare `mount`, which resumes the saved set-up.
    #[track_caller]
    pub fn resume(&self) {
        self.run(&["mount"]).ok();
        self.find_daemon();
    }

    #[track_caller]
    pub fn unmount(&self) {
        self.run(&["unmount"]).ok();
    }

    /// `kill -9`, then waits for the dead mount to go away by itself.
    #[track_caller]
    pub fn crash(&self, daemon: &Process) {
        daemon.signal(Signal::KILL);
        wait_until("the daemon has ended", || daemon.has_ended());
        wait_until("the dead mount is gone", || !self.is_mounted());
    }

    #[track_caller]
    pub fn daemon(&self) -> Arc<Process> {
        self.find_daemon().expect("a running daemon")
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        let output = self.run(&["status", "--json"]);
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:#?}"))
    }

    /// The process ids of the daemons of this workspace and of those around it.
    pub fn daemons(&self) -> Vec<i32> {
        self.leftovers.running()
    }

    pub fn is_mounted(&self) -> bool {
        !self.leftovers.mounts().is_empty()
    }

    #[track_caller]
    pub fn client(&self) -> Client {
        Client::connect(&self.root.join(".memmount/tool.sock"))
    }

    /// Renames the project folder. `name` may have several levels.
    pub fn move_to(&mut self, name: &str) {
        let target = self.leftovers.base.join(name);
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::rename(&self.root, &target).unwrap();
        self.root = target;
    }

    fn find_daemon(&self) -> Option<Arc<Process>> {
        let status: Value = serde_json::from_str(&self.run(&["status", "--json"]).stdout).ok()?;
        let daemon = Arc::new(Process::open(status["pid"].as_i64()?.try_into().ok()?)?);
        self.leftovers.daemons.lock().unwrap().push(daemon.clone());
        Some(daemon)
    }

    pub fn command(&self, program: &str) -> Command {
        let bin = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new("timeout");
        command
            .args(["--kill-after=5", &DEADLINE.as_secs().to_string(), program])
            .current_dir(&self.root)
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| INHERITED.iter().any(|kept| name == kept)))
            .env(
                "PATH",
                format!(
                    "{bin}:{TOOLS}/node_modules/.bin:{TOOLS}/venv/bin:{}",
                    env::var("PATH").unwrap()
                ),
            )
            .env("HOME", &self.home)
            .env("USER", "owner")
            .env("MEMMOUNT_POSTGRES_URL", &self.url)
            .env("LANG", "C.UTF-8");
        command
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if self.find_daemon().is_some() {
            let _ = self.run(&["unmount"]);
        }
        self.leftovers.remove();
        let log = fs::read_to_string(self.root.join(".memmount/daemon.log")).unwrap_or_default();
        if thread::panicking() {
            eprintln!("daemon.log:\n{log}");
        } else {
            assert!(!log.contains("panicked"), "the daemon panicked:\n{log}");
        }
    }
}

/// What would outlive a test that fails.
struct Leftovers {
    base: PathBuf,
    daemons: Mutex<Vec<Arc<Process>>>,
}

impl Leftovers {
    /// From the kernel's table, because a dead mount still answers `stat`.
    fn mounts(&self) -> Vec<PathBuf> {
        let table = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
        let points = table.lines().filter_map(|line| line.split(' ').nth(1));
        points
            .map(|point| PathBuf::from(point.replace("\\040", " ")))
            .filter(|point| point.starts_with(&self.base))
            .collect()
    }

    /// By their folder, since one can start another.
    fn running(&self) -> Vec<i32> {
        daemons_below(&self.base)
    }

    fn remove(&self) {
        self.running().into_iter().filter_map(Process::open).for_each(|it| it.signal(Signal::KILL));
        for daemon in self.daemons.lock().unwrap().drain(..) {
            daemon.signal(Signal::KILL);
        }
        for point in self.mounts() {
            // Forcing frees a deadlocked daemon, but only root may.
            #[cfg(target_os = "linux")]
            let _ = rustix::mount::unmount(&point, rustix::mount::UnmountFlags::FORCE);
            let _ = Command::new("fusermount3").arg("-uzq").arg(point).status();
        }
    }
}

/// A system call on a hung mount has no timeout, so this fails it by ending the daemon.
/// Dropping the result calls the watchdog off.
fn watchdog(leftovers: Arc<Leftovers>) -> mpsc::Sender<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if receiver.recv_timeout(3 * DEADLINE) == Err(RecvTimeoutError::Timeout) {
            eprintln!("the test hung, so its daemon is being killed");
            leftovers.remove();
        }
    });
    sender
}
