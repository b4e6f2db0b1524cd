//! Agents start their servers without the XDG variables. A link in the user's state folder leads
//! those to the folder that the user's own commands chose.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::places::user_state;

pub struct XdgFolder {
    /// The link's name.
    pub name: &'static str,
    pub variable: &'static str,
    /// The variable's usual value, below the home folder.
    pub default: &'static str,
}

impl XdgFolder {
    fn link(&self) -> Option<PathBuf> {
        Some(user_state()?.join(self.name))
    }

    /// `name` in the variable's folder, or else where the link leads, or else in the usual folder.
    pub fn find(&self, name: &Path) -> Option<PathBuf> {
        let chosen = env::var_os(self.variable).map(PathBuf::from).filter(|it| it.is_absolute());
        chosen
            .map(|folder| folder.join(name))
            .or_else(|| fs::read_link(self.link()?).ok().filter(|folder| folder.is_dir()))
            .or_else(|| Some(env::home_dir()?.join(self.default).join(name)))
    }

    pub fn point_to(&self, folder: &Path) -> io::Result<()> {
        let is_wrong = |link: &PathBuf| fs::read_link(link).ok().as_deref() != Some(folder);
        let Some(link) = self.link().filter(is_wrong) else { return Ok(()) };
        _ = fs::remove_file(&link);
        fs::create_dir_all(link.with_file_name("")).and_then(|()| symlink(folder, link))
    }

    pub fn remove_if_dangling(&self) {
        if let Some(link) = self.link().filter(|link| !link.exists()) {
            _ = fs::remove_file(link);
        }
    }
}
