//! `memmount connect`

mod native;
mod offers;
pub mod target;

use std::fmt::Display;

use anyhow::ensure;

use super::handoff::switch;
use super::{Context, output, own_notes};
use crate::agents::{self, AgentName, Part, Plan, Purpose, Scope, Site};
use crate::doors::control::Access;
use crate::recall::model;
use crate::store::Author;
use crate::workspace::{Config, personal};

/// Have your agents start with the memory, and write to it without asking
///
/// It adds the MCP server, approves memmount's own tools, and installs the hook. All else in an
/// agent's settings stays as it is. It offers to bring in the memories that it finds elsewhere.
/// `memmount disconnect` takes it back.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount connect\n  memmount connect claude --user")]
pub struct Connect {
    /// The agent [default: all that are installed]
    #[arg(value_name = "AGENT")]
    agent: Option<AgentName>,
    /// For all your projects, in your own settings
    #[arg(long)]
    user: bool,
    /// Only add the server: no approval and no hook
    #[arg(long)]
    mcp_only: bool,
    /// Write nothing. Show the server's file with only the server added, and name the other changes
    #[arg(long)]
    print: bool,
    /// Also keep Claude Code's own auto-memory in the mount, and import what it holds
    #[arg(long, requires = "agent", conflicts_with_all = ["user", "mcp_only"])]
    native: bool,
    /// Have each conversation leave a short trail on this machine, for another agent to carry on from
    #[arg(long, conflicts_with = "mcp_only")]
    handoff: bool,
    /// Print the names of the agents that it has connected, as a JSON array
    #[arg(long, conflicts_with_all = ["print", "native"])]
    json: bool,
}

impl Connect {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        if self.native && self.agent != Some(AgentName::Claude) {
            output::say(
                "memmount: only Claude Code has --native; run `memmount connect claude --native`",
            );
            return Err(output::Exit(output::WRONG_USAGE).into());
        }
        if self.handoff && !self.print {
            Access::HANDOFF.check(&Author::of_this_command())?;
        }
        let mut site = target::site(context, self.user)?;
        site.handoff |= self.handoff;
        let names = match self.agent {
            Some(name) => vec![name],
            None => AgentName::all().filter(|name| name.is_installed(&site)).collect(),
        };
        ensure!(
            !names.is_empty() || self.json,
            "found no agent, neither on the PATH nor by its settings\n\
             Install one, or name it: `memmount connect {}`.",
            Vec::from_iter(AgentName::all().map(AgentName::word)).join("|")
        );
        if !self.print {
            crate::os::program::ensure_lasting_copy()?;
        }
        if self.user && !self.print {
            self.make_personal(&site)?;
        }
        let is_first = !agents::is_any_connected(&site);
        if self.handoff && !self.print {
            self.turn_on_handoff(context, &site, &names)?;
        }
        let mut connected = Vec::new();
        let outcome = target::for_each(&names, |name| {
            let has_changed = self.connect(context, &site, name)?;
            connected.extend(has_changed.then_some(name.about().title));
            Ok(())
        });
        if self.json {
            output::json(&connected)?;
        }
        outcome?;
        if is_first && !self.print && model::Installed::find().is_none() {
            self.tell(model::ADVICE)?;
        }
        let offered = self.offer_memories(context, &site);
        self.offer_handoff(context, &site, &names).and(offered)
    }

    /// Agents other than `names` that have our hooks get the rest too, or would leave half a trail.
    fn turn_on_handoff(
        &self,
        context: &Context,
        site: &Site,
        names: &[AgentName],
    ) -> anyhow::Result<()> {
        switch::set(context, site.scope, true)?;
        self.tell(
            "Handoff is on. Each conversation's prompts, commands and last answer stay on this \
             machine for 7 days.",
        )?;
        let lacks_some = |name: &AgentName| {
            let takes_part =
                name.agent().parts(site).iter().any(|it| it.purpose == Purpose::Handoff);
            takes_part && agents::is_hooked_at(*name, site) && !agents::leaves_trails(*name, site)
        };
        let others = AgentName::all().filter(|name| !names.contains(name)).filter(lacks_some);
        let plain = Self { native: false, ..*self };
        target::for_each(&Vec::from_iter(others), |name| {
            plain.connect(context, site, name).map(drop)
        })
    }

    /// With `--json`, stdout has only that.
    fn tell(&self, line: impl Display) -> anyhow::Result<()> {
        if self.json {
            output::say(line);
            return Ok(());
        }
        output::line(line)
    }

    /// Says whether it has changed a file.
    fn connect(&self, context: &Context, site: &Site, name: AgentName) -> anyhow::Result<bool> {
        let (agent, title) = (name.agent(), name.about().title);
        let mut parts = agent.parts(site);
        parts.retain(|part| !self.mcp_only || part.purpose == Purpose::Server);
        if self.print {
            return self.show(site, name, &parts).map(|()| false);
        }
        let mut plan = Plan::adding(site, &parts)?;
        if self.native {
            let (context, folder) = native::start(context, site)?;
            parts.push(agents::claude::native(site, &folder));
            plan = Plan::adding(site, &parts)?;
            for found in own_notes::find(&context, site, name)? {
                found.import_and_report(&context, site)?;
            }
        }
        plan.write()?;
        if plan.changes.is_empty() {
            self.tell(format_args!("{title} has memmount already."))?;
        } else {
            self.tell(format_args!("Connected {title}."))?;
            target::changes(site, &plan, "Added", "to").try_for_each(|line| self.tell(line))?;
            let left = match self.mcp_only {
                true => "Restart it, and approve the server if it asks.",
                false => agent.left_to_do(site.scope),
            };
            self.tell(format_args!("  {left}"))?;
        }
        warn(site, name, &parts, &plan);
        Ok(!plan.changes.is_empty())
    }

    fn show(&self, site: &Site, name: AgentName, parts: &[Part]) -> anyhow::Result<()> {
        output::bytes(&Plan::preview(site, &parts[0])?)?;
        match Plan::adding(site, parts) {
            Ok(plan) => {
                for change in target::changes(site, &plan, "Would add", "to") {
                    output::say(change.trim());
                }
                warn(site, name, parts, &plan);
            }
            Err(error) => output::say(format_args!("Warning: {error:#}")),
        }
        if self.native {
            let notes = site.show(&agents::claude::auto_memory(site)?);
            output::say(format_args!(
                "Would point the auto-memory at the mount, and import {notes}."
            ));
        }
        Ok(())
    }

    /// Makes the personal store. Its daemon starts when an agent first needs it.
    fn make_personal(&self, site: &Site) -> anyhow::Result<()> {
        let workspace = personal::workspace()?;
        if personal::existing().is_none() {
            workspace.create()?;
            Config::default().save(&workspace)?;
            let (root, top) = (site.show(&workspace.root), personal::top());
            self.tell(format_args!(
                "Made your personal store in {root}. Every project shows it at {top}."
            ))?;
        }
        personal::remember_location(&workspace.root);
        Ok(())
    }
}

fn warn(site: &Site, name: AgentName, parts: &[Part], plan: &Plan<'_>) {
    let mut warnings = agents::warnings(name, site, parts);
    for (file, purposes) in plan.changes.iter().filter(|_| site.scope == Scope::Project) {
        let shown = site.show(file);
        let names_program = purposes.iter().any(|it| matches!(it, Purpose::Server | Purpose::Hook));
        if names_program && site.program.starts_with('/') {
            warnings.push(format!(
                "{shown} names {}, which teammates will not have. Before you commit it, put \
                 memmount on your PATH, disconnect, and connect again.",
                site.program
            ));
        } else if purposes.contains(&Purpose::Native)
            && crate::git::would_add(&site.project, file).unwrap_or(true)
        {
            warnings.push(format!("{shown} holds a path of this machine. Add it to .gitignore."));
        }
    }
    for warning in warnings {
        output::say(format_args!("Warning: {warning}"));
    }
}
