//! Autostashes. git keeps no trace of one that it has applied, so the merge driver leaves one.

use std::fs;
use std::io;

use super::file::{Id, TrackedFile};

/// In the git directory, with an empty file named after each.
const FOLDER: &str = "memmount-autostashes";
const OF_REBASES: [&str; 2] = ["rebase-merge/autostash", "rebase-apply/autostash"];

impl TrackedFile {
    /// Notes the autostash of the merge or the rebase that is running, if it has one.
    pub fn note_autostash(&self) -> anyhow::Result<()> {
        let read = |name: &&str| fs::read_to_string(self.git_dir.join(name)).ok();
        let names = OF_REBASES.iter().filter_map(read).map(|id| id.trim().to_owned());
        let names = Vec::from_iter(names.chain(["MERGE_AUTOSTASH".into()]));
        let folder = self.git_dir.join(FOLDER);
        for stash in self.resolve(&names)?.into_iter().flatten() {
            fs::create_dir_all(&folder)?;
            fs::write(folder.join(stash), "")?;
        }
        Ok(())
    }

    /// Those that were noted, oldest first.
    pub fn autostashes(&self) -> Vec<Id> {
        let entries = fs::read_dir(self.git_dir.join(FOLDER)).into_iter().flatten().flatten();
        let dated = |entry: fs::DirEntry| {
            Some((entry.metadata().ok()?.modified().ok()?, entry.file_name().into_string().ok()?))
        };
        let mut stashes = Vec::from_iter(entries.filter_map(dated));
        stashes.sort();
        stashes.into_iter().map(|(_, stash)| stash).collect()
    }

    pub fn forget_autostash(&self, stash: &Id) -> io::Result<()> {
        fs::remove_file(self.git_dir.join(FOLDER).join(stash))
    }
}
