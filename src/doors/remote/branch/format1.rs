//! Reading a branch of format 1, which had the texts at its top and no lineages. Pure.

use serde::Deserialize;

use super::layout::{Layout, Role};
use crate::doors::remote::lineage::trace::Text;
use crate::doors::remote::lineage::{Both, PendingReview, Texts};
use crate::store::{MemPath, Time};

/// The committer of memmount's own commits.
pub const COMMITTER: &str = "memmount";
const TEXT: u8 = 0;
const FACTS: u8 = 1;

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Kind {
    File,
    Executable,
    Link,
}

/// What a memory had besides its text. The accepted text follows it.
#[derive(Deserialize)]
pub struct Facts {
    pub pinned: bool,
    unreviewed: Option<Unreviewed>,
}

#[derive(Deserialize)]
struct Unreviewed {
    actors: Vec<String>,
    since: Time,
    accepted: Option<Kind>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Header {
    Text(Kind),
    Facts(Facts),
}

impl Facts {
    pub fn pending(&self) -> Option<PendingReview> {
        self.unreviewed
            .as_ref()
            .map(|it| PendingReview { actors: it.actors.clone(), since: it.since })
    }
}

pub fn text_name(layout: &Layout, path: &MemPath) -> String {
    match layout.is_encrypted() {
        true => layout.own_name(&[&[TEXT], path.relative().as_bytes()]),
        false => path.relative().to_owned(),
    }
}

pub fn facts_name(layout: &Layout, path: &MemPath) -> String {
    layout.own_name(&[&[FACTS], path.relative().as_bytes()])
}

/// A file in our own folder, once it is unsealed.
pub fn decode(layout: &Layout, name: &str, bytes: &[u8]) -> Option<(Role, Texts)> {
    let end = bytes.iter().position(|byte| *byte == b'\n')?;
    let (path, header): (MemPath, Header) = serde_json::from_slice(&bytes[..end]).ok()?;
    let text = |kind| Text::new(&bytes[end + 1..], kind == Kind::Link);
    match header {
        Header::Text(kind) => (text_name(layout, &path) == name).then(|| {
            let role = Role::Text { path, is_executable: kind == Kind::Executable };
            (role, Both { current: Some(text(kind)), accepted: None })
        }),
        Header::Facts(facts) => (facts_name(layout, &path) == name).then(|| {
            let accepted = facts.unreviewed.as_ref().and_then(|it| it.accepted).map(text);
            (Role::Facts(path, facts), Both { current: None, accepted })
        }),
    }
}
