//! The memories that the tool may read but not change.

use anyhow::Context;
use globset::{GlobBuilder, GlobSet};
use unicode_normalization::UnicodeNormalization;

use super::Refusal;
use crate::store::MemPath;

pub struct Protection(GlobSet);

impl Protection {
    /// Each glob is relative to `/memories`, which it may start with.
    pub fn new(globs: &[String]) -> anyhow::Result<Self> {
        let glob = |text: &String| {
            let relative = MemPath::strip_root(text).unwrap_or(text).trim_matches('/');
            let relative = String::from_iter(relative.nfc());
            let glob = GlobBuilder::new(&relative).literal_separator(true).build();
            glob.context("the setting `protect` in config.toml has a bad glob")
        };
        Ok(Self(GlobSet::new(globs.iter().map(glob).collect::<anyhow::Result<Vec<_>>>()?)?))
    }

    /// A folder that matches protects all in it.
    pub(super) fn check(&self, path: &MemPath) -> Result<(), Refusal> {
        if self.0.is_empty()
            || !path.composed().ancestors().any(|it| self.0.is_match(it.relative()))
        {
            return Ok(());
        }
        let message = format!(
            "Error: {path} is protected, because it holds the user's standing rules. You may view \
             it, but not change, move or delete it. Write to another file, or ask the user"
        );
        Err(Refusal::new("protected", message))
    }
}
