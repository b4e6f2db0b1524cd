//! Noticing that the mirror file may have changed. Editors and git replace files and folders, so
//! each folder on the way to it is watched.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

pub struct Watch {
    ring: Arc<dyn Fn() + Send + Sync>,
    /// The watcher, and each path on the way with the inode of its folder.
    armed: Option<(RecommendedWatcher, Vec<(PathBuf, u64)>)>,
}

impl Watch {
    pub fn new(ring: impl Fn() + Send + Sync + 'static) -> Self {
        Self { ring: Arc::new(ring), armed: None }
    }

    /// Call before each read of the file.
    pub fn arm(&mut self, paths: &[PathBuf]) -> notify::Result<()> {
        let steps = paths
            .iter()
            .flat_map(|path| path.ancestors())
            .filter(|path| path.file_name().is_some());
        let with_folder =
            |path: &Path| Some((path.to_owned(), path.parent()?.metadata().ok()?.ino()));
        let steps = Vec::from_iter(steps.filter_map(with_folder));
        // A folder below the top may have been made again under the same inode number.
        if steps.len() == 1 && self.armed.as_ref().is_some_and(|(_, armed)| *armed == steps) {
            return Ok(());
        }
        let names: HashSet<OsString> =
            steps.iter().filter_map(|(path, _)| Some(path.file_name()?.into())).collect();
        let ring = self.ring.clone();
        let handler = move |event: notify::Result<Event>| {
            let ours = |path: &PathBuf| path.file_name().is_some_and(|name| names.contains(name));
            if event.map_or(true, |event| event.need_rescan() || event.paths.iter().any(ours)) {
                ring();
            }
        };
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let mut watcher =
            RecommendedWatcher::new(handler, Config::default().with_event_kinds(kinds))?;
        for folder in steps.iter().filter_map(|(path, _)| path.parent()) {
            // One that may only be passed through cannot be watched, and will hardly be replaced.
            if folder.read_dir().is_ok() {
                watcher.watch(folder, RecursiveMode::NonRecursive)?;
            }
        }
        self.armed = Some((watcher, steps));
        Ok(())
    }
}
