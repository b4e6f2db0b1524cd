//! What `status` says of the mirror.

use crate::store::MemPath;
use crate::text;

/// Codex reads no more of AGENTS.md than this, silently.
const CODEX_LIMIT: usize = 32 << 10;

#[derive(Clone, Default)]
pub struct Report {
    /// Why sync is paused.
    pub problem: Option<String>,
    /// Where the last edit of the file overrode someone else's.
    pub(super) conflicts: Vec<MemPath>,
    pub(super) credentials: Vec<MemPath>,
    pub(super) size: usize,
    pub(super) behind: bool,
}

impl Report {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.conflicts.is_empty() {
            let paths = text::some(&self.conflicts);
            warnings.push(format!(
                "your edit won a conflict in {paths}; `memmount diff` shows what it replaced"
            ));
        }
        if !self.credentials.is_empty() {
            let paths = text::some(&self.credentials);
            warnings.push(format!(
                "listed by path only, for holding a credential: {paths}; remove that, or set \
                 `mirror_credentials = true`"
            ));
        }
        if self.size > CODEX_LIMIT {
            let size = text::size(self.size as u64);
            warnings.push(format!(
                "it has {size}, and Codex reads only the first 32 KiB; --mirror-budget bounds it"
            ));
        }
        if self.behind {
            warnings.push(
                "it differs from the memories until one changes, or you run `memmount sync`".into(),
            );
        }
        warnings
    }
}
