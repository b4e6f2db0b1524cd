//! Finding what an edit started from when its stamp does not say, because that has expired or was
//! made elsewhere. Comparing it with the present text would undo what was written since.

use crate::store::{Bytes, MemPath, Result, Store, line_distance};

const MAX_VERSIONS: usize = 100;
const MAX_BYTES: usize = 32 << 20;

/// The recent texts of the memory at `path` that the history still has, newest first.
pub fn versions(store: &Store, path: &MemPath) -> Result<Vec<Bytes>> {
    Ok(states(store, path)?.into_iter().flatten().collect())
}

/// The same, with None for each time that the memory was gone.
pub fn states(store: &Store, path: &MemPath) -> Result<Vec<Option<Bytes>>> {
    let (mut texts, mut bytes) = (Vec::new(), 0);
    let (tree, history) = (store.tree(), store.history()?);
    for version in history.changes(path, MAX_VERSIONS)? {
        let Some(entry) = history.as_of(&tree, path, version.change)?.remove(path) else {
            texts.push(None);
            continue;
        };
        if let Some(text) = entry.file().and_then(|it| store.contents.read(it).ok()) {
            bytes += text.len();
            texts.push(Some(text));
        }
        if bytes > MAX_BYTES {
            break;
        }
    }
    Ok(texts)
}

/// The first of the `candidates` that differs from `text` in the fewest lines.
pub fn nearest(text: &[u8], candidates: impl IntoIterator<Item = Bytes>) -> Option<Bytes> {
    candidates.into_iter().min_by_key(|candidate| line_distance(candidate, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_text_is_chosen_and_of_equals_the_first() {
        let choose = |text: &str, candidates: [&str; 3]| {
            let found = nearest(text.as_bytes(), candidates.map(|it| it.as_bytes().into()));
            String::from_utf8(found.unwrap().to_vec()).unwrap()
        };
        assert_eq!(choose("a\nb\nmine", ["a\nb\nlater", "a\nb", "a"]), "a\nb");
        assert_eq!(choose("mine", ["new", "old", "older"]), "new");
    }
}
