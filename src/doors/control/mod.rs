//! The door for the command line, the terminal UI and the editor: a socket that agents are never given.

mod access;
mod commands;
mod reads;
mod review;
mod server;

pub use access::Access;
pub use server::{Host, Server, StopReply};
