//! The notes that an agent keeps by itself, which `import --from` copies.

use std::path::PathBuf;

use super::Scope;

pub struct OwnNotes {
    /// A folder or one file. It may not exist.
    pub path: PathBuf,
    /// Whether they are for this project, or for all.
    pub scope: Scope,
}
