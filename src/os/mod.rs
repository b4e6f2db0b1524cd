//! Small helpers over the operating system. They know nothing of memories.
//!
//! This is the one seam to the platform. `linux` and `portable` offer the same modules: the second
//! has only POSIX and crates, so that Linux can test it. What neither of those gives is in `sys`.

pub mod acceptor;
pub mod alarm;
pub mod child;
pub mod connections;
pub mod editor;
#[cfg(all(target_os = "linux", not(feature = "portable")))]
mod linux;
pub mod places;
pub mod pool;
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
mod portable;
pub mod private_socket;
pub mod program;
pub mod socket;
pub mod spin;
pub mod sys;
pub mod watch;
pub mod xdg_folder;

#[cfg(all(target_os = "linux", not(feature = "portable")))]
use linux as side;
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
use portable as side;
pub use side::{HAS_MOUNT, files, life_cycle, processes};

/// What is known of any process at little cost.
pub struct ProcessInfo {
    pub id: u32,
    pub parent: u32,
    pub name: String,
}

/// Enough of a file's attributes to tell that it was replaced or written.
#[derive(Clone, Copy)]
pub struct FileInfo {
    pub inode: places::Inode,
    pub size: u64,
    /// Seconds and nanoseconds, if they were asked for.
    pub modified: Option<(i64, i64)>,
}

#[cfg(test)]
mod tests;
