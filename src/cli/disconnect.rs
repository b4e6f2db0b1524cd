//! `memmount disconnect`

use super::connect::target;
use super::handoff::switch;
use super::{Context, output};
use crate::agents::{self, AgentName, ConnectionStatus, Plan, Scope, Site};

/// Take out of the agents' settings what `connect` added. The memories stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount disconnect\n  memmount disconnect claude --user")]
pub struct Disconnect {
    /// The agent [default: all]
    #[arg(value_name = "AGENT")]
    agent: Option<AgentName>,
    /// From your own settings, not from this project's
    #[arg(long)]
    user: bool,
}

impl Disconnect {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let site = target::site(context, self.user)?;
        let names = self.agent.map_or_else(|| AgentName::all().collect(), |name| vec![name]);
        let mut changed = false;
        let outcome = target::for_each(&names, |name| {
            let title = name.about().title;
            let mut plan = Plan::removing(&site, &agents::removable(name, &site))?;
            plan.write()?;
            if !plan.changes.is_empty() {
                changed = true;
                output::line(format_args!("Disconnected {title}."))?;
                target::changes(&site, &plan, "Removed", "from").try_for_each(output::line)?;
            }
            Ok(())
        });
        // Also where a file could not be changed, since its hooks keep nothing once this is off.
        let is_still_used = |name| !names.contains(&name) && agents::leaves_trails(name, &site);
        if site.handoff && !AgentName::all().any(is_still_used) {
            switch::set(context, site.scope, false)?;
            changed = true;
            output::line(match (switch::is_on(context), self.user) {
                (false, _) => {
                    "Handoff is off. Its trails go within 7 days, or now with `memmount handoff --clear`."
                }
                (true, false) => {
                    "Handoff stays on, as for all your projects. `memmount disconnect --user` ends that."
                }
                (true, true) => {
                    "Handoff stays on in this project. `memmount disconnect` ends that."
                }
            })?;
        }
        outcome?;
        // Only now, since one agent's entry may have gone with another's.
        names.iter().for_each(|name| say_what_is_left(*name, &site));
        if changed { Ok(()) } else { output::line("There was nothing to remove.") }
    }
}

fn say_what_is_left(name: AgentName, site: &Site) {
    let Ok(ConnectionStatus { scope: Some(scope), .. }) = ConnectionStatus::of(name, site) else {
        return;
    };
    let (whose, flag) = match scope {
        Scope::Project => ("this project's", ""),
        Scope::User => ("your own", " --user"),
    };
    let (title, word) = (name.about().title, name.word());
    let remedy = match scope == site.scope {
        true => format!(
            "Another agent needs that entry. `memmount disconnect{flag}` removes it for all."
        ),
        false => format!("`memmount disconnect {word}{flag}` removes that."),
    };
    output::say(format_args!("{title} still has memmount in {whose} settings. {remedy}"));
}
