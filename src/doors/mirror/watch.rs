//! Noticing that the mirror file may have changed. Editors and git replace files and folders, so
//! each folder on the way to it is watched.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use crate::os::files::birth;
use crate::os::watch::{CHANGES, Change, Watcher, Watching};

/// A watched path, with the inode of its folder and that folder's time of birth.
type Step = (PathBuf, (u64, Option<SystemTime>));

/// Each of `paths`, the folders on the way to it, and where a repository may appear around it.
pub fn on_the_way(paths: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let steps = paths.iter().flat_map(|path| path.ancestors());
    let steps = steps.filter(|path| path.file_name().is_some());
    steps.flat_map(|path| [path.to_owned(), path.with_file_name(".git")])
}

pub struct Watch {
    wake: Arc<dyn Fn() + Send + Sync>,
    armed: Option<(Watching, Vec<Step>)>,
}

impl Watch {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { wake: Arc::new(wake), armed: None }
    }

    /// Wakes the mirror when one of `paths` changes. Call before each read of them.
    pub fn arm(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> anyhow::Result<()> {
        let with_folder = |path: PathBuf| {
            let folder = path.parent()?;
            let identity =
                (folder.metadata().ok()?.ino(), File::open(folder).ok().as_ref().and_then(birth));
            Some((path, identity))
        };
        let steps = Vec::from_iter(paths.into_iter().filter_map(with_folder));
        // A folder below the top may have been made again under the same inode number.
        let is_sure = |(path, (_, born)): &Step| born.is_some() || path.components().count() <= 2;
        if steps.iter().all(is_sure)
            && self.armed.as_ref().is_some_and(|(_, armed)| *armed == steps)
        {
            return Ok(());
        }
        let thread = self.start(&steps).map_err(|why| anyhow::anyhow!("cannot watch it: {why}"))?;
        self.armed = Some((thread, steps));
        Ok(())
    }

    fn start(&self, steps: &[Step]) -> anyhow::Result<Watching> {
        let watcher = Watcher::new();
        for folder in HashSet::<_>::from_iter(steps.iter().filter_map(|(path, _)| path.parent())) {
            // One that may only be passed through cannot be watched, and will hardly be replaced.
            if folder.read_dir().is_ok() {
                watcher.add(folder, CHANGES)?;
            }
        }
        let names: HashSet<OsString> =
            steps.iter().filter_map(|(path, _)| Some(path.file_name()?.into())).collect();
        let is_blind = |change| matches!(change, Change::Lost | Change::Ended);
        let wake = self.wake.clone();
        Ok(Watching::start(watcher, move |events| {
            if events.iter().any(|it| is_blind(it.change) || names.contains(&it.name)) {
                wake();
            }
        }))
    }
}
