//! The portable side, which a Mac runs. Each module offers what its twin in `linux` does.

pub mod events;
pub mod files;
pub mod life_cycle;
pub mod processes;

pub const HAS_MOUNT: bool = false;
