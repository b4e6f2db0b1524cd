//! The door for the command line, the terminal UI and the editor: a socket that agents are never given.

mod access;
mod commands;
mod host;
mod import;
mod reads;
mod redact;
mod reply;
mod review;
mod server;
mod undo;

pub use access::Access;
pub use host::Host;
pub use reply::StopReply;
pub use server::Server;
