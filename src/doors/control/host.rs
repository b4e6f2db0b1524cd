//! What this door needs of the daemon, so that it imports no other door.

use std::time::Duration;

use super::StopReply;
use crate::keys::{Credentials, Keys, Secret};
use crate::protocol::{Outcome, Status};
use crate::store::{Author, SecretText};
use crate::workspace::Address;

/// What only the daemon as a whole can answer.
pub trait Host: Send + Sync {
    fn status(&self) -> anyhow::Result<Status>;
    fn sync(&self, take_branch: bool) -> anyhow::Result<Vec<String>>;
    /// Lets the deletes that are held reach the other machines. Fails if none are held.
    fn confirm_deletes(&self, author: &Author) -> anyhow::Result<Outcome>;
    /// Takes them back instead.
    fn undo_deletes(&self, author: &Author) -> anyhow::Result<Outcome>;
    /// Lets the held deletes go out, if there are any, since a person has cleared the store.
    fn note_cleared(&self) -> anyhow::Result<()>;
    /// Starts a fetch from the remote, and waits up to `timeout` for it.
    fn fetch(&self, timeout: Duration);
    /// What the remote keeps after a redaction.
    fn remote_advice(&self) -> Option<String>;
    fn add_remote(&self, address: Address, credentials: Credentials) -> anyhow::Result<()>;
    fn remove_remote(&self) -> anyhow::Result<()>;
    /// Brings the files outside the store up to date, and takes `secret` out of them. Returns
    /// those where that failed, each with the cause.
    fn flush_without(&self, secret: &SecretText) -> Vec<String>;
    /// The places beyond memmount's reach that may have a copy of a memory.
    fn copies_elsewhere(&self) -> Vec<String>;
    fn keys(&self) -> anyhow::Result<&Keys>;
    fn check_key(&self, passphrase: Option<Secret>) -> anyhow::Result<()>;
    /// Keeps the daemon from stopping when it is idle.
    fn stay(&self);
    fn stop(&self, reply: StopReply);
}
