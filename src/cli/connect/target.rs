//! What `connect`, `disconnect` and `doctor` share: which project, and going through the agents.

use std::path::{Path, PathBuf};

use anyhow::bail;

use crate::agents::{AgentName, Plan, Purpose, Scope, Site};
use crate::cli::choice::Reason;
use crate::cli::handoff::switch;
use crate::cli::{Context, output};
use crate::git;
use crate::os::places;
use crate::workspace::Config;

pub fn site(context: &Context, for_user: bool) -> anyhow::Result<Site> {
    let project = project(context)?;
    let mirror = Config::load(&context.workspace).ok().and_then(|config| config.mirror);
    let mirror = mirror.map(|path| places::absolute(&context.workspace.path(path))).transpose()?;
    let mirror = mirror.and_then(|path| Some(path.strip_prefix(&project).ok()?.to_str()?.into()));
    let site = Site::new(&project, if for_user { Scope::User } else { Scope::Project })?;
    Ok(Site { mirror, handoff: switch::is_set(context, site.scope), ..site.through_wrappers() })
}

/// The nearer of the workspace and the top of the repository. The home folder is no project just
/// because it has a workspace or tracks its dotfiles.
fn project(context: &Context) -> anyhow::Result<PathBuf> {
    let here = std::env::current_dir()?;
    if context.reason == Reason::Named {
        return Ok(here);
    }
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let workspace = context.workspace.exists().then(|| context.workspace.root.clone());
    let roots = workspace.into_iter().chain(git::top(&here).ok().flatten());
    let roots = roots.filter(|root| here.starts_with(root) && !home.starts_with(root));
    Ok(roots.max_by_key(|root| root.components().count()).unwrap_or(here))
}

/// An agent that fails does not stop the others.
pub fn for_each(
    names: &[AgentName],
    mut work: impl FnMut(AgentName) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    if let [name] = names {
        return work(*name);
    }
    let mut failed = Vec::new();
    for name in names {
        match work(*name) {
            Err(error) if !error.is::<output::Exit>() => {
                output::say(format_args!("memmount: {error:#}"));
                failed.push(name.about().title);
            }
            _ => {}
        }
    }
    if !failed.is_empty() {
        bail!("nothing was changed for {}", listed(&failed));
    }
    Ok(())
}

/// A line for each file of a plan.
pub fn changes(
    site: &Site,
    plan: &Plan<'_>,
    verb: &str,
    way: &str,
) -> impl Iterator<Item = String> {
    let line = move |file: &Path, purposes: &[Purpose]| {
        format!("  {verb} {} {way} {}.", listed(purposes), site.show(file))
    };
    plan.changes.iter().map(move |(file, purposes)| line(file, purposes))
}

/// `a, b and c`.
pub fn listed(items: &[impl ToString]) -> String {
    match &*Vec::from_iter(items.iter().map(ToString::to_string)) {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        few => few.concat(),
    }
}
