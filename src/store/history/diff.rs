//! What changed, as the lines of a unified diff.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

use super::{Change, History};
use crate::store::{
    ChangeNo, Content, Entry, Error, MemPath, Result, Step, Tree, Txn, View, step_at,
};

/// Past this the diff of a file gets coarser.
const DIFF_TIME: Duration = Duration::from_secs(1);
/// These bound the RAM of one diff. Files that would take it past them are only named.
const MAX_LINES: usize = 2_000_000;
const MAX_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    Header,
    Note,
    /// A note that stands for a whole file.
    TooLarge,
    Context,
    Removed,
    Added,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Diff {
    /// The change, when the diff is of one.
    pub version: Option<Change>,
    pub lines: Vec<(Mark, String)>,
    /// How many bytes of text have gone into it.
    #[serde(skip)]
    compared: usize,
}

impl History<'_> {
    /// What the newest change to `path` did, among those up to `at`.
    pub fn diff(&self, path: &MemPath, at: Option<ChangeNo>) -> Result<Diff> {
        if let Some(change) = at {
            self.check_known(change)?;
        }
        let mut diff = Diff::default();
        self.trace(path, |change, steps| {
            if at.is_some_and(|at| change.change > at) {
                return Ok(true);
            }
            let sources: HashSet<&MemPath> =
                steps.iter().filter_map(|it| it.from.as_ref()).collect();
            for step in steps.iter().filter(|it| it.after.is_some() || !sources.contains(&it.path))
            {
                let source =
                    step.from.as_ref().and_then(|from| step_at(&change.steps, from.relative()));
                diff.push(source.unwrap_or(step), step, |it| self.contents.read_uncached(it))?;
            }
            diff.version = Change::new(change, steps);
            Ok(false)
        })?;
        if diff.version.is_none() { Err(Error::NotFound(path.clone())) } else { Ok(diff) }
    }

    /// How `path` differs in `tree` from what it was as of `change`.
    pub fn diff_since(&self, tree: &Tree, path: &MemPath, change: ChangeNo) -> Result<Diff> {
        let past = self.as_of(tree, path, change)?;
        let present = tree.walk(path).into_iter().map(|(path, _)| path);
        let paths: BTreeSet<MemPath> = past.keys().cloned().chain(present).collect();
        let step = |path| Step {
            before: past.get(&path).copied(),
            after: tree.get(&path),
            from: None,
            path,
        };
        let steps = Vec::from_iter(paths.into_iter().map(|path| step(path).without_scratch()));
        if steps.is_empty() {
            return Err(Error::NotFound(path.clone()));
        }
        let mut diff = Diff::default();
        for step in steps.iter().filter(|step| step.is_version()) {
            diff.push(step, step, |it| self.contents.read_uncached(it))?;
        }
        Ok(diff)
    }
}

impl Txn<'_> {
    /// What it has staged so far.
    pub fn diff(&self) -> Result<Diff> {
        let mut diff = Diff::default();
        for step in self.staged.steps.values().filter(|step| step.is_version()) {
            diff.push(step, step, |content| Ok(self.read(content)?.to_vec()))?;
        }
        Ok(diff)
    }
}

impl Diff {
    /// Adds the difference between the entry before `old` and the one after `new`.
    pub(in crate::store) fn push(
        &mut self,
        old: &Step,
        new: &Step,
        read: impl Fn(Content) -> Result<Vec<u8>>,
    ) -> Result<()> {
        let Self { lines, compared, .. } = self;
        let sides = [old.before, new.after];
        if sides.iter().flatten().all(Entry::is_folder) {
            return Ok(());
        }
        let name = |step: &Step, entry: Option<Entry>| {
            entry.map_or("/dev/null".into(), |_| step.path.to_string())
        };
        lines.push((Mark::Header, format!("--- {}", name(old, old.before))));
        lines.push((Mark::Header, format!("+++ {}", name(new, new.after))));
        let [before, after] = sides.map(|entry| entry.and_then(|entry| entry.content()));
        if before == after {
            return Ok(());
        }
        let read = |content: Option<_>| content.map_or(Ok(Vec::new()), &read);
        // Not `decode`: a reviewer must see a NUL byte and a byte order mark, as an agent does.
        match (read(before).map(String::from_utf8), read(after).map(String::from_utf8)) {
            (Ok(Ok(before)), Ok(Ok(after))) => {
                let count = lines.len() + before.lines().count() + after.lines().count();
                let bytes = *compared + before.len() + after.len();
                if count > MAX_LINES || bytes > MAX_BYTES {
                    lines.push((Mark::TooLarge, "The diff is too large for this file".into()));
                } else {
                    *compared = bytes;
                    push_hunks(lines, &before, &after);
                }
            }
            (Err(Error::Redacted), _) | (_, Err(Error::Redacted)) => {
                lines.push((Mark::Note, "A redacted version differs".into()));
            }
            (Err(error), _) | (_, Err(error)) => return Err(error),
            _ => lines.push((Mark::Note, "Binary files differ".into())),
        }
        Ok(())
    }
}

fn push_hunks(lines: &mut Vec<(Mark, String)>, before: &str, after: &str) {
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push((Mark::Note, hunk.header().to_string()));
        for change in hunk.iter_changes() {
            let mark = match change.tag() {
                ChangeTag::Equal => Mark::Context,
                ChangeTag::Delete => Mark::Removed,
                ChangeTag::Insert => Mark::Added,
            };
            lines
                .push((mark, format!("{}{}", change.tag(), change.value().trim_end_matches('\n'))));
            if change.missing_newline() {
                lines.push((Mark::Note, "\\ No newline at end of file".into()));
            }
        }
    }
}
