//! Verifying everything that the store holds.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::store::{ChangeNo, Content, Error, MemPath, Result, Store, View};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub changes: u64,
    pub pruned: u64,
    pub contents: u64,
    pub redacted: u64,
    pub faults: Vec<String>,
}

impl Store {
    /// Goes on past a fault, so that the report names them all.
    pub fn check(&self) -> Result<Report> {
        // Nothing may be pruned or swept from under it.
        let _writer = self.writer.lock();
        self.pull()?;
        let (head, live) = {
            let tree = self.tree();
            (tree.head(), tree.walk(&MemPath::root()))
        };
        let floor = self.floor()?;
        let mut report = Report { changes: head.0 - floor.0, pruned: floor.0, ..Report::default() };
        let mut seen = HashSet::new();
        let mut verify =
            |report: &mut Report, content: Content, path: &MemPath, past: Option<u64>| {
                if !seen.insert(content) {
                    return;
                }
                let fault = match self.read_uncached(content) {
                    Ok(bytes) if Content::of(&bytes) == content => return report.contents += 1,
                    Err(Error::Redacted) if past.is_some() => return report.redacted += 1,
                    Ok(_) => "its bytes do not match their hash".to_owned(),
                    Err(error) => error.to_string(),
                };
                let when = past.map(|change| format!(" in change {change}")).unwrap_or_default();
                report.faults.push(format!("{path}{when}: {fault}"));
            };
        for (path, entry) in &live {
            entry
                .content()
                .into_iter()
                .for_each(|content| verify(&mut report, content, path, None));
        }
        for change in floor.0 + 1..=head.0 {
            let steps = self.commit_at(ChangeNo(change)).map(|commit| commit.record.steps);
            for step in
                steps.inspect_err(|error| report.faults.push(error.to_string())).unwrap_or_default()
            {
                let step = step.without_scratch();
                for content in [step.after, step.before].into_iter().filter_map(|it| it?.content())
                {
                    verify(&mut report, content, &step.path, Some(change));
                }
            }
        }
        for fault in self.journal.audit(&mut |_, _| Ok(()))? {
            let fault = fault.to_string();
            if !report.faults.iter().any(|known| known.ends_with(&fault)) {
                report.faults.push(fault);
            }
        }
        Ok(report)
    }
}
