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
    /// It is in the repository that the lookup began in, or in a superproject of that.
    pub is_of_own_repository: bool,
}

impl Place {
    fn new(root: &Path, local: &Path, is_of_own_repository: bool) -> Self {
        Self {
            workspace: Workspace { root: root.into() },
            local: local.into(),
            is_of_own_repository,
        }
    }

    pub fn is_reached_from_linked(&self) -> bool {
        self.local != self.workspace.root
    }
}

pub struct Lookup {
    /// The first that has a store is the workspace.
    places: Vec<Place>,
    /// Where an agent makes a store if there is none.
    pub fallback: Place,
}

impl Lookup {
    /// It tries the folders from `here` up to the top of its worktree, then the same ones in the
    /// main worktree, then those of a repository around that, and last all others above.
    pub fn starting_at(here: &Path) -> Self {
        let worktrees = worktrees_around(here);
        // A submodule is a part of the repository around it. Any other repository is its own.
        let own = worktrees.iter().position(|it| !it.is_submodule).unwrap_or(usize::MAX);
        let mut lookup = Self { places: Vec::new(), fallback: Place::new(here, here, false) };
        let mut start = here.to_owned();
        for (index, worktree) in worktrees.iter().enumerate() {
            let is_own = index <= own;
            let folders = || start.ancestors().take_while(|it| it.starts_with(&worktree.top));
            let in_main = |folder| Some(Place::new(&worktree.in_main(folder)?, folder, is_own));
            lookup.places.extend(folders().map(|folder| Place::new(folder, folder, is_own)));
            lookup.places.extend(folders().filter_map(in_main));
            if is_own {
                lookup.fallback = Place::new(&worktree.main, &worktree.top, true);
            }
            start = worktree.in_main(&start).unwrap_or(start);
        }
        let above = here.ancestors().chain(start.ancestors());
        lookup.places.extend(above.map(|folder| Place::new(folder, folder, false)));
        lookup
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
        self.existing().next().unwrap_or(&self.fallback)
    }
}

/// The worktree that `here` is in, then the one that its main worktree is in, and so on.
fn worktrees_around(here: &Path) -> Vec<Worktree> {
    // A home folder that tracks its dotfiles is no project, and its store would catch them all.
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let (mut worktrees, mut next) = (Vec::<Worktree>::new(), Worktree::around(here));
    while let Some(worktree) = next.filter(|it| Some(&it.main) != home.as_ref()) {
        // The folder around a bare repository leads back to that.
        if worktrees.iter().any(|it| it.main == worktree.main) {
            break;
        }
        next = worktree.main.parent().and_then(Worktree::around);
        worktrees.push(worktree);
    }
    worktrees
}
