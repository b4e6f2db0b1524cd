//! The one rule for which workspace a folder belongs to. Its repository comes before any folder
//! further up, so all worktrees of one share a store.

use std::path::{Path, PathBuf};

use super::Workspace;
use crate::git::Worktree;

/// A folder where the workspace may be.
#[derive(Clone)]
pub struct Place {
    pub workspace: Workspace,
    /// The same folder in the worktree that the lookup began in.
    pub local: PathBuf,
    pub is_in_repository: bool,
}

impl Place {
    /// Whether it is reached from a linked worktree.
    pub fn is_in_main_worktree(&self) -> bool {
        self.local != self.workspace.root
    }
}

pub struct Lookup {
    /// The first that has a store is the workspace.
    places: Vec<Place>,
    /// Where an agent makes a store if there is none.
    pub new: Place,
}

impl Lookup {
    /// It tries the folders from `here` up to the top of its worktree, then the same ones in the
    /// main worktree, then those of a repository around that, and last all others above.
    pub fn from(here: &Path) -> Self {
        // A home folder that tracks its dotfiles is no project, and its store would catch them all.
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let around =
            |dir: &Path| Worktree::around(dir).filter(|it| Some(&it.main) != home.as_ref());
        let (mut places, mut mains) = (Vec::new(), Vec::new());
        let (mut dir, mut next) = (here.to_owned(), around(here));
        let (mut new, mut is_in_repository) = (place(here, here, false), true);
        while let Some(worktree) = next {
            let Worktree { top, main, is_submodule } = &worktree;
            let below_top = || dir.ancestors().take_while(|folder| folder.starts_with(top));
            places.extend(below_top().map(|folder| place(folder, folder, is_in_repository)));
            // The folder around a bare repository leads back to that.
            if mains.contains(main) {
                break;
            }
            let in_main =
                |folder| Some(place(&worktree.in_main(folder)?, folder, is_in_repository));
            places.extend(below_top().filter_map(in_main));
            if is_in_repository {
                new = place(main, top, true);
            }
            // A submodule is a part of the repository around it. Any other repository is its own.
            is_in_repository &= is_submodule;
            (dir, next) = (worktree.in_main(&dir).unwrap_or(dir), main.parent().and_then(around));
            mains.push(main.clone());
        }
        places.extend(dir.ancestors().chain(here.ancestors()).map(|it| place(it, it, false)));
        Self { places, new }
    }

    /// The places that have a store, each once. The first hides the others.
    pub fn existing(&self) -> impl Iterator<Item = &Place> {
        let is_first = |(at, place): &(usize, &Place)| {
            self.places[..*at].iter().all(|it| it.workspace.root != place.workspace.root)
        };
        let firsts = self.places.iter().enumerate().filter(is_first).map(|(_, place)| place);
        firsts.filter(|place| place.workspace.exists())
    }

    pub fn chosen(&self) -> &Place {
        self.existing().next().unwrap_or(&self.new)
    }
}

fn place(root: &Path, local: &Path, is_in_repository: bool) -> Place {
    Place { workspace: Workspace { root: root.into() }, local: local.into(), is_in_repository }
}
