//! What git has done to a folder of the work tree, as HEAD's reflog tells it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Action, Id, Move, TrackedFile};

/// A line of the reflog. Moves within one second can look alike, so they are counted.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Position {
    line: String,
    earlier_alike: usize,
}

/// A move of HEAD that changed the folder. Each side is the folder's tree, if it has one.
struct Transition {
    before: Option<Id>,
    after: Option<Id>,
    is_commit: bool,
}

/// What the moves did to one file.
#[derive(Default)]
pub struct Touched {
    /// The blobs that git wrote there, other than those that were committed from there.
    pub written: Vec<Id>,
    pub deletions: usize,
}

/// The moves of HEAD since some position.
pub struct Checkouts {
    pub folder: TrackedFile,
    transitions: Vec<Transition>,
    /// Where they end.
    pub position: Option<Position>,
    pub head_has_folder: bool,
}

impl Checkouts {
    /// For the absolute path `dir`. None outside a repository.
    pub fn since(dir: &Path, start: Option<&Position>) -> Option<Self> {
        let folder = TrackedFile::find(dir)?;
        let all = folder.moves();
        let found = start.and_then(|start| lines_like(&all, &start.line).nth(start.earlier_alike));
        let moves = &all[found.unwrap_or(0)..];
        let head = Id::from("HEAD");
        let mut trees = folder.blobs(moves.iter().map(|it| &it.commit).chain([&head])).ok()?;
        let head_has_folder = trees.pop().flatten().is_some();
        let (mut transitions, mut before) = (Vec::new(), None);
        for (index, (step, after)) in moves.iter().zip(trees).enumerate() {
            let is_new = index > 0 || found.is_none();
            if is_new && before != after {
                let is_commit = step.action == Action::Commit;
                transitions.push(Transition { before, after: after.clone(), is_commit });
            }
            before = after;
        }
        let position = all.last().map(|last| Position {
            line: last.line.clone(),
            earlier_alike: lines_like(&all, &last.line).count() - 1,
        });
        Some(Self { folder, transitions, position: position.or(start.cloned()), head_has_folder })
    }

    /// Whether the last commit that added or removed the whole folder added it.
    pub fn committed_folder(&self) -> Option<bool> {
        let crosses = |it: &&Transition| it.is_commit && it.before.is_some() != it.after.is_some();
        self.transitions.iter().rfind(crosses).map(|it| it.after.is_some())
    }

    /// The files that git wrote or deleted, by their paths in the folder.
    pub fn touched(&self) -> anyhow::Result<BTreeMap<String, Touched>> {
        let (mut touched, mut committed) = (BTreeMap::<_, Touched>::new(), Vec::new());
        for Transition { before, after, is_commit } in &self.transitions {
            let (before, after) = (self.files_of(before.as_ref())?, self.files_of(after.as_ref())?);
            let changed = after.iter().filter(|(name, blob)| before.get(*name) != Some(blob));
            if *is_commit {
                committed.extend(changed.map(|(name, blob)| (name.clone(), blob.clone())));
                continue;
            }
            for (name, blob) in changed {
                touched.entry(name.clone()).or_default().written.push(blob.clone());
            }
            for name in before.into_keys().filter(|name| !after.contains_key(name)) {
                touched.entry(name).or_default().deletions += 1;
            }
        }
        for (name, blob) in committed {
            touched.entry(name).and_modify(|file| file.written.retain(|it| *it != blob));
        }
        Ok(touched)
    }

    /// The blob of each file in `tree`. A link or a submodule in the folder's place has none.
    fn files_of(&self, tree: Option<&Id>) -> anyhow::Result<BTreeMap<String, Id>> {
        let Some(tree) = tree else { return Ok(BTreeMap::new()) };
        if self
            .folder
            .run(&["cat-file", "--batch-check=%(objecttype)"], std::slice::from_ref(tree))?
            != b"tree\n"
        {
            return Ok(BTreeMap::new());
        }
        let listed = self.folder.run(&["ls-tree", "-rz", "--full-tree", tree], &[])?;
        let file = |line: &str| {
            let (facts, name) = line.split_once('\t')?;
            Some((name.to_owned(), facts.split_once(" blob ")?.1.to_owned()))
        };
        Ok(String::from_utf8_lossy(&listed).split('\0').filter_map(file).collect())
    }
}

fn lines_like(moves: &[Move], line: &str) -> impl Iterator<Item = usize> {
    moves.iter().enumerate().filter(move |(_, it)| it.line == line).map(|(index, _)| index)
}
