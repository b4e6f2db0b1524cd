//! Whether handoff is on. That is in a store's settings and not in an agent's, since those may be
//! committed, and a teammate has not agreed to it.

use crate::agents::Scope;
use crate::cli::Context;
use crate::workspace::{Config, Workspace, personal};

fn workspace(context: &Context, scope: Scope) -> Option<Workspace> {
    match scope {
        Scope::Project => Some(context.clone().or_repository_store().workspace),
        Scope::User => personal::existing(),
    }
}

pub fn is_set(context: &Context, scope: Scope) -> bool {
    workspace(context, scope).is_some_and(|it| Config::load(&it).is_ok_and(|config| config.handoff))
}

/// For this project, or for all of the user's.
pub fn is_on(context: &Context) -> bool {
    is_set(context, Scope::Project) || is_set(context, Scope::User)
}

/// The personal store must exist. A project's is made.
pub fn set(context: &Context, scope: Scope, handoff: bool) -> anyhow::Result<()> {
    let Some(workspace) = workspace(context, scope) else { return Ok(()) };
    if !workspace.exists() {
        Context { workspace: workspace.clone(), ..context.clone() }.create_workspace()?;
    }
    Config { handoff, ..Config::load(&workspace)? }.save(&workspace)
}
