//! How far an agent is connected in a project, by that project's settings and the user's.

use super::edit::{self, State};
use super::need::lookup;
use super::site::find_program;
use super::{Agent, AgentName, Part, Purpose, Scope, Site};

pub struct Standing {
    /// Whose settings have the server.
    pub scope: Option<Scope>,
    /// What `connect` would add.
    pub missing: Vec<Purpose>,
    /// What it would not mend, each as a sentence.
    pub obstacles: Vec<String>,
}

impl Standing {
    pub fn of(client: AgentName, site: &Site) -> anyhow::Result<Self> {
        let agent = client.agent();
        let [project, user] = [Scope::Project, Scope::User].map(|scope| {
            let site = site.in_scope(scope);
            let judge = |part: Part| Ok((edit::state(&site, &part)?, part));
            agent.parts(&site).into_iter().map(judge).collect::<anyhow::Result<Vec<_>>>()
        });
        let (project, user) = (project?, user?);
        let has_server = |parts: &[(State, Part)]| parts[0].0 != State::Missing;
        let (scope, parts, others) = match (has_server(&project), has_server(&user)) {
            (true, _) => (Scope::Project, &project, &user),
            (false, true) => (Scope::User, &user, &project),
            (false, false) => return Ok(Self { scope: None, missing: vec![], obstacles: vec![] }),
        };
        // One entry of a server hides the other, while hooks and permissions add up.
        let entry = parts[0].1.need.keys();
        let is_elsewhere = |part: &Part| {
            let mut same = others.iter().filter(|(_, it)| it.need.keys() == part.need.keys());
            !part.need.keys().starts_with(entry)
                && same.any(|(state, it)| *state == State::Met && it.purpose == part.purpose)
        };
        let lacking = parts.iter().filter(|(state, _)| *state == State::Missing);
        let lacking = lacking.map(|(_, part)| part).filter(|part| !is_elsewhere(part));
        let mut missing = Vec::from_iter(lacking.map(|part| part.purpose));
        missing.dedup();
        let site = site.in_scope(scope);
        let mut obstacles = edit::obstacles(client, &site, &agent.parts(&site));
        obstacles.extend(lost_program(&site, &parts[0].1));
        Ok(Self { scope: Some(scope), missing, obstacles })
    }
}

fn lost_program(site: &Site, server: &Part) -> Option<String> {
    let settings = edit::setting(&server.file, &[])?;
    let command = lookup(&settings, server.need.keys())?.get("command")?;
    let program = command.get(0).unwrap_or(command).as_str()?;
    // An agent expands variables in its own way.
    let found = program.contains('$')
        || find_program(program).is_some()
        || (program.contains('/') && site.project.join(program).is_file());
    let file = site.show(&server.file);
    (!found).then(|| {
        format!("{file} runs {program}, which is not found. Disconnect it, and connect it again.")
    })
}

pub fn has_server(agent: &dyn Agent, site: &Site) -> bool {
    edit::state(site, &agent.parts(site)[0]).is_ok_and(|state| state != State::Missing)
}

pub fn has_hook(agent: &dyn Agent, site: &Site) -> bool {
    let parts = [Scope::Project, Scope::User].map(|scope| agent.parts(&site.in_scope(scope)));
    let mut hooks = parts.iter().flatten().filter(|part| part.purpose == Purpose::Hook);
    hooks.any(|part| edit::state(site, part).is_ok_and(|state| state == State::Met))
}
