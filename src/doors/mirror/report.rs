//! What `status` says of the mirror.

use std::collections::BTreeSet;

use crate::protocol::advice::explain;
use crate::store::{Error, MemPath};
use crate::text;

/// Codex reads no more of AGENTS.md than this, silently.
const CODEX_LIMIT: usize = 32 << 10;

#[derive(Clone, Default)]
pub struct Report {
    /// Why sync is paused.
    pub problem: Option<String>,
    /// Those that the last change from the file has on record.
    pub(super) conflicts: Vec<MemPath>,
    pub(super) credentials: Vec<MemPath>,
    /// The blocks below `@user` that a commit has brought, and that were passed over.
    pub(super) personal: BTreeSet<MemPath>,
    pub(super) size: usize,
    pub(super) behind: bool,
    /// Why it is not written, though it is behind.
    pub(super) held: Option<&'static str>,
}

/// What reading the file or its commits did to the memories.
#[derive(Default)]
pub struct Effect {
    pub changed: bool,
    pub conflicts: Vec<MemPath>,
}

impl Effect {
    pub fn add(&mut self, later: Self) {
        self.changed |= later.changed;
        self.conflicts.extend(later.conflicts);
    }
}

impl Report {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.conflicts.is_empty() {
            let paths = text::some(&self.conflicts);
            warnings.push(format!(
                "its last change met a conflict in {paths}; `memmount diff` shows whether one text \
                 was kept, or both texts"
            ));
        }
        if !self.credentials.is_empty() {
            let paths = text::some(&self.credentials);
            warnings.push(format!(
                "listed by path only, for holding a credential: {paths}; remove that, or set \
                 `mirror_credentials = true`; {}",
                text::credential::FALSE_ALARM
            ));
        }
        if let Some(path) = self.personal.first() {
            warnings.push(explain(Error::Personal(path.clone())));
        }
        if self.size > CODEX_LIMIT {
            let size = text::size(self.size as u64);
            warnings.push(format!(
                "it has {size}, and Codex reads only the first 32 KiB; --mirror-budget bounds it"
            ));
        }
        if let Some(why) = self.held {
            warnings.push(why.into());
        } else if self.behind {
            warnings.push(
                "it differs from the memories until one changes, or you run `memmount sync`".into(),
            );
        }
        warnings
    }
}
