//! What to say when inotify refuses. Its two limits fail with errors that suggest other causes.

use std::io;

/// The cause, and at a limit the remedy.
pub fn explain(error: &io::Error) -> String {
    let limit = match error.raw_os_error() {
        Some(libc::ENOSPC) => "watches",
        Some(libc::EMFILE) => "instances",
        _ => return error.to_string(),
    };
    format!("there are too many inotify {limit}; raise fs.inotify.max_user_{limit} with sysctl")
}
