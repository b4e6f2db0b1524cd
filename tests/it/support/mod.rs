//! What the scenarios share. It reaches the product only as a user can: by command, socket and file.

#[macro_use]
mod backend;
mod client;
mod model;
mod postgres;
mod process;
mod shortcuts;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod terminal;
mod traces;
mod workspace;

use std::fmt::Debug;
use std::time::{Duration, Instant};
use std::{io, thread};

pub use self::postgres::{Server, fresh_schema, sql};
pub use backend::Backend;
pub use client::{Reply, by, create, delete, insert, rename, str_replace, view};
pub use model::fetched_model;
pub use process::Output;
pub use rustix::io::Errno;
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use system::is_at_work;
pub use terminal::Terminal;
pub use traces::{buried, is_on_server, traces_in};
pub use workspace::Workspace;

pub const MIB: usize = 1 << 20;

/// How long one step may take. Generous, since it only has to tell a hang from a slow machine.
const DEADLINE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "timed out waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// The error number of a call that must fail.
#[track_caller]
pub fn errno<T: Debug>(result: io::Result<T>) -> Errno {
    let error = result.expect_err("the call should have been refused");
    Errno::from_io_error(&error).expect("an error from the system")
}

#[track_caller]
pub fn assert_mentions(text: &str, word: &str) {
    let found = text.to_lowercase().contains(&word.to_lowercase());
    assert!(found, "expected {word:?} in:\n{text}");
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}

/// A text that the store can neither share with another nor pack to under half its size.
pub fn incompressible(size: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(size).collect()
}
