//! The project's files in one worktree, or as of one commit. Paths are relative to the project.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use aho_corasick::AhoCorasick;

use super::code;
use crate::git::{self, Commit};
use crate::store::fingerprint;
use crate::text;

/// A larger file is data, or generated.
const MAX_FILE_BYTES: u64 = 2 << 20;
/// Without git there is no telling what belongs to the project, which may be a home folder.
const MAX_WALKED: usize = 20_000;
const BUILT_FOLDERS: [&str; 4] = ["node_modules", "target", "venv", "__pycache__"];

pub struct Checkout<'a> {
    pub dir: PathBuf,
    commit: Option<&'a Commit>,
    /// Where the memories are. The daemon never looks into its own mount.
    own_places: &'a [PathBuf],
    pub deadline: Instant,
    listing: OnceCell<Option<Listing>>,
    fingerprints: RefCell<HashMap<String, Option<u64>>>,
}

struct Listing {
    files: Vec<String>,
    /// The indexes of the files of each name.
    by_name: HashMap<String, Vec<usize>>,
}

/// The file that has each name, and whether all files were looked at for the others.
pub struct Found<'n> {
    pub files: HashMap<&'n str, String>,
    pub is_complete: bool,
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl<'a> Checkout<'a> {
    pub fn new(dir: PathBuf, own_places: &'a [PathBuf], deadline: Instant) -> Self {
        let (listing, fingerprints) = Default::default();
        Self { dir, commit: None, own_places, deadline, listing, fingerprints }
    }

    pub fn as_of(&self, commit: &'a Commit) -> Self {
        Self { commit: Some(commit), ..Self::new(self.dir.clone(), self.own_places, self.deadline) }
    }

    fn is_own(&self, path: impl AsRef<Path>) -> bool {
        self.own_places.iter().any(|own| path.as_ref().starts_with(own))
    }

    fn metadata(&self, path: &str) -> Option<fs::Metadata> {
        if self.is_own(path) { None } else { self.dir.join(path).symlink_metadata().ok() }
    }

    /// Whether there is a file or a folder at exactly this path.
    pub fn has(&self, path: &str) -> bool {
        if self.commit.is_none() {
            return self.metadata(path).is_some();
        }
        self.files_ending_in(path).is_some_and(|files| files.contains(&path))
    }

    /// None if the files could not be listed in time.
    pub fn files_ending_in(&self, ending: &str) -> Option<Vec<&str>> {
        let Listing { files, by_name } = self.listing()?;
        let named = by_name.get(file_name(ending)).into_iter().flatten().map(|at| &*files[*at]);
        let exists = |file: &str| self.commit.is_some() || self.metadata(file).is_some();
        Some(named.filter(|file| Path::new(file).ends_with(ending) && exists(file)).collect())
    }

    fn listing(&self) -> Option<&Listing> {
        let list = || {
            let timeout = self.deadline.checked_duration_since(Instant::now())?;
            let mut files = match self.commit {
                Some(commit) => commit.files(&self.dir).ok()?,
                None => match git::present_files(&self.dir, self.own_places, timeout).ok()? {
                    Some(files) => files,
                    None => self.walk()?,
                },
            };
            files.retain(|file| !self.is_own(file));
            let mut by_name = HashMap::<_, Vec<_>>::new();
            for (at, file) in files.iter().enumerate() {
                by_name.entry(file_name(file).to_owned()).or_default().push(at);
            }
            Some(Listing { files, by_name })
        };
        self.listing.get_or_init(list).as_ref()
    }

    fn walk(&self) -> Option<Vec<String>> {
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.dir.join(&folder)).into_iter().flatten().flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let path = format!("{folder}{name}");
                if name.starts_with('.') || BUILT_FOLDERS.contains(&&*name) || self.is_own(&path) {
                    continue;
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    folders.push(path + "/");
                } else {
                    files.push(path);
                }
            }
            if files.len() > MAX_WALKED || Instant::now() > self.deadline {
                return None;
            }
        }
        files.sort();
        Some(files)
    }

    fn read(&self, file: &str) -> Option<Vec<u8>> {
        if let Some(commit) = self.commit {
            return commit
                .read(&self.dir, file)
                .ok()
                .filter(|it| it.len() as u64 <= MAX_FILE_BYTES);
        }
        self.metadata(file).filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
        fs::read(self.dir.join(file)).ok()
    }

    /// It is the same with other line ends, which git may have converted.
    pub fn fingerprint(&self, file: &str) -> Option<u64> {
        let compute = || {
            let bytes = self.read(file)?;
            Some(fingerprint(0, &String::from_utf8_lossy(&bytes).replace("\r\n", "\n")))
        };
        *self.fingerprints.borrow_mut().entry(file.to_owned()).or_insert_with(compute)
    }

    /// Looks for `names` in all of the code. `counts` gets a name and whether it is in a string.
    pub fn find_names<'n>(
        &self,
        names: &BTreeSet<&'n str>,
        counts: fn(&str, bool) -> bool,
    ) -> Found<'n> {
        let files = match self.commit {
            _ if names.is_empty() => Some(Vec::new()),
            Some(commit) => commit.files_with(&self.dir, &Vec::from_iter(names.clone())).ok(),
            None => self.listing().map(|listing| listing.files.clone()),
        };
        let mut found = Found { files: HashMap::new(), is_complete: false };
        let (Some(files), Ok(any_name)) = (files, AhoCorasick::new(names)) else { return found };
        for file in files.iter().filter(|file| code::is_code(file) && !self.is_own(file)) {
            if found.files.len() == names.len() {
                break;
            } else if Instant::now() > self.deadline {
                return found;
            }
            let is_wanted = |it: &Vec<u8>| !text::is_binary(it) && any_name.is_match(it);
            let Some(bytes) = self.read(file).filter(is_wanted) else { continue };
            for (name, is_in_string) in code::names(&String::from_utf8_lossy(&bytes)) {
                if let Some(name) = names.get(name).filter(|name| counts(name, is_in_string)) {
                    found.files.entry(name).or_insert_with(|| file.clone());
                }
            }
        }
        Found { is_complete: true, ..found }
    }

    /// Those of `names` that the code in `file` does not have.
    pub fn lacking<'n>(&self, file: &str, mut names: BTreeSet<&'n str>) -> BTreeSet<&'n str> {
        let bytes = self.read(file).unwrap_or_default();
        for (name, _) in code::names(&String::from_utf8_lossy(&bytes)) {
            if names.remove(name) && names.is_empty() {
                break;
            }
        }
        names
    }
}
