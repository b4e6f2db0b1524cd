//! Small helpers over the operating system. They know nothing of memories.

pub mod alarm;
pub mod child;
pub mod connections;
pub mod editor;
pub mod places;
pub mod pool;
pub mod private_socket;
pub mod program;
pub mod socket;
pub mod spin;
pub mod sys;
pub mod watch;
pub mod xdg_folder;
