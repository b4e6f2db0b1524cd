//! `memmount doctor`

use anyhow::ensure;

use super::{Context, output};
use crate::daemon::{self, Verdict};
use crate::text;

/// Check this machine and this workspace, and say how to mend each fault
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount doctor")]
pub struct Doctor;

impl Doctor {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        context.check_sockets()?;
        std::env::set_current_dir(&context.workspace.root)?;
        let status = context.running().ok().flatten().map(|(_, status)| status);
        let (mut rows, mut faults) = (Vec::new(), 0);
        for finding in daemon::diagnose(&context.workspace, status.as_ref()) {
            let mark = match finding.verdict {
                Verdict::Good => "ok",
                Verdict::Unneeded => "note",
                Verdict::Fault => "FAULT",
            };
            faults += usize::from(finding.verdict == Verdict::Fault);
            let mut heads = [mark, finding.subject].map(str::to_owned);
            for line in finding.text.lines() {
                let [mark, subject] = std::mem::take(&mut heads);
                rows.push([mark, subject, line.to_owned()]);
            }
        }
        output::table(rows)?;
        ensure!(faults == 0, "found {}", text::count(faults, "fault"));
        Ok(())
    }
}
