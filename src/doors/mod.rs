//! The ways in. A door turns outside events into transactions, and records into outside effects.
//! None imports another.

pub mod control;
pub mod folder;
pub mod mirror;
#[cfg_attr(any(not(target_os = "linux"), feature = "portable"), path = "mount/absent.rs")]
pub mod mount;
pub mod remote;
pub mod tool;
