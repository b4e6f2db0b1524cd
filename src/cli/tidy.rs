//! `memmount tidy`

use super::{Context, output};
use crate::protocol::{Command, Control, Finding, FindingKind};
use crate::text::credential::FALSE_ALARM;

/// List the memories that deserve a look
///
/// Those are the ones that cite a file or a name which is gone, repeat another, have not been used
/// for 90 days, or hold a conflict or a secret. Without --fix it changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount tidy --fix")]
pub struct Tidy {
    /// Only this memory, or what is in this folder
    #[arg(default_value = "/memories")]
    path: String,
    /// First give renamed files their new paths, as one change
    #[arg(long)]
    fix: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Json {
    #[serde(flatten)]
    finding: memmount::Finding,
    #[serde(skip_serializing_if = "Option::is_none")]
    new_path: Option<String>,
}

impl Tidy {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut control = context.control()?;
        let (mut findings, within) = (control.tidy()?, context.path(&self.path)?);
        findings.retain(|finding| finding.path.is_within(&within));
        if self.fix {
            findings = self.fix(&mut control, findings)?;
        }
        if self.json {
            let json = |it: &Finding| Json {
                finding: it.public(),
                new_path: it.fix.as_ref().map(|fix| fix.new_path.clone()),
            };
            return output::json(&Vec::from_iter(findings.iter().map(json)));
        } else if findings.is_empty() {
            output::say("No memory needs a look.");
        }
        output::table(findings.iter().map(|finding| {
            let detail = match finding.kind {
                FindingKind::Secret => format!("{}; {FALSE_ALARM}", finding.detail),
                _ => finding.describe(),
            };
            [finding.kind.to_string(), finding.path.to_string(), detail]
        }))
    }

    /// Returns the findings that are left.
    fn fix(&self, control: &mut Control, findings: Vec<Finding>) -> anyhow::Result<Vec<Finding>> {
        let (mut fixes, mut left) = (Vec::new(), Vec::new());
        for mut finding in findings {
            match finding.fix.take() {
                Some(fix) => fixes.push((finding.path, fix)),
                None => left.push(finding),
            }
        }
        if fixes.is_empty() {
            output::say("No memory names a file that was renamed, so nothing was changed.");
            return Ok(left);
        }
        let outcome = control.run(Command::Fix(fixes))?;
        if self.json {
            output::say(outcome);
        } else {
            output::line(outcome)?;
        }
        Ok(left)
    }
}
