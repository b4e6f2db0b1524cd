//! The memories that deserve a look. This only reads, and a false alarm is worse than a miss.

mod markers;
mod mentions;
mod project;
mod scanner;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::protocol::{Finding, FindingKind};
use crate::recall::brief::OVERVIEW;
use crate::recall::search::{Search, all_searchable, text_of};
use crate::store::{MemPath, Result, Store, Time, Tree, View};
use crate::text;
pub use markers::Markers;
pub use project::Project;
pub use scanner::Flaws;
use scanner::Scanner;

const UNUSED_DAYS: u64 = 90;
/// How long `status` reads, when a large import has left much to read.
const STATUS_TIMEOUT: Duration = Duration::from_millis(20);
/// How long git may go through the project's history.
const GIT_TIMEOUT: Duration = Duration::from_secs(5);
/// A larger text is data, and not a note.
const MAX_NOTE: u64 = 1 << 20;

pub struct Tidy {
    store: Arc<Store>,
    scanner: Arc<Scanner>,
    /// None for the personal store.
    pub project: Option<Project>,
}

impl Tidy {
    /// Call before any door opens.
    pub fn open(store: &Arc<Store>, project: Option<Project>) -> Self {
        Self { store: store.clone(), scanner: Scanner::open(store), project }
    }

    pub fn stop(&self) {
        self.scanner.stop();
    }

    /// As far as that is known at once.
    pub fn flawed(&self) -> BTreeMap<MemPath, Flaws> {
        self.scanner.found(STATUS_TIMEOUT)
    }

    /// The gravest kind first.
    pub fn findings(&self, search: &Search) -> Result<Vec<Finding>> {
        let (tree, mut findings) = (self.store.tree(), Vec::new());
        let mut add = |path: &MemPath, kind, line, detail| {
            findings.push(Finding { path: path.clone(), kind, detail, line })
        };
        for (path, Flaws { markers, credentials }) in self.scanner.found(Duration::MAX) {
            if let Some(first) = credentials.first() {
                let detail = format!("holds a credential on line {}", text::some(&credentials));
                add(&path, FindingKind::Secret, Some(*first), detail);
            }
            if markers == Some(Markers::Unfenced) {
                let detail = "holds the markers of a conflict in git".into();
                add(&path, FindingKind::ConflictMarkers, None, detail);
            }
        }
        for (conflict, line) in self.store.open_conflicts() {
            let detail = format!("has both texts of a conflict on line {line}");
            add(&conflict.path, FindingKind::Conflict, Some(line), detail);
        }
        let texts = self.texts(&tree)?;
        let duplicates = std::thread::scope(|scope| {
            let duplicates = scope.spawn(|| search.duplicates(&texts));
            let survey = self.project.as_ref().map(|it| it.survey(tree.clone(), GIT_TIMEOUT));
            for (path, text) in &texts {
                let missing = survey.iter().flat_map(|survey| survey.missing_files(path, text));
                missing
                    .for_each(|file| add(path, FindingKind::MissingFile, None, file.to_string()));
                if let Some(detail) = self.unused(&tree, path) {
                    add(path, FindingKind::Unused, None, detail);
                }
            }
            duplicates.join().unwrap_or_default()
        });
        for (copy, original) in duplicates {
            let detail = format!("nearly repeats {}", texts[original].0);
            add(&texts[copy].0, FindingKind::Duplicate, None, detail);
        }
        findings.sort_by(|a, b| (a.kind, &a.path).cmp(&(b.kind, &b.path)));
        Ok(findings)
    }

    /// With their texts, the oldest first.
    fn texts(&self, tree: &Tree) -> Result<Vec<(MemPath, String)>> {
        let mut files = all_searchable(tree);
        files.retain(|(path, content)| !path.is_hidden() && content.size <= MAX_NOTE);
        files.sort_by_cached_key(|(path, _)| tree.get(path).map(|entry| entry.mtime));
        files
            .into_iter()
            .map(|(path, content)| Ok((path, text_of(&self.store, content)?)))
            .collect()
    }

    fn unused(&self, tree: &Tree, path: &MemPath) -> Option<String> {
        // Every conversation starts with these.
        let entry = tree.get(path).filter(|entry| !entry.pinned && path.relative() != OVERVIEW)?;
        let last = self.store.accesses.used(path).max(entry.mtime).max(entry.ctime);
        let days =
            u64::try_from(Time::now().0.saturating_sub(last.0) / 1_000_000_000 / 86_400).ok()?;
        (days >= UNUSED_DAYS)
            .then(|| format!("has not been read, found or changed here for {days} days"))
    }
}
