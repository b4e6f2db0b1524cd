//! How the remote is reached. The project's git settings are read anew for each round.

use std::cell::OnceCell;

use super::{Options, Remote};
use crate::git::bare::Bare;
use crate::git::transport::{REMOTE, Route};
use crate::git::{Config, url};
use crate::workspace::{Address, REMOTE_REPOSITORY, Workspace};

/// The settings of one of the project's remotes that apply to our connection too.
const OF_A_REMOTE: [&str; 4] = ["proxy", "proxyauthmethod", "uploadpack", "receivepack"];

impl Remote {
    pub(super) fn git<'a>(&'a self, gives_up: &'a dyn Fn() -> bool) -> Bare<'a> {
        let Options { workspace, address, .. } = &self.options;
        Bare {
            project: workspace.dir(),
            dir: workspace.path(REMOTE_REPOSITORY),
            branch: &address.branch,
            format: &self.object_format,
            find_route: Box::new(|| route(workspace, address)),
            route: OnceCell::new(),
            gives_up,
        }
    }

    /// Where the pushes go, for a command that the user is to run.
    pub(super) fn push_url(&self) -> String {
        let git = self.git(&|| false);
        url::without_login(git.first_url().unwrap_or(&self.options.address.url))
    }
}

fn route(workspace: &Workspace, address: &Address) -> anyhow::Result<Route> {
    let config = Config::read(workspace.dir())?;
    let mut settings = config.of_connections();
    let Some(name) = address.name_in(&config)? else {
        return Ok(Route { urls: config.push_urls(&[&address.url], &[])?, settings });
    };
    for option in OF_A_REMOTE {
        let values = config.of_remote(name, option).into_iter();
        settings.extend(values.map(|it| (format!("remote.{REMOTE}.{option}"), it.to_owned())));
    }
    let [urls, push_urls] = ["url", "pushurl"].map(|option| config.of_remote(name, option));
    Ok(Route { urls: config.push_urls(&urls, &push_urls)?, settings })
}
