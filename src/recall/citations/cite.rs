//! Finding out which of a text's mentions the project has.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::checkout::Checkout;
use super::mentions::{Mention, mentions};
use super::{Citation, Kind, Project, code};
use crate::git;
use crate::store::Time;

/// What is not found by then is not cited.
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct Uncited<'a> {
    pub text: &'a str,
    pub worktree: Option<&'a str>,
    /// When it was written, unless that was just now.
    pub written: Option<Time>,
    /// What the memory's earlier texts cited.
    pub earlier: &'a [Citation],
}

/// A text with its mentions, each with its citation once that is found.
struct Draft<'a> {
    uncited: &'a Uncited<'a>,
    mentions: Vec<(Mention, Option<Citation>)>,
}

impl Project {
    /// The citations of each text.
    pub fn cite(&self, texts: &[Uncited<'_>]) -> Vec<Vec<Citation>> {
        let mut drafts = Vec::from_iter(texts.iter().map(Draft::new));
        for worktree in BTreeSet::from_iter(texts.iter().map(|text| text.worktree)) {
            let mut group =
                Vec::from_iter(drafts.iter_mut().filter(|it| it.uncited.worktree == worktree));
            self.cite_in(&self.checkout(worktree, Instant::now() + TIMEOUT), &mut group);
        }
        drafts.into_iter().map(Draft::finish).collect()
    }

    fn cite_in(&self, now: &Checkout<'_>, drafts: &mut [&mut Draft<'_>]) {
        let root = self.workspace.located().map(|it| it.root).unwrap_or_default();
        let roots = [now.dir.clone(), root];
        let is_old = drafts.iter().any(|draft| draft.uncited.written.is_some());
        let commits =
            if is_old { git::first_parents(&now.dir).unwrap_or_default() } else { vec![] };
        let commit_of = |draft: &Draft<'_>| {
            let written = jiff::Timestamp::from(draft.uncited.written?).as_second();
            commits.iter().find(|commit| commit.seconds <= written)
        };
        // The order saves time: a new text's files may be gone in a moment, and git is slow at names.
        for draft in drafts.iter_mut().filter(|draft| commit_of(draft).is_none()) {
            draft.cite_paths(now, &roots);
        }
        cite_names(now, drafts);
        for group in drafts.chunk_by_mut(|a, b| commit_of(a) == commit_of(b)) {
            let Some(commit) = commit_of(group[0]) else { continue };
            let then = now.as_of(commit);
            for draft in group.iter_mut() {
                draft.cite_paths(&then, &roots);
                draft.cite_paths(now, &roots);
            }
            cite_names(&then, group);
        }
        drafts.iter_mut().for_each(|draft| draft.inherit(&roots));
    }
}

fn cite_names(checkout: &Checkout<'_>, drafts: &mut [&mut Draft<'_>]) {
    let mut names = BTreeSet::new();
    for draft in drafts.iter_mut() {
        let text = draft.uncited.text;
        names.extend(
            draft.not_cited(Kind::Name).flat_map(|it| it.0.spans()).map(|span| &text[span]),
        );
    }
    let found = checkout.find_names(&names, code::is_citable).files;
    for draft in drafts {
        let text = draft.uncited.text;
        for (mention, citation) in draft.not_cited(Kind::Name) {
            let in_file = |span: Range<usize>| Some((found.get(&text[span.clone()])?, span));
            *citation = mention
                .spans()
                .find_map(in_file)
                .map(|(file, span)| Citation::new(mention, text, span, file, None));
        }
    }
}

impl Citation {
    fn new(
        mention: &Mention,
        text: &str,
        span: Range<usize>,
        file: &str,
        fingerprint: Option<u64>,
    ) -> Self {
        let (&Mention { kind, line, wording, .. }, start) = (mention, span.start);
        Self { kind, text: text[span].into(), file: file.into(), fingerprint, start, line, wording }
    }
}

/// The part of a path that is relative to the project. None if it leads elsewhere.
fn in_project(text: &str, span: Range<usize>, roots: &[PathBuf]) -> Option<Range<usize>> {
    let path = &text[span.clone()];
    let below = |root: &PathBuf| path.strip_prefix(root.to_str()?.trim_end_matches('/'));
    let inside = roots.iter().filter(|root| root.is_absolute()).find_map(below);
    let inside = inside.or(path.strip_prefix('.')).and_then(|it| it.strip_prefix('/'));
    let path = inside.unwrap_or(path);
    let is_plain = path.split('/').all(|name| !matches!(name, "" | "." | ".." | ".git"));
    is_plain.then(|| span.end - path.len()..span.end)
}

impl<'a> Draft<'a> {
    fn new(uncited: &'a Uncited<'a>) -> Self {
        Self {
            uncited,
            mentions: mentions(uncited.text).into_iter().map(|it| (it, None)).collect(),
        }
    }

    fn not_cited(&mut self, kind: Kind) -> impl Iterator<Item = &mut (Mention, Option<Citation>)> {
        self.mentions.iter_mut().filter(move |it| it.0.kind == kind && it.1.is_none())
    }

    fn cite_paths(&mut self, checkout: &Checkout<'_>, roots: &[PathBuf]) {
        let text = self.uncited.text;
        let exactly = |path: &str| checkout.has(path).then(|| path.to_owned());
        // A note may leave out the first folders. A word such as `test` is no such path.
        let by_ending = |path: &str| match checkout.files_ending_in(path)?[..] {
            [only] if path.contains(['.', '/']) => Some(only.to_owned()),
            _ => None,
        };
        for find in [&exactly as &dyn Fn(&str) -> Option<String>, &by_ending] {
            for (mention, citation) in self.not_cited(Kind::Path) {
                let mut spans = mention.spans().filter_map(|span| in_project(text, span, roots));
                *citation = spans.find_map(|span| {
                    let file = find(&text[span.clone()])?;
                    Some(Citation::new(mention, text, span, &file, checkout.fingerprint(&file)))
                });
            }
        }
    }

    /// A line stays stale while other lines are edited. One that is reworded starts afresh.
    fn inherit(&mut self, roots: &[PathBuf]) {
        let Uncited { text, earlier, .. } = self.uncited;
        for (mention, citation) in self.mentions.iter_mut().filter(|it| it.1.is_none()) {
            let mut spans = mention.spans().filter_map(|span| in_project(text, span, roots));
            *citation = spans.find_map(|span| {
                let identity = (&text[span.clone()], mention.wording);
                let old = earlier.iter().find(|it| it.identity() == identity)?;
                Some(Citation { start: span.start, line: mention.line, ..old.clone() })
            });
        }
    }

    fn finish(self) -> Vec<Citation> {
        let mut all =
            Vec::from_iter(self.mentions.into_iter().filter_map(|(_, citation)| citation));
        // A folder or a name inside a path is not cited by itself.
        all.sort_by_key(|it| (it.start, std::cmp::Reverse(it.text.len())));
        all.dedup_by(|later, first| later.start < first.span().end);
        all
    }
}
