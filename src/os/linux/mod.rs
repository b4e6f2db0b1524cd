//! The Linux side: `/proc`, inotify, and the calls that only Linux has.

pub mod events;
pub mod files;
mod inotify;
pub mod life_cycle;
pub mod processes;

pub const HAS_MOUNT: bool = true;
