//! Who made a commit. Ours say so in a trailer, which on an encrypted branch is encrypted too. Pure.

use serde::{Deserialize, Serialize};

use super::layout::{Layout, decrypt, encrypt};
use crate::store::Time;

pub const TRAILER: &str = "Memmount: ";
const PLACE: &str = "commit";
/// Git hosts start no build for a commit that says this.
const NO_BUILD: &str = "[skip ci]";

/// A name and an address.
pub type Identity = (String, String);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Authorship {
    pub actor: String,
    pub host: Option<String>,
    /// On an encrypted branch: a number that is no longer read, and the sum of all files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<(u64, u128)>,
    #[serde(skip)]
    pub time: Time,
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
        Self { actor: format!("{actor:.100}"), is_foreign: true, ..Self::default() }
    }

    /// Reads a commit object.
    pub fn of(commit: &[u8], layout: &Layout) -> Self {
        let commit = String::from_utf8_lossy(commit);
        let (headers, message) = commit.split_once("\n\n").unwrap_or((&commit, ""));
        let author =
            headers.lines().find_map(|line| line.strip_prefix("author ")?.split_once(" <"));
        let (name, rest) = author.unwrap_or(("unknown", ""));
        let seconds = rest.rsplit(' ').nth(1).and_then(|it| it.parse().ok()).unwrap_or_default();
        let read = |trailer: &str| match &layout.cipher {
            Some(key) => {
                serde_json::from_slice(&decrypt(key, PLACE, hex::decode(trailer).ok()?)?).ok()
            }
            None => serde_json::from_str(trailer).ok(),
        };
        let own = message.lines().last().and_then(|line| read(line.strip_prefix(TRAILER)?));
        Self { time: Time::from_parts(seconds, 0), ..own.unwrap_or_else(|| Self::outsider(name)) }
    }

    /// A commit's lines for `git fast-import`, from its author to its message. Some hosts take only
    /// commits with the address of the `user` who pushes.
    pub fn headers(
        &self,
        subject: &str,
        user: Option<&Identity>,
        layout: &Layout,
    ) -> anyhow::Result<String> {
        let json = serde_json::to_string(self)?;
        let (actor, host) = (plain(&self.actor), plain(self.host.as_deref().unwrap_or_default()));
        let (subject, trailer, actor, host) = match &layout.cipher {
            Some(key) => {
                let encrypted = hex::encode(encrypt(key, PLACE, json.into_bytes())?);
                ("Sealed memories".into(), encrypted, "memmount".into(), "sealed".into())
            }
            None => (format!("{actor} on {host}: {subject}"), json, actor, host),
        };
        let [author, committer] = match user {
            Some((name, email)) => {
                [&actor, name].map(|name| format!("{} <{}>", plain(name), plain(email)))
            }
            None => [&*actor, "memmount"].map(|name| format!("{name} <{name}@{host}>")),
        };
        let (message, now) = (
            format!("{subject} {NO_BUILD}\n\n{TRAILER}{trailer}\n"),
            Time::now().0 / 1_000_000_000,
        );
        Ok(format!(
            "author {author} {now} +0000\ncommitter {committer} {now} +0000\ndata {}\n{message}",
            message.len()
        ))
    }
}
