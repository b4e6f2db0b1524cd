//! The door for the command line: a socket that agents are never given. Its messages are private,
//! one JSON value per line, and both ends are this binary.

mod changes;
mod client;
mod export;
mod message;
mod personal;
mod reads;
mod server;

pub use client::{Control, Lost};
pub use export::Export;
pub use message::{Change, Data, Filter, Incoming, MirrorState, MirrorStatus, Status};
pub use server::{Host, Server, StopReply};
