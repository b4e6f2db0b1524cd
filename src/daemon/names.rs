//! What a start does about names that an older release, or an adopted folder, has put to other use.

use std::fs;
use std::path::Path;

use crate::store::{FORMER_PERSONAL, MemPath, PERSONAL, Store, View};
use crate::workspace::{Config, personal};

/// Call before the plain files are read. Returns what to tell the user. A store that takes no
/// changes now is mended at a later start.
pub fn mend(config: &Config, store: &Store, is_new: bool) -> Option<String> {
    let renamed = rename_personal(config.plain_files(), store, is_new);
    if let Err(error) = store.release_scratch() {
        log::warn!("some notes still count as scratch: {}", error.kind());
    }
    renamed.unwrap_or_else(|error| {
        Some(format!("the project's own folder {PERSONAL} could not be renamed: {error:#}"))
    })
}

/// One that appears in the plain files later was meant for the personal store, and is never read.
fn rename_personal(
    plain: Option<&Path>,
    store: &Store,
    is_new: bool,
) -> anyhow::Result<Option<String>> {
    let tree = store.tree();
    let is_on_disk =
        |name: &str| plain.is_some_and(|dir| dir.join(name).symlink_metadata().is_ok());
    let is_stored = tree.get(&personal::top()).is_some()
        || tree.review_states().within(&personal::top()).next().is_some();
    if !(is_stored || is_new && is_on_disk(PERSONAL)) {
        return Ok(None);
    }
    let names = (1..).map(|number| MemPath::root().child(&format!("{FORMER_PERSONAL}{number}")));
    let mut free = names.filter(|path| tree.get(path).is_none() && !is_on_disk(path.name()));
    let to = free.next().unwrap_or_default();
    if let Some(dir) = plain.filter(|_| is_on_disk(PERSONAL)) {
        fs::rename(dir.join(PERSONAL), dir.join(to.name()))?;
    }
    store.rename_personal(&to)?;
    Ok(Some(format!(
        "the project's own folder {PERSONAL} was renamed to {to}, since that name is for the \
         personal store; `memmount export` and `import --into {PERSONAL}` move it there"
    )))
}
