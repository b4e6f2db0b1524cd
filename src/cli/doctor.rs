//! `memmount doctor`

use anyhow::ensure;

use super::connect::target;
use super::{Context, output};
use crate::agents::{AgentName, Scope, Site, Standing};
use crate::daemon::{self, Finding, Verdict};
use crate::text;

/// Check this machine, this workspace and your agents, and say how to mend each fault
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount doctor")]
pub struct Doctor;

impl Doctor {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        context.check_sockets()?;
        let site = target::site(context, false).ok();
        let agents = AgentName::all().filter_map(|client| check_agent(client, site.as_ref()?));
        std::env::set_current_dir(&context.workspace.root)?;
        let status = context.running().ok().flatten().map(|(_, status)| status);
        let (mut rows, mut faults) = (Vec::new(), 0);
        for finding in
            daemon::diagnose(&context.workspace, status.as_ref()).into_iter().chain(agents)
        {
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

/// For an agent that is installed or has the server. Not using one is no fault.
fn check_agent(client: AgentName, site: &Site) -> Option<Finding> {
    let connect = format!("memmount connect {}", client.word());
    let (verdict, text) = match Standing::of(client, site) {
        Err(error) => (Verdict::Unneeded, format!("{error:#}\nMend it, and run `{connect}`.")),
        Ok(Standing { scope: None, .. }) if !client.is_installed(site) => return None,
        Ok(Standing { scope: None, .. }) => {
            (Verdict::Unneeded, format!("it is not connected\nRun `{connect}`."))
        }
        Ok(Standing { scope: Some(scope), missing, obstacles }) => {
            let (place, flag) = match scope {
                Scope::Project => ("in this project", ""),
                Scope::User => ("for all your projects", " --user"),
            };
            let is_whole = missing.is_empty() && obstacles.is_empty();
            let mut text = format!("it is connected {place}");
            if !missing.is_empty() {
                text +=
                    &format!(", but lacks {}\nRun `{connect}{flag}`.", target::listed(&missing));
            }
            let verdict = if is_whole { Verdict::Good } else { Verdict::Unneeded };
            (verdict, [vec![text], obstacles].concat().join("\n"))
        }
    };
    Some(Finding { subject: client.about().title, verdict, text })
}
