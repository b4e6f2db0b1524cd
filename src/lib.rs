//! A client for the tool socket of a running memmount daemon.
//!
//! ```no_run
//! use memmount::{Client, Request};
//!
//! let mut client = Client::connect(".memmount/tool.sock")?;
//! let reply = client.call(&Request::new("view").with("path", "/memories"))?;
//! println!("{}", reply.content);
//! # Ok::<(), std::io::Error>(())
//! ```

mod client;
#[path = "os/socket.rs"]
mod socket;

pub use client::{Client, Finding, Hit, Reply, Request};
