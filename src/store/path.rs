//! Paths inside the store, and the rules on names that every door shares.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::text::programs::{self, REPOSITORY_FOLDER};

const ROOT: &str = "/memories";
/// The folder in which a project shows the personal memories. No store holds it.
pub const PERSONAL: &str = "@user";
const MAX_NAME: usize = 255;
const MAX_DEPTH: usize = 64;
/// Just under `PATH_MAX`, so that every memory can be a plain file.
const MAX_PATH: usize = 4000;
const MAX_AGENT_PATH: usize = 1024;

/// A valid path below `/memories`. A folder sorts before what it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MemPath(Arc<str>);

/// The messages are the memory tool's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("Path must start with /memories, got: {0}")]
    Outside(String),
    #[error("Path {0} would escape /memories directory")]
    Escapes(String),
    #[error("Path {0} has a {REPOSITORY_FOLDER} segment, which is not allowed. Use another name")]
    InRepository(String),
    #[error("A path must not contain control characters. Use another name")]
    Control,
    #[error("A name in a path must be UTF-8. Use another name")]
    NotUtf8,
    #[error("A name in a path must be at most {MAX_NAME} bytes. Use a shorter name")]
    LongName,
    #[error("A path must be at most {0} bytes. Use a shorter path")]
    LongPath(usize),
    #[error("A path must be at most {MAX_DEPTH} levels deep. Use fewer folders")]
    Deep,
}

impl MemPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Reads a path that is relative to the root, where `//` and `/./` collapse.
    pub fn from_relative(text: &str) -> Result<Self, PathError> {
        let names = text.split('/').filter(|name| !matches!(*name, "" | "."));
        let mut path = String::with_capacity(text.len());
        for (depth, name) in names.enumerate() {
            if name == ".." {
                return Err(PathError::Escapes(text.to_owned()));
            } else if name.contains(char::is_control) {
                return Err(PathError::Control);
            } else if name.len() > MAX_NAME {
                return Err(PathError::LongName);
            } else if depth == MAX_DEPTH {
                return Err(PathError::Deep);
            } else if depth > 0 {
                path.push('/');
            }
            path.push_str(name);
        }
        if path.len() > MAX_PATH {
            return Err(PathError::LongPath(MAX_PATH));
        }
        Ok(Self(path.into()))
    }

    /// Reads a path that a model wrote, under the stricter rules of the tool and the mirror.
    pub fn from_agent(text: &str) -> Result<Self, PathError> {
        if text.len() > MAX_AGENT_PATH {
            return Err(PathError::LongPath(MAX_AGENT_PATH));
        }
        let relative = Self::strip_root(text).ok_or_else(|| PathError::Outside(text.to_owned()))?;
        // Names are never decoded here, but a program that reads them later might.
        let mut decoded = relative.to_owned();
        loop {
            if decoded.split(['/', '\\']).any(|name| name == "..") {
                return Err(PathError::Escapes(text.to_owned()));
            }
            match percent_decode_str(&decoded).decode_utf8_lossy() {
                again if again == decoded => break,
                again => decoded = again.into_owned(),
            }
        }
        let path = Self::from_relative(relative)?;
        if path.is_in_repository() {
            return Err(PathError::InRepository(text.to_owned()));
        }
        Ok(path)
    }

    /// What follows `/memories`, if `text` is that or a path below it.
    pub fn strip_root(text: &str) -> Option<&str> {
        let rest = text.strip_prefix(ROOT)?;
        (rest.is_empty() || rest.starts_with('/')).then_some(rest)
    }

    /// The path of a name that the operating system gave.
    pub fn join_os(&self, name: &std::ffi::OsStr) -> Result<Self, PathError> {
        let name = name.to_str().ok_or(PathError::NotUtf8)?;
        Self::from_relative(&format!("{}/{name}", self.0))
    }

    /// The path of a name that this folder is known to hold.
    pub fn child(&self, name: &str) -> Self {
        if self.is_root() { Self(name.into()) } else { Self([&self.0, name].join("/").into()) }
    }

    /// The path without `/memories/`; empty for the root.
    pub fn relative(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The parent's relative path, and the last name.
    pub fn split(&self) -> (&str, &str) {
        self.0.rsplit_once('/').unwrap_or(("", &self.0))
    }

    pub fn name(&self) -> &str {
        self.split().1
    }

    pub fn parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| Self(self.split().0.into()))
    }

    /// This path, then each folder above it, up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// What follows `folder`, if this path is `folder` or inside it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        match self.0.strip_prefix(&*folder.0)? {
            rest if rest.is_empty() || folder.is_root() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    /// Where the paths inside this folder sort, which must not be the root. `0` follows `/`.
    pub fn inside(&self) -> Range<Self> {
        self.child("")..Self(format!("{}0", self.0).into())
    }

    /// Where this path is once `from` is renamed to `to`.
    pub fn moved(&self, from: &Self, to: &Self) -> Result<Self, PathError> {
        match self.below(from) {
            Some(rest) => Self::from_relative(&format!("{}/{rest}", to.0)),
            None => Ok(self.clone()),
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.0.split('/')
    }

    /// With each accent joined to its letter, as people type them. A Mac saves them apart.
    pub fn composed(&self) -> Self {
        Self(String::from_iter(self.0.nfc()).into())
    }

    /// The same for paths that a disk may take for one: a Mac's, exFAT or NTFS.
    pub fn folded(&self) -> String {
        self.0.to_uppercase().nfc().collect()
    }

    pub fn is_hidden(&self) -> bool {
        self.names().any(|name| name.starts_with('.'))
    }

    /// Whether this is a repository's own folder, or below one. Letter case does not count, since
    /// the plain files may be on a disk that ignores it.
    pub fn is_in_repository(&self) -> bool {
        self.names().any(|name| name.eq_ignore_ascii_case(REPOSITORY_FOLDER))
    }

    /// Whether this is [`PERSONAL`], or below it.
    pub fn is_personal(&self) -> bool {
        self.names().next() == Some(PERSONAL)
    }

    /// Whether a program gives this path to a working file or folder.
    pub fn looks_like_scratch(&self, is_folder: bool) -> bool {
        self.names().any(|name| name == REPOSITORY_FOLDER)
            || (!is_folder && programs::is_working_file(self.name()))
    }

    /// Whether a program would give this name to a file that it writes and then renames. That
    /// alone does not make it scratch, since a person may mean to keep it.
    pub fn looks_temporary(&self) -> bool {
        programs::is_temporary_file(self.name())
    }
}

impl TryFrom<String> for MemPath {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        Self::from_relative(&text)
    }
}

impl Borrow<str> for MemPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for MemPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.is_root() { "" } else { "/" };
        write!(f, "{ROOT}{slash}{}", self.0)
    }
}
