//! What has become of the things that memories cite. What cannot be found out in time is not
//! called missing, since a false alarm is worse than a miss.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::checkout::Checkout;
use super::{Citation, Kind, Project};
use crate::git::{self, RemovedFiles};
use crate::protocol::FindingKind;

/// What one memory cites, and in which linked worktree it was written.
pub struct Citing<'a> {
    pub citations: &'a [Citation],
    pub worktree: Option<&'a str>,
}

pub struct Inquiry {
    /// Also which files have changed, for which each must be read.
    pub wants_changes: bool,
    pub timeout: Duration,
}

#[derive(Default)]
pub struct Verdict {
    /// Each place where the memory cites such a thing.
    pub missing: Vec<Missing>,
    pub changed_files: BTreeSet<String>,
}

impl Verdict {
    /// Like [`Verdict::missing`], with only the first place of each thing.
    pub fn distinct_missing(&self) -> impl Iterator<Item = &Missing> {
        let mut seen = HashSet::new();
        self.missing.iter().filter(move |it| seen.insert(&it.citation.text))
    }
}

pub struct Missing {
    pub citation: Citation,
    pub new_path: Option<String>,
}

impl Missing {
    pub fn kind(&self) -> FindingKind {
        match self.citation.kind {
            Kind::Path => FindingKind::MissingFile,
            Kind::Name => FindingKind::MissingName,
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = &self.citation.text;
        match (&self.new_path, self.citation.kind) {
            (Some(path), _) => write!(f, "names {text}, which is now {path}"),
            (None, Kind::Path) => write!(f, "names {text}, which is gone"),
            (None, Kind::Name) => write!(f, "names {text}, which is no longer in the code"),
        }
    }
}

/// One look at a worktree. It asks git only once something is not where it was.
struct Judge<'a> {
    project: &'a Project,
    here: Checkout<'a>,
    wants_changes: bool,
    missing_names: BTreeSet<&'a str>,
    /// By the commits, and since the last one.
    removed: OnceCell<(Arc<RemovedFiles>, RemovedFiles)>,
}

impl Project {
    /// A verdict for each memory, as seen from the reader's `worktree`.
    pub fn judge(
        &self,
        memories: &[Citing<'_>],
        worktree: Option<&str>,
        Inquiry { wants_changes, timeout }: Inquiry,
    ) -> Vec<Verdict> {
        let here = self.checkout(worktree, Instant::now() + timeout);
        let missing_names = missing_names(&here, memories);
        let judge =
            Judge { project: self, here, wants_changes, missing_names, removed: OnceCell::new() };
        memories.iter().map(|memory| judge.verdict(memory)).collect()
    }
}

/// Each is looked for where it was, and only then in all of the code.
fn missing_names<'a>(here: &Checkout<'_>, memories: &[Citing<'a>]) -> BTreeSet<&'a str> {
    let mut by_file = BTreeMap::<&str, BTreeSet<&str>>::new();
    for citation in memories.iter().flat_map(|it| it.citations).filter(|it| it.kind == Kind::Name) {
        by_file.entry(&citation.file).or_default().insert(&citation.text);
    }
    let in_time = by_file.into_iter().take_while(|_| Instant::now() < here.deadline);
    let mut missing =
        BTreeSet::from_iter(in_time.flat_map(|(file, names)| here.lacking(file, names)));
    let found = here.find_names(&missing, |_, _| true);
    missing.retain(|name| found.is_complete && !found.files.contains_key(name));
    missing
}

impl Judge<'_> {
    fn verdict(&self, memory: &Citing<'_>) -> Verdict {
        let mut verdict = Verdict::default();
        for citation in memory.citations {
            if self.is_missing(citation) && !self.is_unmerged(citation, memory.worktree) {
                let new_path = self.new_path(citation);
                // A line that has both paths tells of the rename.
                let is_new_path =
                    |it: &Citation| it.line == citation.line && Some(&it.file) == new_path.as_ref();
                if !memory.citations.iter().any(is_new_path) {
                    verdict.missing.push(Missing { citation: citation.clone(), new_path });
                }
            } else if let Some(then) = citation.fingerprint.filter(|_| self.wants_changes)
                && Instant::now() < self.here.deadline
                && self.here.fingerprint(&citation.file).is_some_and(|now| now != then)
            {
                verdict.changed_files.insert(citation.text.clone());
            }
        }
        verdict
    }

    fn is_missing(&self, Citation { kind, text, file, .. }: &Citation) -> bool {
        if *kind == Kind::Name {
            return self.missing_names.contains(&**text);
        } else if self.here.has(file) {
            return false;
        }
        // A bare name is still right once its file is in another folder.
        let is_whole_path = text == file && text.contains('/');
        let is_nowhere = || self.here.files_ending_in(text).is_some_and(|files| files.is_empty());
        // What git ignores is built, and may just not be built here.
        let is_built = || {
            !self.was_removed(file)
                && (Instant::now() > self.here.deadline
                    || git::ignores(&self.here.dir, file).unwrap_or(true))
        };
        (is_whole_path || is_nowhere()) && !is_built()
    }

    /// Whether it is about work in its author's worktree that has never come to this one.
    fn is_unmerged(&self, citation: &Citation, written_in: Option<&str>) -> bool {
        let Citation { kind, text, file, .. } = citation;
        let there = self.project.checkout(written_in, self.here.deadline);
        let is_there = || match kind {
            Kind::Path => there.has(file),
            Kind::Name => there.lacking(file, [&**text].into()).is_empty(),
        };
        let (word, timeout) = ((*kind == Kind::Name).then_some(&**text), self.time_left());
        there.dir != self.here.dir
            && is_there()
            && !git::ever_had(&self.here.dir, file, word, timeout).unwrap_or(false)
    }

    fn time_left(&self) -> Duration {
        self.here.deadline.saturating_duration_since(Instant::now())
    }

    fn removed(&self) -> &(Arc<RemovedFiles>, RemovedFiles) {
        self.removed.get_or_init(|| {
            let (dir, cache) = (&self.here.dir, &self.project.removed_files);
            let left = || self.time_left();
            let uncommitted = RemovedFiles::uncommitted(dir, left(), &self.project.own_places);
            let known =
                cache.lock().get(dir).cloned().filter(|it| it.is_as_good_as(dir, left() / 2));
            let committed =
                known.unwrap_or_else(|| RemovedFiles::committed(dir, left() / 2).into());
            let mut cache = cache.lock();
            cache.retain(|dir, _| dir.is_dir());
            cache.insert(dir.clone(), committed.clone());
            (committed, uncommitted)
        })
    }

    fn was_removed(&self, file: &str) -> bool {
        let (committed, uncommitted) = self.removed();
        committed.has(file) || uncommitted.has(file)
    }

    fn new_path(&self, citation: &Citation) -> Option<String> {
        if citation.kind != Kind::Path {
            return None;
        }
        let ((committed, uncommitted), dir) = (self.removed(), &self.here.dir);
        let last_name = |file| uncommitted.last_name(dir, committed.last_name(dir, file));
        let inside = format!("{}/", citation.file);
        let moved_folder = |file| last_name(file).strip_suffix(file.strip_prefix(&citation.file)?);
        // A folder has moved if all that was renamed in it has gone to one place.
        let files = committed.renamed().chain(uncommitted.renamed());
        let places =
            BTreeSet::from_iter(files.filter(|it| it.starts_with(&inside)).map(moved_folder));
        let path = match Vec::from_iter(places)[..] {
            [Some(folder)] if !folder.is_empty() => folder,
            _ => last_name(&citation.file),
        };
        self.here.has(path).then(|| path.to_owned())
    }
}
