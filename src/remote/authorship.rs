//! Who made a commit. Ours say so in a trailer, which on a sealed branch is sealed too. Pure.

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::store::{Conflict, Time};

pub const COMMITTER: &str = "memmount";
const TRAILER: &str = "Memmount: ";
const PLACE: &str = "commit";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Authorship {
    pub actor: String,
    pub host: Option<String>,
    #[serde(rename = "clashes", default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<Conflict>,
    /// On a sealed branch: a number that grows with each commit, and the sum of all files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<(u64, u128)>,
    /// It follows a rewrite of the branch, and its maker has seen no change after this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub knows_until: Option<Time>,
    /// memmount did not make it, so nobody has vouched for what it says.
    #[serde(skip)]
    pub is_foreign: bool,
}

/// As git allows it in a name or an address.
fn plain(text: &str) -> String {
    let text = text.replace(|c: char| c.is_control() || "<>".contains(c), "_");
    if text.trim().is_empty() { "unknown".into() } else { text.trim().into() }
}

impl Authorship {
    pub fn outsider(actor: &str) -> Self {
        Self { actor: actor.to_owned(), is_foreign: true, ..Self::default() }
    }

    /// Reads a commit object.
    pub fn of(commit: &[u8], layout: &Layout) -> Self {
        let commit = String::from_utf8_lossy(commit);
        let (headers, message) = commit.split_once("\n\n").unwrap_or((&commit, ""));
        let name = |role| {
            headers.lines().find_map(|line| Some(line.strip_prefix(role)?.split_once(" <")?.0))
        };
        let read = |trailer: &str| match &layout.0 {
            Some(seal) => {
                serde_json::from_slice(&Layout::unseal(seal, PLACE, hex::decode(trailer).ok()?)?)
                    .ok()
            }
            None => {
                serde_json::from_str(trailer).ok().filter(|_| name("committer ") == Some(COMMITTER))
            }
        };
        let own = message.lines().last().and_then(|line| read(line.strip_prefix(TRAILER)?));
        own.unwrap_or_else(|| Self::outsider(name("author ").unwrap_or("unknown")))
    }

    /// A commit's lines for `git fast-import`, from its author to its message.
    pub fn headers(&self, subject: &str, layout: &Layout) -> anyhow::Result<String> {
        let (actor, host) = (plain(&self.actor), plain(self.host.as_deref().unwrap_or_default()));
        let json = serde_json::to_string(self)?;
        let (actor, host, message) = match &layout.0 {
            Some(seal) => {
                let sealed = hex::encode(Layout::seal(seal, PLACE, json.as_bytes())?);
                (
                    COMMITTER.into(),
                    "sealed".into(),
                    format!("Sealed memories\n\n{TRAILER}{sealed}\n"),
                )
            }
            None => (
                actor.clone(),
                host.clone(),
                format!("{actor} on {host}: {subject}\n\n{TRAILER}{json}\n"),
            ),
        };
        let now = Time::now().0 / 1_000_000_000;
        Ok(format!(
            "author {actor} <{actor}@{host}> {now} +0000\ncommitter {COMMITTER} <{COMMITTER}@{host}> {now} +0000\ndata {}\n{message}",
            message.len()
        ))
    }
}
