//! `memmount doctor`

use anyhow::ensure;

use super::connect::target;
use super::{Context, notices, output};
use crate::agents::{AgentName, ConnectionStatus, Scope, Site};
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
        let agents = AgentName::all().filter_map(|name| check_agent(name, site.as_ref()?));
        let note = |text| Finding { subject: "repository", verdict: Verdict::Unneeded, text };
        let notes = Vec::from_iter(notices::warnings(context).into_iter().map(note));
        let workspace = context.workspace.hold()?;
        let status = context.running().ok().flatten().map(|(_, status)| status);
        let (mut rows, mut faults) = (Vec::new(), 0);
        for finding in
            daemon::diagnose(&workspace, status.as_ref()).into_iter().chain(notes).chain(agents)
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

/// `None` for an agent that is neither installed nor connected. It never reports a fault, since
/// the user may not want to connect that agent.
fn check_agent(name: AgentName, site: &Site) -> Option<Finding> {
    let connect = format!("memmount connect {}", name.word());
    let (verdict, text) = match ConnectionStatus::of(name, site) {
        Err(error) => (Verdict::Unneeded, format!("{error:#}\nMend it, and run `{connect}`.")),
        Ok(ConnectionStatus { scope: None, .. }) if !name.is_installed(site) => return None,
        Ok(ConnectionStatus { scope: None, .. }) => {
            (Verdict::Unneeded, format!("it is not connected\nRun `{connect}`."))
        }
        Ok(ConnectionStatus { scope: Some(scope), missing, warnings }) => {
            let (place, flag) = match scope {
                Scope::Project => ("in this project", ""),
                Scope::User => ("for all your projects", " --user"),
            };
            let is_whole = missing.is_empty() && warnings.is_empty();
            let mut text = format!("it is connected {place}");
            if !missing.is_empty() {
                text +=
                    &format!(", but lacks {}\nRun `{connect}{flag}`.", target::listed(&missing));
            }
            let verdict = if is_whole { Verdict::Good } else { Verdict::Unneeded };
            (verdict, [vec![text], warnings].concat().join("\n"))
        }
    };
    Some(Finding { subject: name.about().title, verdict, text })
}
