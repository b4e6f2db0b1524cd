//! How memories lie on the branch, plain or encrypted. Pure. `docs/format.md` gives the bytes.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::format1;
use crate::doors::remote::lineage::trace::Text;
use crate::doors::remote::lineage::{Both, Id, Lineage, Memory, Texts};
use crate::doors::remote::paths::{OWN, objection};
use crate::journal::{BlobId, Cipher, Envelope};
use crate::store::{Conflict, MAX_FILE, MemPath};

pub const MANIFEST: &str = ".memmount/branch.json";
pub const HAND_EDITS: &str = ".memmount/hand-edits";
/// The folder of the texts. At the top, a git host would take some names for its settings.
pub const MEMORIES: &str = "memories/";
pub const VERSION: u32 = 2;
/// Two texts, with room for their lineage.
pub const MAX_BLOB: u64 = 2 * MAX_FILE + (32 << 20);
pub const TOO_LARGE: &str = "it is over the limit for a file";
pub const NOT_OURS: &str = "memmount did not write it";
pub const FILE: u32 = 0o100_644;
const EXECUTABLE: u32 = 0o100_755;
const LINK: u32 = 0o120_000;
const PADDING: usize = 256;

/// Says what the branch is. The first commit makes it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub personal: bool,
    /// Hashes of the commits that its project starts from, if those are known.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub project: Vec<String>,
    /// The key slots, if the branch is encrypted.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub keys: Option<String>,
}

/// The start of a memory's file in our own folder. The order of the fields is part of the format.
#[derive(Serialize, Deserialize)]
pub struct Piece {
    pub lineage: Arc<Lineage>,
    pub conflicts: Vec<Conflict>,
    /// Of each text that follows, its length and whether it is a symlink's.
    inline: Both<Option<(usize, bool)>>,
}

/// What a file on the branch is.
pub enum Role {
    Manifest,
    HandEdits(BTreeSet<u64>),
    Text { path: MemPath, is_executable: bool },
    Piece(Piece),
    Facts(MemPath, format1::Facts),
}

impl Role {
    pub fn path(&self) -> Option<&MemPath> {
        match self {
            Self::Manifest | Self::HandEdits(_) => None,
            Self::Text { path, .. } | Self::Facts(path, _) => Some(path),
            Self::Piece(piece) => piece.lineage.path(),
        }
    }
}

/// A file to write: its name, mode and bytes.
pub type NewFile = (String, u32, Vec<u8>);

pub struct Layout {
    pub cipher: Option<Cipher>,
    pub is_format1: bool,
}

/// Binds `bytes` to `place`, and hides their exact length.
pub fn encrypt(cipher: &Cipher, place: &str, mut bytes: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    bytes.push(1);
    bytes.resize(bytes.len().next_multiple_of(PADDING), 0);
    Ok(cipher.wrap(format!("remote {place}").as_bytes(), bytes)?)
}

pub fn decrypt(cipher: &Cipher, place: &str, encrypted: Vec<u8>) -> Option<Vec<u8>> {
    let mut bytes = cipher.unwrap(format!("remote {place}").as_bytes(), encrypted)?;
    bytes.truncate(bytes.iter().rposition(|byte| *byte == 1)?);
    Some(bytes)
}

pub fn is_own(name: &[u8]) -> bool {
    name.strip_prefix(OWN.as_bytes()).is_some_and(|rest| rest.starts_with(b"/"))
}

impl Layout {
    pub fn is_encrypted(&self) -> bool {
        self.cipher.is_some()
    }

    /// A hash that, on an encrypted branch, only the key's holders can make.
    pub fn hash(&self, parts: &[&[u8]]) -> BlobId {
        let hash = BlobId::of(&[b"memmount remote", &*parts.join(&0)].concat());
        self.cipher.as_ref().map_or(hash, |cipher| cipher.blob_id(hash))
    }

    /// A name in our own folder.
    pub fn own_name(&self, parts: &[&[u8]]) -> String {
        let hash = self.hash(parts).to_string();
        format!("{OWN}/{}/{}", &hash[..2], &hash[2..32])
    }

    pub fn piece_name(&self, id: Id) -> String {
        self.own_name(&[b"lineage", &id.to_le_bytes()])
    }

    /// On an encrypted branch there is no such file, since the piece has the text.
    pub fn text_name(&self, path: &MemPath) -> String {
        match self.is_format1 {
            true => format1::text_name(self, path),
            false => format!("{MEMORIES}{}", path.relative()),
        }
    }

    /// The files of one memory.
    pub fn encode(&self, memory: Memory, conflicts: Vec<Conflict>) -> anyhow::Result<Vec<NewFile>> {
        let (Memory { lineage, texts }, mut files) = (memory, Vec::new());
        if let Some((path, text)) =
            lineage.path().zip(texts.current.as_ref()).filter(|_| !self.is_encrypted())
        {
            let mode = [FILE, EXECUTABLE][usize::from(lineage.executable.value)];
            files.push((
                self.text_name(path),
                if text.is_link() { LINK } else { mode },
                text.bytes.to_vec(),
            ));
        }
        let texts = Both {
            current: texts.current.filter(|_| self.is_encrypted()),
            accepted: texts.accepted.filter(|_| lineage.pending.is_some()),
        };
        let inline = texts.map(|text| text.as_ref().map(|it| (it.bytes.len(), it.is_link())));
        let name = self.piece_name(lineage.id());
        let mut bytes =
            postcard::to_stdvec(&Piece { lineage: Arc::new(lineage), conflicts, inline })?;
        texts.each().into_iter().flatten().for_each(|text| bytes.extend(&*text.bytes));
        files.push(self.own_file(name, bytes)?);
        Ok(files)
    }

    pub fn encode_hand_edits(&self, prints: &BTreeSet<u64>) -> anyhow::Result<NewFile> {
        self.own_file(HAND_EDITS.into(), postcard::to_stdvec(prints)?)
    }

    fn own_file(&self, name: String, mut bytes: Vec<u8>) -> anyhow::Result<NewFile> {
        if let Some(key) = &self.cipher {
            bytes = encrypt(key, &name, bytes)?;
        }
        Ok((name, FILE, bytes))
    }

    /// Fails with why the file is skipped.
    pub fn decode(
        &self,
        name: &[u8],
        mode: u32,
        bytes: Vec<u8>,
    ) -> Result<(Role, Texts), &'static str> {
        const BAD_NAME: &str = "no memory can have that name";
        let name = str::from_utf8(name).map_err(|_| BAD_NAME)?;
        let (role, texts) = if name == MANIFEST {
            (Role::Manifest, Texts::default())
        } else if self.is_encrypted() || is_own(name.as_bytes()) {
            self.decode_own(name, bytes).ok_or(NOT_OURS)?
        } else {
            let inside = name.strip_prefix(if self.is_format1 { "" } else { MEMORIES });
            let inside = inside.ok_or("it is not below memories/")?;
            let path = MemPath::from_relative(inside).ok().filter(|it| it.relative() == inside);
            let role =
                Role::Text { path: path.ok_or(BAD_NAME)?, is_executable: mode == EXECUTABLE };
            (role, Both { current: Some(Text::new(bytes, mode == LINK)), accepted: None })
        };
        let too_large =
            texts.each().into_iter().flatten().any(|it| it.bytes.len() as u64 > MAX_FILE);
        match role.path().and_then(|path| objection(path, &texts)) {
            None if too_large => Err(TOO_LARGE),
            None => Ok((role, texts)),
            Some(why) => Err(why),
        }
    }

    fn decode_own(&self, name: &str, bytes: Vec<u8>) -> Option<(Role, Texts)> {
        let bytes = match &self.cipher {
            Some(cipher) => decrypt(cipher, name, bytes)?,
            None => bytes,
        };
        if self.is_format1 {
            return format1::decode(self, name, &bytes);
        } else if name == HAND_EDITS {
            return Some((Role::HandEdits(postcard::from_bytes(&bytes).ok()?), Texts::default()));
        }
        let (piece, mut rest) = postcard::take_from_bytes::<Piece>(&bytes).ok()?;
        let texts = piece.inline.map(|inline| {
            let (length, is_link) = (*inline)?;
            Some(Text::new(rest.split_off(..length)?, is_link))
        });
        let is_in_place =
            !piece.lineage.ids.is_empty() && self.piece_name(piece.lineage.id()) == name;
        is_in_place.then_some((Role::Piece(piece), texts))
    }
}
