//! The memories that deserve a look. A false alarm is worse than a miss.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::brief::OVERVIEW;
use super::catalog::{Facts, Markers, Needed};
use super::citations::{Inquiry, Verdict};
use super::search::{all_searchable, text_of};
use super::{MAX_TEXT, Recall};
use crate::protocol::{Finding, FindingKind, Fix};
use crate::store::{Content, MemPath, Result, Time, Tree, Txn, View};
use crate::text;

const UNUSED_DAYS: u64 = 90;
/// How long older memories may take to get their citations from git, which they need only once.
const CITING_TIMEOUT: Duration = Duration::from_secs(60);
/// How long the project's code and history are searched.
const JUDGING_TIMEOUT: Duration = Duration::from_secs(10);

fn finding(path: &MemPath, kind: FindingKind, line: Option<usize>, detail: String) -> Finding {
    Finding { path: path.clone(), kind, detail, line, fix: None }
}

impl Recall {
    /// Those of both stores, the gravest kind first. Citations are judged in `worktree`.
    pub fn findings(&self, worktree: Option<&str>) -> Result<Vec<Finding>> {
        let mut findings = self.own_findings(worktree)?;
        findings.sort_by(|a, b| a.path.cmp(&b.path));
        findings.extend(
            self.personal.reach().and_then(|other| other.ok()?.tidy().ok()).into_iter().flatten(),
        );
        findings.sort_by_key(|finding| finding.kind);
        Ok(findings)
    }

    fn own_findings(&self, worktree: Option<&str>) -> Result<Vec<Finding>> {
        self.catalog.catch_up(Needed::AllCitations, Instant::now() + CITING_TIMEOUT);
        let (tree, mut findings) = (self.store.tree(), self.flaws());
        let mut files = all_searchable(&tree);
        files.retain(|(path, content)| !path.is_hidden() && content.size <= MAX_TEXT);
        files.sort_by_cached_key(|(path, _)| tree.get(path).map(|entry| entry.mtime));
        let text = |(path, content): &(MemPath, Content)| {
            Ok((path.clone(), text_of(&self.store, *content)?))
        };
        let texts = files.iter().map(text).collect::<Result<Vec<_>>>()?;
        let duplicates = std::thread::scope(|scope| {
            let duplicates = scope.spawn(|| self.search.duplicates(&texts));
            let known =
                files.iter().filter_map(|(path, it)| Some((path, self.catalog.get(path, *it)?)));
            let known = Vec::from_iter(known);
            let inquiry = Inquiry { wants_changes: false, timeout: JUDGING_TIMEOUT };
            let verdicts = self.judge(known.iter().map(|it| &it.1), worktree, inquiry);
            for ((path, facts), verdict) in known.iter().zip(verdicts) {
                findings.extend(missing(path, facts, &verdict));
            }
            duplicates.join().unwrap_or_default()
        });
        for (copy, original) in duplicates {
            let detail = format!("nearly repeats {}", texts[original].0);
            findings.push(finding(&texts[copy].0, FindingKind::Duplicate, None, detail));
        }
        findings.extend(files.iter().filter_map(|(path, _)| self.unused(&tree, path)));
        Ok(findings)
    }

    /// Credentials and conflicts, also in hidden and large files.
    fn flaws(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (path, flaws) in self.catalog.flawed() {
            if let Some(first) = flaws.credentials.first() {
                let detail =
                    format!("holds a credential on line {}", text::some(&flaws.credentials));
                findings.push(finding(&path, FindingKind::Secret, Some(*first), detail));
            }
            if let Some((Markers::Unfenced, line)) = flaws.markers {
                let detail = "holds the markers of a conflict in git".into();
                findings.push(finding(&path, FindingKind::ConflictMarkers, Some(line), detail));
            }
        }
        for (conflict, line) in self.store.open_conflicts() {
            let detail = format!("has both texts of a conflict on line {line}");
            findings.push(finding(&conflict.path, FindingKind::Conflict, Some(line), detail));
        }
        findings
    }

    fn unused(&self, tree: &Tree, path: &MemPath) -> Option<Finding> {
        // Every conversation starts with these.
        let entry = tree.get(path).filter(|entry| !entry.pinned && path.relative() != OVERVIEW)?;
        let last = self.store.accesses.used(path).max(entry.mtime).max(entry.ctime);
        let days = Time::now().since(last).as_secs() / 86_400;
        (days >= UNUSED_DAYS).then(|| {
            let detail = format!("has not been read, found or changed here for {days} days");
            finding(path, FindingKind::Unused, None, detail)
        })
    }
}

fn missing(path: &MemPath, facts: &Facts, verdict: &Verdict) -> Vec<Finding> {
    let findings = verdict.distinct_missing().map(|missing| {
        let cited = verdict.missing.iter().map(|it| &it.citation);
        let places = cited.filter(|it| it.text == missing.citation.text).map(|it| it.span());
        let fix = |new_path| Fix { content: facts.content, places: places.collect(), new_path };
        Finding {
            fix: missing.new_path.clone().map(fix),
            ..finding(path, missing.kind(), Some(missing.citation.line), missing.to_string())
        }
    });
    findings.collect()
}

/// Changes no other byte. Returns what it did, in words.
pub fn stage_fixes(txn: &mut Txn<'_>, fixes: &[(MemPath, Fix)]) -> anyhow::Result<String> {
    let mut by_memory = BTreeMap::<_, Vec<_>>::new();
    for (path, fix) in fixes {
        ensure!(
            txn.memory(path).and_then(|entry| entry.file()) == Some(fix.content),
            "{path} has just changed, so nothing was fixed; run `memmount tidy --fix` again"
        );
        by_memory.entry(path).or_default().push(fix);
    }
    for (path, fixes) in &by_memory {
        let bytes = txn.read(fixes[0].content)?;
        let old = text::strip_mark(&bytes);
        let mut new = bytes[..bytes.len() - old.len()].to_vec();
        let places =
            fixes.iter().flat_map(|fix| fix.places.iter().map(move |at| (at.start, (at.end, fix))));
        let mut done = 0;
        for (start, (end, fix)) in BTreeMap::from_iter(places) {
            new.extend(old.get(done..start).context("a fix is out of place")?);
            new.extend(fix.new_path.as_bytes());
            done = end;
        }
        new.extend(old.get(done..).context("a fix is out of place")?);
        txn.write(path, new)?;
    }
    let (paths, memories) =
        (text::count(fixes.len(), "path"), text::count(by_memory.len(), "memory"));
    Ok(format!("Corrected {paths} in {memories}"))
}
