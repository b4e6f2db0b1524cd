//! Verifying everything that the store holds.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::store::{BlobId, ChangeNo, Content, Error, MemPath, Result, Store, View};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub changes: u64,
    pub pruned: u64,
    pub contents: u64,
    pub redacted: u64,
    pub faults: Vec<String>,
}

struct Checker<'a> {
    store: &'a Store,
    report: Report,
    /// Contents and parts. Versions share most parts, and each is read once.
    seen: HashSet<BlobId>,
}

impl Checker<'_> {
    /// `past` is the change that refers to the content, unless that is live.
    fn content(&mut self, content: Content, path: &MemPath, past: Option<ChangeNo>) {
        if !self.seen.insert(content.id) {
            return;
        }
        let contents = &self.store.contents;
        let is_right = match past {
            Some(_) => contents.verify(content, &mut self.seen).map(|()| true),
            None => contents.read_uncached(content).map(|bytes| Content::of(&bytes) == content),
        };
        let fault = match is_right {
            Ok(true) => return self.report.contents += 1,
            Err(Error::Redacted) if past.is_some() => return self.report.redacted += 1,
            Ok(false) => "its bytes do not match their hash".to_owned(),
            Err(error) => error.to_string(),
        };
        let when = past.map(|change| format!(" in change {change}")).unwrap_or_default();
        self.report.faults.push(format!("{path}{when}: {fault}"));
    }

    fn record(&mut self, change: ChangeNo) {
        let record = match self.store.typed_journal.record(change) {
            Ok(record) => record,
            Err(error) => return self.report.faults.push(error.to_string()),
        };
        for step in record.steps.into_iter().map(|step| step.without_scratch()) {
            for content in [step.after, step.before].into_iter().filter_map(|it| it?.content()) {
                self.content(content, &step.path, Some(change));
            }
        }
    }
}

fn check(store: &Store) -> Result<Report> {
    let (floor, tree) = (store.typed_journal.floor()?, store.tree());
    let changes = tree.head().0.saturating_sub(floor.0);
    let report = Report { changes, pruned: floor.0, ..Report::default() };
    let mut checker = Checker { store, report, seen: HashSet::new() };
    for (path, entry) in tree.walk(&MemPath::root()) {
        if let Some(content) = entry.content() {
            checker.content(content, &path, None);
        }
    }
    for (path, state) in tree.review_states.iter() {
        if let Some(content) = state.accepted_content() {
            checker.content(content, path, None);
        }
    }
    (floor.0 + 1..=tree.head().0).for_each(|change| checker.record(ChangeNo(change)));
    let mut report = checker.report;
    for fault in store.journal.audit(&mut |_, _| Ok(()))? {
        let fault = fault.to_string();
        if !report.faults.iter().any(|known| known.ends_with(&fault)) {
            report.faults.push(fault);
        }
    }
    Ok(report)
}

impl Store {
    /// Goes on past a fault, so that the report names them all.
    pub fn check(&self) -> Result<Report> {
        self.writer().pull()?;
        let report = check(self)?;
        if report.faults.is_empty() {
            return Ok(report);
        }
        // What seems missing may have been pruned or swept meanwhile, so now writers wait.
        let mut writer = self.writer();
        writer.pull()?;
        check(self)
    }
}
