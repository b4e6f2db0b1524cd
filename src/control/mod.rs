//! The door for the command line: a socket that agents are never given. Its messages are private,
//! one JSON value per line, and both ends are this binary.

mod client;
mod message;
mod server;

pub use client::Control;
pub use message::Status;
pub use server::{Host, Server, StopReply};
