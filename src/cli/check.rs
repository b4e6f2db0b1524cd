//! `memmount check`

use anyhow::ensure;

use super::{Context, output};
use crate::text::count;

/// Verify every record and content in the store
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount check")]
pub struct Check;

impl Check {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let report = context.control()?.check()?;
        report.faults.iter().try_for_each(output::line)?;
        ensure!(
            report.faults.is_empty(),
            "the store is damaged in {}\nNothing damaged is served or removed. Restore \
             .memmount/store.db from a backup, or `memmount export` what is whole.",
            count(report.faults.len(), "place")
        );
        output::line(format_args!(
            "The store is whole: {} and {} verified, {} pruned, {} redacted.",
            count(report.changes, "change"),
            count(report.contents, "content"),
            count(report.pruned, "change"),
            count(report.redacted, "content"),
        ))
    }
}
