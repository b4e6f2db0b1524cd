//! What `connect` offers: the memories that it finds elsewhere, and handoff. Nothing comes without a yes.

use std::io::{self, IsTerminal};

use super::{Connect, target};
use crate::agents::{AgentName, Scope, Site};
use crate::cli::handoff::switch;
use crate::cli::notices::{self, Unjoined};
use crate::cli::own_notes::{self, Found};
use crate::cli::{Context, output, remote};
use crate::store::Author;
use crate::text;
use crate::workspace::personal;

impl Connect {
    fn may_ask(&self) -> bool {
        io::stdin().is_terminal()
            && io::stderr().is_terminal()
            && !(self.json || self.print || Author::of_this_command().is_agent())
    }

    pub(super) fn offer_handoff(
        &self,
        context: &Context,
        site: &Site,
        names: &[AgentName],
    ) -> anyhow::Result<()> {
        const QUESTION: &str = "Turn on handoff, so that one agent can carry on where another stopped? \
            It keeps your prompts and the agents' commands on this machine for 7 days.";
        let is_open = !(site.handoff || self.mcp_only || switch::is_set(context, Scope::User));
        if !(is_open && self.may_ask() && output::agrees(QUESTION)?) {
            return Ok(());
        }
        let (site, plain) =
            (Site { handoff: true, ..site.clone() }, Self { native: false, ..*self });
        self.turn_on_handoff(context, &site, names)?;
        target::for_each(names, |name| plain.connect(context, &site, name).map(drop))
    }

    /// One that fails does not keep the others from being offered, and the agents stay connected.
    pub(super) fn offer_memories(&self, context: &Context, site: &Site) -> anyhow::Result<()> {
        let may_ask = self.may_ask();
        let in_project = site.in_scope(Scope::Project);
        let found = AgentName::all().flat_map(|agent| own_notes::find(context, &in_project, agent));
        let mut outcomes = Vec::new();
        for found in found.flatten() {
            outcomes.push(self.offer_notes(context, site, &found, may_ask));
        }
        if let Some(notice) = notices::unadopted(&context.workspace) {
            outcomes.push(self.report(format!("The folder {notice}.")));
        }
        // Last, so that its question covers the notes that were just taken.
        if let Some(unjoined) = Unjoined::find(&context.workspace) {
            outcomes.push(self.offer_remote(context, &unjoined, may_ask));
        }
        outcomes.into_iter().collect()
    }

    /// With `--print`, stdout has only the file.
    fn report(&self, line: String) -> anyhow::Result<()> {
        if self.print {
            output::say(line);
            return Ok(());
        }
        self.tell(line)
    }

    fn offer_notes(
        &self,
        context: &Context,
        site: &Site,
        found: &Found,
        may_ask: bool,
    ) -> anyhow::Result<()> {
        let (title, count) = (found.agent.about().title, text::count(found.count, "note"));
        let place = site.in_scope(Scope::User).show(&found.notes.path);
        let (whose, destination) = match found.notes.scope {
            Scope::Project => ("this project", "the memories".to_owned()),
            Scope::User => ("all projects", personal::top().to_string()),
        };
        self.report(format!("{title} has {count} of its own for {whose}, in {place}."))?;
        // A copy would leave Claude Code with two memories that drift apart.
        let is_native = found.agent == AgentName::Claude;
        let (question, command) = match is_native {
            true => (
                "Connect it, bring them in, and have it keep its notes here?".to_owned(),
                "connect claude --native".to_owned(),
            ),
            false => (
                format!("Copy them to {destination}?"),
                format!("import --from {}", found.agent.word()),
            ),
        };
        if !(may_ask && output::agrees(&format!("  {question}"))?) {
            self.report(format!("  `memmount {command}` brings them in."))
        } else if is_native {
            let native = Self { native: true, user: false, mcp_only: false, ..*self };
            native.connect(context, &site.in_scope(Scope::Project), found.agent).map(drop)
        } else {
            found.import_and_report(context, site)
        }
    }

    fn offer_remote(
        &self,
        context: &Context,
        unjoined: &Unjoined,
        may_ask: bool,
    ) -> anyhow::Result<()> {
        self.report(format!("In this project, {}.", unjoined.fact()))?;
        let question = "  Join them? The memories here then go there too, for all who can read it.";
        if may_ask && output::agrees(question)? {
            return remote::join(context, &unjoined.remote);
        }
        self.report(format!("  `{}` joins them.", unjoined.command()))
    }
}
