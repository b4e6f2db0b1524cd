//! PostgreSQL: the server that `scripts/test` starts, and servers that a test may break.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use postgres::{Client, NoTls, SimpleQueryMessage};
use tempfile::TempDir;

use super::process::Output;
use super::system::{Process, isolate_descriptors};
use super::{Signal, wait_until};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/postgres");

/// Runs statements, and returns the first column of their rows.
#[track_caller]
pub fn sql(url: &str, statements: &str) -> Vec<String> {
    let answer = Client::connect(url, NoTls).unwrap().simple_query(statements).unwrap();
    let first = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(str::to_owned),
        _ => None,
    };
    answer.iter().filter_map(first).collect()
}

/// The URL of an empty schema on the common server.
pub fn fresh_schema() -> String {
    // A relay in front of it must share this thread's descriptors.
    isolate_descriptors();
    let url = env::var("MEMMOUNT_TEST_POSTGRES").expect("run the tests with scripts/test");
    let schema = format!("test_{}", fastrand::u64(..));
    sql(&url, &format!("CREATE SCHEMA {schema}"));
    format!("{url}?options=-csearch_path%3D{schema}")
}

pub struct Server {
    pub url: String,
    folder: TempDir,
}

impl Server {
    pub fn new() -> Self {
        isolate_descriptors();
        let mut server = Self { url: String::new(), folder: TempDir::new().unwrap() };
        server.url = server.start(&[]);
        server
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn script(&self, verb: &str, settings: &[&str]) -> Output {
        Output::of(Command::new(SCRIPT).arg(verb).arg(self.folder()).args(settings))
    }

    pub fn start(&self, settings: &[&str]) -> String {
        self.script("start", settings).ok().trim().to_owned()
    }

    pub fn stop(&self) {
        self.script("stop", &[]).ok();
    }

    /// Signals the server's first process, and then those that it started.
    pub fn signal(&self, signal: Signal) -> Vec<Process> {
        let Ok(file) = fs::read_to_string(self.folder().join("data/postmaster.pid")) else {
            return Vec::new();
        };
        let first = file.lines().next().unwrap();
        let open = |pid: &str| Process::open(pid.parse().unwrap());
        let children = fs::read_to_string(format!("/proc/{first}/task/{first}/children"));
        let pids = format!("{first} {}", children.unwrap_or_default());
        let all: Vec<_> = pids.split_whitespace().filter_map(open).collect();
        all.iter().for_each(|process| process.signal(signal));
        all
    }

    /// `kill -9` of every process.
    pub fn kill(&self) {
        let all = self.signal(Signal::KILL);
        wait_until("the server has ended", || all.iter().all(Process::has_ended));
        // Else a first process that nobody has reaped yet would count as running.
        fs::remove_file(self.folder().join("data/postmaster.pid")).unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.signal(Signal::CONT);
        let _ = self.script("stop", &[]);
    }
}
