//! What git says of the mirror file at the start of a round.

use crate::git::{Head, Id, Move, Staged, TrackedFile};
use crate::workspace::Workspace;

/// The repository as of one moment.
pub struct Repository {
    pub file: TrackedFile,
    /// The path of the file, as the notes have it: from the workspace, since that may be moved.
    pub(super) path: String,
    pub head: Head,
    pub(super) moves: Vec<Move>,
    pub(super) staged: Staged,
    pub(super) autostashes: Vec<Id>,
}

impl Repository {
    pub fn read(file: TrackedFile, workspace: &Workspace) -> anyhow::Result<Self> {
        let (moves, staged, autostashes) = (file.moves(), file.staged(), file.autostashes());
        let (path, root) = (file.path(), format!("{}/", workspace.dir().display()));
        let path = path.strip_prefix(&root).map_or(path.clone(), |rest| format!("./{rest}"));
        Ok(Self { head: file.head()?, file, path, moves, staged, autostashes })
    }

    /// Whether git has moved HEAD or the file since this was read, or is about to.
    pub fn is_outdated(&self) -> bool {
        let last = |moves: &[Move]| moves.last().map(|it| (moves.len(), it.line.clone()));
        self.file.is_busy()
            || last(&self.file.moves()) != last(&self.moves)
            || self.file.staged() != self.staged
    }

    /// Whether HEAD and its reflog were read at the same moment. A local commit without its reflog
    /// line would be taken for a pulled one, and the states that it holds would stay `absorbed`.
    pub(super) fn is_consistent(&self) -> anyhow::Result<bool> {
        let is_outdated = self.is_outdated();
        Ok(!is_outdated && self.file.resolve(&["HEAD".into()])?.pop().flatten() == self.head.commit)
    }
}

/// The file or HEAD changed while git was asked about them, so its answers do not fit together.
#[derive(Debug, thiserror::Error)]
#[error("it keeps changing")]
pub struct ChangedMeanwhile;
