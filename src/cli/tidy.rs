//! `memmount tidy`

use super::{Context, output};
use crate::protocol::{Finding, FindingKind};
use crate::text::credential::FALSE_ALARM;

/// List the memories that deserve a look
///
/// Those are the ones that name a file which is gone, repeat another, have not been used for 90
/// days, or hold a conflict or a secret. It changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount tidy")]
pub struct Tidy {
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Tidy {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let findings = context.control()?.tidy()?;
        if self.json {
            return output::json(&Vec::from_iter(findings.iter().map(Finding::public)));
        } else if findings.is_empty() {
            output::say("No memory needs a look.");
        }
        output::table(findings.into_iter().map(|Finding { path, kind, detail, .. }| {
            let detail = match kind {
                FindingKind::Secret => format!("{detail}; {FALSE_ALARM}"),
                _ => detail,
            };
            [kind.to_string(), path.to_string(), detail]
        }))
    }
}
