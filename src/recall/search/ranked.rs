//! One result before it is quoted, and which memories can be one.

use crate::store::MemPath;

pub struct Ranked<'a> {
    pub path: &'a MemPath,
    pub score: f32,
    /// The one to quote.
    pub passage: usize,
    /// The best with a word of the query, if that is another.
    pub with_words: Option<usize>,
}

impl<'a> Ranked<'a> {
    pub fn new(path: &'a MemPath, score: f32, passage: usize) -> Self {
        Self { path, score, passage, with_words: None }
    }
}

/// Whether `path` is in `folder`, and in no hidden folder that this does not name.
pub fn is_in_scope(path: &MemPath, folder: &MemPath) -> bool {
    let Some(below) = path.below(folder) else { return false };
    !below.rsplit('/').skip(1).any(|name| name.starts_with('.'))
}
