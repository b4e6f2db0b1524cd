//! What `status` says of the mirror.

use crate::store::MemPath;
use crate::text;

/// Codex reads no more of AGENTS.md than this, silently.
const CODEX_LIMIT: usize = 32 << 10;

#[derive(Clone, Default)]
pub struct Report {
    /// Why sync is paused.
    pub problem: Option<String>,
    /// Of the last change that came from the file.
    pub(super) conflicts: Conflicts,
    pub(super) credentials: Vec<MemPath>,
    pub(super) size: usize,
    pub(super) behind: bool,
    /// Why it is not written, though it is behind.
    pub(super) held: Option<&'static str>,
}

/// Where the file and a memory had changed the same lines, by what became of them.
#[derive(Clone, Default)]
pub struct Conflicts {
    pub edit_won: Vec<MemPath>,
    pub folder_won: Vec<MemPath>,
    pub both_kept: Vec<MemPath>,
}

/// What reading the file or its commits did to the memories.
#[derive(Default)]
pub struct Effect {
    pub changed: bool,
    pub conflicts: Conflicts,
}

impl Effect {
    pub fn add(&mut self, later: Self) {
        self.changed |= later.changed;
        self.conflicts.edit_won.extend(later.conflicts.edit_won);
        self.conflicts.folder_won.extend(later.conflicts.folder_won);
        self.conflicts.both_kept.extend(later.conflicts.both_kept);
    }
}

impl Report {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let Conflicts { edit_won, folder_won, both_kept } = &self.conflicts;
        for (paths, outcome, advice) in [
            (edit_won, "your edit won a conflict in", "`memmount diff` shows what it replaced"),
            (folder_won, "the plain file was kept for", "`memmount diff` shows the mirror's text"),
            (both_kept, "a commit met a conflict in", "both texts are there, so remove one"),
        ] {
            if !paths.is_empty() {
                warnings.push(format!("{outcome} {}; {advice}", text::some(paths)));
            }
        }
        if !self.credentials.is_empty() {
            let paths = text::some(&self.credentials);
            warnings.push(format!(
                "listed by path only, for holding a credential: {paths}; remove that, or set \
                 `mirror_credentials = true`; {}",
                text::credential::FALSE_ALARM
            ));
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
