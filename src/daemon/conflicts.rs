//! What `status` says of conflicts that wait for a person: those that a merge left, and git's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::recall::catalog::{Flaws, Markers};
use crate::store::{MemPath, Store, Tree, View};
use crate::workspace::Config;
use crate::{git, text};

const PATHS_PER_QUESTION: usize = 500;

pub fn open_warning(store: &Store) -> Option<String> {
    let open = store.open_conflicts().into_iter();
    let places = text::some(open.map(|(conflict, line)| format!("{}:{line}", conflict.path)));
    (!places.is_empty()).then(|| {
        format!("there is a conflict at {places}; both texts are there, so change or remove one")
    })
}

/// It asks git only while some memory has markers.
pub fn markers_warning(
    config: &Config,
    tree: &Tree,
    flawed: &BTreeMap<MemPath, Flaws>,
) -> Option<String> {
    let places = BTreeSet::from_iter(config.plain_files().into_iter().chain([&*config.mountpoint]));
    let marked =
        BTreeMap::from_iter(flawed.iter().filter_map(|(path, it)| Some((path, it.markers?.0))));
    let mut questions: BTreeMap<PathBuf, BTreeMap<String, &MemPath>> = BTreeMap::new();
    for path in marked.keys() {
        for (dir, name) in places.iter().filter_map(|place| locate(tree, place, path)) {
            questions.entry(dir).or_default().insert(name, path);
        }
    }
    let mut left = BTreeSet::new();
    for (dir, paths) in &questions {
        let names = Vec::from_iter(paths.keys().map(String::as_str));
        let answers = names.chunks(PATHS_PER_QUESTION).map(|it| git::tracked_among(dir, it));
        let answers = match answers.collect::<git::Result<Vec<_>>>() {
            Ok(answers) => answers,
            Err(error) => return Some(format!("some memories have conflict markers, and {error}")),
        };
        for (name, merging) in answers.into_iter().flatten() {
            left.extend(paths.get(&name).filter(|it| merging || marked[**it] == Markers::Unfenced));
        }
    }
    let names = text::some(left.into_iter().map(|path: &MemPath| path.to_string()));
    (!names.is_empty()).then(|| {
        format!("git left conflict markers in {names}; keep the right lines, and remove the rest")
    })
}

/// The folder in which to ask git about `path`, and the name to ask for.
fn locate(tree: &Tree, place: &Path, path: &MemPath) -> Option<(PathBuf, String)> {
    match path.ancestors().skip(1).find(|folder| tree.get(&folder.child(".git")).is_some()) {
        Some(top) => Some((place.join(top.relative()), path.below(&top)?.to_owned())),
        // From outside, since git does not look for a repository beyond a mount.
        None => {
            let name = format!("{}/{}", place.file_name()?.to_str()?, path.relative());
            Some((Path::new(".").join(place.parent()?), name))
        }
    }
}
