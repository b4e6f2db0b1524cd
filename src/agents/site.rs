//! Where agents are being connected, and how they can start this program from there.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

pub const NAME: &str = "memmount";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Project,
    User,
}

#[derive(Clone)]
pub struct Site {
    pub project: PathBuf,
    pub scope: Scope,
    pub home: PathBuf,
    /// The bare name if that finds this program, since teammates share a project's settings.
    pub program: String,
    /// The mirror, relative to the project, if one is on there.
    pub mirror: Option<String>,
    /// Whether conversations are to leave trails.
    pub handoff: bool,
}

impl Site {
    pub fn new(project: &Path, scope: Scope) -> anyhow::Result<Self> {
        let own = crate::os::program::path()?;
        let found = find_program(NAME).and_then(|path| path.canonicalize().ok());
        let program = if found.as_ref() == Some(&own) { NAME.into() } else { own };
        let program = program.display().to_string();
        let home = env::home_dir().context("there is no home folder; set HOME")?;
        Ok(Self { project: project.to_owned(), scope, home, program, mirror: None, handoff: false })
    }

    /// Also takes the bare name if that finds a wrapper of this program. That runs the wrapper, so
    /// it is no part of [`Site::new`], which the hook calls.
    pub fn through_wrappers(self) -> Self {
        // `npx` and `npm run` put this folder on the PATH only for their own children.
        let lasts = |path: &PathBuf| !path.ends_with(format!("node_modules/.bin/{NAME}"));
        let found = find_program(NAME).filter(|_| self.program != NAME).filter(lasts);
        match found.is_some_and(|wrapper| crate::os::program::runs_this_program(&wrapper)) {
            true => Self { program: NAME.into(), ..self },
            false => self,
        }
    }

    pub fn in_scope(&self, scope: Scope) -> Self {
        Self { scope, ..self.clone() }
    }

    /// Chooses a path by the scope.
    pub fn file(&self, in_project: &str, for_user: PathBuf) -> PathBuf {
        match self.scope {
            Scope::Project => self.project.join(in_project),
            Scope::User => for_user,
        }
    }

    /// The folder that `variable` names, or else `usual` in the home folder.
    pub fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        let named = env::var_os(variable).and_then(|path| std::path::absolute(path).ok());
        named.unwrap_or_else(|| self.home.join(usual))
    }

    pub fn config_folder(&self) -> PathBuf {
        self.folder("XDG_CONFIG_HOME", ".config")
    }

    /// The mirror belongs to one project, so the user's settings never name it.
    pub fn project_mirror(&self) -> Option<&str> {
        self.mirror.as_deref().filter(|_| self.scope == Scope::Project)
    }

    /// One of our commands, for a shell.
    pub fn command(&self, name: &str) -> String {
        let program = shlex::try_quote(&self.program).unwrap_or(NAME.into());
        format!("{program} {name}")
    }

    /// A path as messages show it.
    pub fn show(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.project), path.strip_prefix(&self.home)) {
            (Ok(inside), _) if self.scope == Scope::Project => inside.display().to_string(),
            (_, Ok(inside)) => format!("~/{}", inside.display()),
            _ => path.display().to_string(),
        }
    }
}

/// What a shell would run for `name`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).map(|dir| dir.join(name)).find(runs)
}

pub fn same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}
