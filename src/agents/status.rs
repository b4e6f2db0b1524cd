//! How far an agent is connected in a project, by that project's settings and the user's.

use std::collections::HashSet;
use std::path::Path;

use super::edit::{self, Presence};
use super::need::lookup;
use super::site::find_program;
use super::{Agent, AgentName, Part, Purpose, Scope, Site};

pub struct ConnectionStatus {
    /// Whose settings have the server.
    pub scope: Option<Scope>,
    /// What `connect` would add.
    pub missing: Vec<Purpose>,
    /// What `connect` would not mend, each as a sentence.
    pub warnings: Vec<String>,
}

impl ConnectionStatus {
    pub fn of(name: AgentName, site: &Site) -> anyhow::Result<Self> {
        let agent = name.agent();
        let [project, user] = [Scope::Project, Scope::User].map(|scope| {
            let site = site.in_scope(scope);
            let check = |part: Part| Ok((edit::presence(&site, &part)?, part));
            agent.parts(&site).into_iter().map(check).collect::<anyhow::Result<Vec<_>>>()
        });
        let (project, user) = (project?, user?);
        let has_server = |parts: &[(Presence, Part)]| parts[0].0 != Presence::Missing;
        let (scope, parts, others) = match (has_server(&project), has_server(&user)) {
            (true, _) => (Scope::Project, &project, &user),
            (false, true) => (Scope::User, &user, &project),
            (false, false) => return Ok(Self { scope: None, missing: vec![], warnings: vec![] }),
        };
        // The project's server entry hides the user's, but hooks and permissions of both apply.
        let entry = parts[0].1.need.keys();
        let is_elsewhere = |part: &Part| {
            let mut same = others.iter().filter(|(_, it)| it.need.keys() == part.need.keys());
            !part.need.keys().starts_with(entry)
                && same.any(|(presence, it)| {
                    *presence == Presence::Present && it.purpose == part.purpose
                })
        };
        let lacking = parts.iter().filter(|(presence, _)| *presence == Presence::Missing);
        let lacking = lacking.map(|(_, part)| part).filter(|part| !is_elsewhere(part));
        let mut missing = Vec::from_iter(lacking.map(|part| part.purpose));
        missing.dedup();
        let site = site.in_scope(scope);
        let mut warnings = warnings(name, &site, &agent.parts(&site));
        warnings.extend(missing_program(&site, &parts[0].1));
        Ok(Self { scope: Some(scope), missing, warnings })
    }
}

/// What the user has written that keeps `parts` from working, each as a sentence.
pub fn warnings(name: AgentName, site: &Site, parts: &[Part]) -> Vec<String> {
    let (title, mut found) = (name.about().title, Vec::new());
    for part in parts {
        let file = site.show(&part.file);
        let rejected = name.agent().rejects().iter().filter(|it| edit::uses(&part.file, **it));
        let mut sentences = Vec::from_iter(
            rejected.map(|it| format!("{title} rejects {file}, because it has {it}. Remove that.")),
        );
        if edit::presence(site, part).is_ok_and(|it| it == Presence::Customized) {
            let (key, purpose) = (part.need.keys().join("."), part.purpose);
            sentences.push(format!("{file} keeps your own `{key}`, in place of {purpose}."));
        }
        sentences.retain(|sentence| !found.contains(sentence));
        found.extend(sentences);
    }
    for switch in name.agent().switches(site) {
        if switch.stops == Purpose::Approval || parts.iter().any(|it| it.purpose == switch.stops) {
            // In the home folder, some of the user's files are also the project's.
            let mut sentences = switch.warnings(title, site);
            sentences.dedup();
            found.extend(sentences);
        }
    }
    found
}

/// A warning if the server's command cannot be found.
fn missing_program(site: &Site, server: &Part) -> Option<String> {
    let settings = edit::setting(&server.file, &[])?;
    let command = lookup(&settings, server.need.keys())?.get("command")?;
    let program = command.get(0).unwrap_or(command).as_str()?;
    // Each agent expands variables in its own way, so a path with one cannot be checked.
    let found = program.contains('$')
        || find_program(program).is_some()
        || (program.contains('/') && site.project.join(program).is_file());
    let file = site.show(&server.file);
    (!found).then(|| {
        format!("{file} runs {program}, which is not found. Disconnect it, and connect it again.")
    })
}

pub fn has_server(agent: &dyn Agent, site: &Site) -> bool {
    edit::presence(site, &agent.parts(site)[0]).is_ok_and(|presence| presence != Presence::Missing)
}

/// What `disconnect` takes out. Two agents may read their server from one file. That entry stays
/// while the other has parts elsewhere too, or if this one was never connected.
pub fn removable(name: AgentName, site: &Site) -> Vec<Part> {
    let is_needed = |part: &Part| {
        AgentName::all().filter(|other| *other != name).any(|other| {
            let parts = other.agent().parts(site);
            let is_shared =
                parts.iter().any(|it| it.purpose == Purpose::Server && it.file == part.file);
            let is_connected =
                || parts.iter().any(|it| it.file != part.file && is_present(site, it));
            is_shared && (is_connected() || !has_server(name.agent(), site))
        })
    };
    let parts = name.agent().parts(&Site { handoff: true, ..site.clone() });
    parts.into_iter().filter(|part| !is_needed(part)).collect()
}

/// Whether the settings of the site's scope have all that this agent needs for a trail.
pub fn leaves_trails(name: AgentName, site: &Site) -> bool {
    let parts = name.agent().parts(&Site { handoff: true, ..site.clone() });
    let mut hooks =
        parts.iter().filter(|it| matches!(it.purpose, Purpose::Hook | Purpose::Handoff));
    !name.agent().tools().is_empty() && hooks.all(|part| is_present(site, part))
}

/// Whether the agent has our hook in the settings of `site` itself.
pub fn is_hooked_at(name: AgentName, site: &Site) -> bool {
    let parts = name.agent().parts(site);
    parts.iter().any(|part| part.purpose == Purpose::Hook && is_present(site, part))
}

pub fn has_hook(agent: &dyn Agent, site: &Site) -> bool {
    let parts = [Scope::Project, Scope::User].map(|scope| agent.parts(&site.in_scope(scope)));
    let mut hooks = parts.iter().flatten().filter(|part| part.purpose == Purpose::Hook);
    hooks.any(|part| is_present(site, part))
}

/// Whether more than one file that counts in `folder` has our hook. One agent may then run several,
/// since the project's come on top of the user's, and some agents also run those of others.
pub fn has_several_hooks(folder: &Path) -> bool {
    let Ok(user) = Site::new(folder, Scope::User) else { return false };
    let project = |it: &Path| Site { project: it.to_owned(), ..user.in_scope(Scope::Project) };
    let mut files = HashSet::new();
    folder.ancestors().map(project).chain([user.clone()]).any(|site| {
        let parts = AgentName::all().flat_map(|name| name.agent().parts(&site));
        let hooks = parts.filter(|part| part.purpose == Purpose::Hook && is_present(&site, part));
        files.extend(hooks.map(|part| part.file));
        files.len() > 1
    })
}

fn is_present(site: &Site, part: &Part) -> bool {
    part.file.exists() && edit::presence(site, part).is_ok_and(|it| it == Presence::Present)
}
