//! The door for the command line: a socket that agents are never given. Its messages are private,
//! one JSON value per line with any contents after it, and both ends are this binary.

mod access;
mod client;
mod commands;
mod export;
mod message;
mod personal;
mod reads;
mod review;
mod server;
mod transfer;

pub use access::Access;
pub use client::{Control, Lost};
pub use commands::Erased;
pub use export::Export;
pub use message::{
    Command, Filter, Incoming, MirrorState, MirrorStatus, Outcome, ReviewCount, Status,
};
pub use personal::Answer;
pub use server::{Host, Server, StopReply};
pub use transfer::{Allowance, Data, check_total};
