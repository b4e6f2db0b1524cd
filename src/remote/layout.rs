//! How memories lie on the branch, plain or sealed. Pure. `docs/format.md` gives the bytes.

use std::path::Component;

use serde::{Deserialize, Serialize};

use crate::journal::{BlobId, Envelope, Seal};
use crate::store::{
    Body, Bytes, Entry, FORMER_PERSONAL, MAX_FILE, MemPath, PERSONAL, ReviewState, Time,
};

/// Our own folder on the branch.
const OWN: &str = ".memmount";
pub const MANIFEST: &str = ".memmount/branch.json";
pub const VERSION: u32 = 1;
/// A memory, with room for what is around it.
pub const MAX_BLOB: u64 = MAX_FILE + (1 << 20);
const PADDING: usize = 256;

/// Says what the branch is. The first commit makes it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub personal: bool,
    /// The key slots, if the branch is sealed.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub keys: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
}

impl Kind {
    const MODES: [(Self, u32); 3] =
        [(Self::File, 0o100_644), (Self::Executable, 0o100_755), (Self::Link, 0o120_000)];

    pub fn of(entry: &Entry) -> Self {
        match entry.body {
            Body::Link(_) => Self::Link,
            _ if entry.mode & 0o100 != 0 => Self::Executable,
            _ => Self::File,
        }
    }

    /// The mode of a memory that arrives.
    pub fn usual_mode(self) -> u16 {
        [0o644, 0o755, 0o777][self as usize]
    }

    fn mode(self) -> u32 {
        Self::MODES[self as usize].1
    }
}

/// What a memory has besides its bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    pub pinned: bool,
    pub unreviewed: Option<ReviewMark>,
    /// When a person accepted what an outsider had committed. It is here so that something changes.
    pub reviewed: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewMark {
    pub actors: Vec<String>,
    pub since: Time,
    /// What the accepted version is, if there is one.
    pub accepted: Option<Kind>,
}

impl ReviewMark {
    pub fn of(waiting: &ReviewState) -> Self {
        Self {
            actors: waiting.actors.clone(),
            since: waiting.since,
            accepted: waiting.accepted.as_ref().map(Kind::of),
        }
    }
}

/// A memory has two pieces, each a file on the branch: its text, and its facts if it has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Text,
    Facts,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Header {
    Text(Kind),
    /// Its bytes are the accepted version.
    Facts(Facts),
}

pub struct Piece {
    pub path: MemPath,
    pub head: Header,
    pub bytes: Bytes,
}

impl Piece {
    pub fn role(&self) -> Role {
        if matches!(self.head, Header::Text(_)) { Role::Text } else { Role::Facts }
    }
}

/// Why a memory can neither go to the branch nor come from it, if it cannot.
pub fn objection(path: &MemPath, link_target: Option<&[u8]>) -> Option<&'static str> {
    let top = path.relative().split('/').next().unwrap_or_default();
    // What a git host takes for its own files, and refuses a whole push for.
    let is_gits = |name: &str| {
        let name = name.trim_end_matches(['.', ' ']).to_lowercase();
        [".git", "git~1", ".gitmodules"].contains(&&*name)
            || (name.starts_with(".git") && link_target.is_some())
    };
    if path.is_root() || path.relative().split(['/', '\\', ':']).any(is_gits) {
        Some("git keeps that name for itself")
    } else if top.eq_ignore_ascii_case(OWN) || path.is_personal() {
        Some("its folder's name is reserved")
    } else if top.starts_with(FORMER_PERSONAL) {
        Some("it was meant to be personal, and travels only from another folder")
    } else {
        link_target
            .filter(|target| leads_out(path, target))
            .map(|_| "it is a symlink that leads out")
    }
}

/// A `..` after a name counts too, since that name may be a symlink itself.
fn leads_out(link: &MemPath, target: &[u8]) -> bool {
    let Ok(target) = str::from_utf8(target) else { return true };
    let parts = Vec::from_iter(
        std::path::Path::new(target).components().filter(|it| *it != Component::CurDir),
    );
    let ups = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    let is_name =
        |part: &Component<'_>| matches!(part, Component::Normal(name) if *name != PERSONAL);
    target.is_empty()
        || target.len() > 4000
        || target.contains('\0')
        || ups > link.relative().matches('/').count()
        || !parts[ups..].iter().all(is_name)
}

pub struct Layout(pub Option<Seal>);

impl Layout {
    pub fn is_sealed(&self) -> bool {
        self.0.is_some()
    }

    /// A hash that, on a sealed branch, only the key's holders can make.
    pub fn hash(&self, parts: &[&[u8]]) -> BlobId {
        let hash = BlobId::of(&[b"memmount remote", &*parts.join(&0)].concat());
        self.0.as_ref().map_or(hash, |seal| seal.blob_id(hash))
    }

    pub fn name(&self, role: Role, path: &MemPath) -> String {
        if self.0.is_none() && role == Role::Text {
            return path.relative().to_owned();
        }
        let hash = self.hash(&[&[role as u8], path.relative().as_bytes()]).to_string();
        format!("{OWN}/{}/{}", &hash[..2], &hash[2..32])
    }

    /// Binds `bytes` to `place`, and hides their exact length.
    pub fn seal(seal: &Seal, place: &str, bytes: &[u8]) -> anyhow::Result<Vec<u8>> {
        let mut padded = [bytes, &[1]].concat();
        padded.resize(padded.len().next_multiple_of(PADDING), 0);
        Ok(seal.wrap(format!("remote {place}").as_bytes(), padded)?)
    }

    pub fn unseal(seal: &Seal, place: &str, sealed: Vec<u8>) -> Option<Vec<u8>> {
        let mut bytes = seal.unwrap(format!("remote {place}").as_bytes(), sealed)?;
        bytes.truncate(bytes.iter().rposition(|byte| *byte == 1)?);
        Some(bytes)
    }

    /// The mode and the bytes of its file.
    pub fn encode(&self, piece: &Piece) -> anyhow::Result<(u32, Vec<u8>)> {
        if let (None, Header::Text(kind)) = (&self.0, &piece.head) {
            return Ok((kind.mode(), piece.bytes.to_vec()));
        }
        let bytes =
            [&serde_json::to_vec(&(&piece.path, &piece.head))?, &b"\n"[..], &piece.bytes].concat();
        let name = self.name(piece.role(), &piece.path);
        Ok((
            Kind::File.mode(),
            self.0.as_ref().map_or(Ok(bytes.clone()), |it| Self::seal(it, &name, &bytes))?,
        ))
    }

    /// Fails with why the file is skipped.
    pub fn decode(&self, name: &[u8], mode: u32, bytes: Vec<u8>) -> Result<Piece, &'static str> {
        const BAD_NAME: &str = "no memory can have that name";
        let name = str::from_utf8(name).map_err(|_| BAD_NAME)?;
        let piece = if self.0.is_none() && !name.starts_with(&format!("{OWN}/")) {
            let path = MemPath::from_relative(name)
                .ok()
                .filter(|it| it.relative() == name)
                .ok_or(BAD_NAME)?;
            let kind = Kind::MODES.iter().find(|(_, it)| *it == mode).map_or(Kind::File, |it| it.0);
            Piece { path, head: Header::Text(kind), bytes: bytes.into() }
        } else {
            self.decode_own(name, bytes).ok_or("memmount did not write it")?
        };
        let is_link = match &piece.head {
            Header::Text(kind) => *kind == Kind::Link,
            Header::Facts(facts) => {
                facts.unreviewed.as_ref().is_some_and(|it| it.accepted == Some(Kind::Link))
            }
        };
        match objection(&piece.path, is_link.then_some(&piece.bytes)) {
            None if piece.bytes.len() as u64 > MAX_FILE => Err(TOO_LARGE),
            None => Ok(piece),
            Some(why) => Err(why),
        }
    }

    fn decode_own(&self, name: &str, bytes: Vec<u8>) -> Option<Piece> {
        let bytes = match &self.0 {
            Some(seal) => Self::unseal(seal, name, bytes)?,
            None => bytes,
        };
        let end = bytes.iter().position(|byte| *byte == b'\n')?;
        let (path, head) = serde_json::from_slice(&bytes[..end]).ok()?;
        let piece = Piece { path, head, bytes: bytes[end + 1..].into() };
        (self.name(piece.role(), &piece.path) == name).then_some(piece)
    }
}

pub const TOO_LARGE: &str = "it is over the limit for a file";
