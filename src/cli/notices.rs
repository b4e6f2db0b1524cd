//! What `status`, `doctor`, `connect` and the brief say of the repository around a store. A command
//! finds this out itself, since there may be no store yet.

use super::Context;
use super::choice::{Reason, current_folder};
use crate::daemon::{git_guard, has_files};
use crate::recall::brief::MIN_BUDGET;
use crate::workspace::{Config, DEFAULT_BRANCH, Lookup, Place, Workspace};
use crate::{git, text};

/// A remote of the project that has memories which this workspace has not joined.
pub struct Unjoined {
    pub remote: String,
}

impl Unjoined {
    /// It goes by the project's last fetch, and needs no network.
    pub fn find(workspace: &Workspace) -> Option<Self> {
        if workspace.is_personal() || Config::load(workspace).ok()?.remote.is_some() {
            return None;
        }
        let remotes = git::remotes_with_branch(workspace.dir(), DEFAULT_BRANCH).ok()?;
        let remote = remotes.iter().find(|name| *name == "origin").or(remotes.first())?;
        Some(Self { remote: remote.clone() })
    }

    pub fn fact(&self) -> String {
        let remote = text::one_line(&self.remote);
        format!("the remote {remote} has memories on its branch {DEFAULT_BRANCH}")
    }

    pub fn command(&self) -> String {
        format!("memmount remote add {}", text::one_line(&text::shell_word(self.remote.as_ref())))
    }
}

/// Says so if there is no store, and its folder has files already, as in a clone that tracks them.
pub fn unadopted(workspace: &Workspace) -> Option<String> {
    let folder = Config::default().mountpoint;
    (!workspace.exists() && has_files(&workspace.path(&folder))).then(|| {
        format!(
            "{}/ has files, and if those are memories, `memmount mount` adopts them",
            folder.display()
        )
    })
}

/// Where there are memories that the store lacks, and how to get them.
fn elsewhere(workspace: &Workspace) -> impl Iterator<Item = String> {
    let unjoined = Unjoined::find(workspace);
    let unjoined = unjoined.map(|it| format!("{}, and `{}` joins them", it.fact(), it.command()));
    unadopted(workspace).into_iter().chain(unjoined)
}

/// What to add to a brief of `budget` bytes, if that leaves it enough.
pub fn for_brief(workspace: &Workspace, budget: usize) -> String {
    let line = |notice| format!("\nNot in your memory, unless the user decides so: {notice}.\n");
    let lines = String::from_iter(elsewhere(workspace).map(line));
    if lines.len() + MIN_BUDGET <= budget { lines } else { String::new() }
}

/// The stores that this one keeps commands here from reaching.
pub fn hidden_stores(context: &Context) -> Vec<Place> {
    let Ok(here) = current_folder() else { return Vec::new() };
    let lookup = Lookup::starting_at(&here);
    let is_chosen = lookup.chosen().workspace.root == context.workspace.root;
    let hidden =
        lookup.existing().skip(1).filter(|_| is_chosen && context.reason != Reason::Personal);
    hidden.cloned().collect()
}

/// Each with its remedy.
pub fn warnings(context: &Context) -> Vec<String> {
    let workspace = &context.workspace;
    let mut warnings = Vec::from_iter(git_guard::warning(workspace));
    warnings.extend(elsewhere(workspace));
    // A project below another folder's store is meant to have its own.
    for hidden in hidden_stores(context).into_iter().filter(|place| place.is_of_own_repository) {
        let (own, other) =
            (text::shell_word(&workspace.root), text::shell_word(&hidden.workspace.root));
        warnings.push(format!(
            "this store hides the one in {other}, of the same repository; if that is not meant, export this \
             one, import that with `memmount -C {other} import`, unmount this one, and remove {own}/.memmount"
        ));
    }
    warnings
}
