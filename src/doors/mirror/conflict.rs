//! Telling conflict markers that a person quotes in a memory's code fence from those that git left
//! there. The text alone cannot, so git is asked. In doubt they are git's, and the mirror pauses.

use std::path::Path;

use super::parse::{Section, parse, parse_with_quoted_markers};
use crate::git::TrackedFile;

/// How our merge driver labels a conflict.
const DRIVER_LINES: [&str; 2] = ["<<<<<<< ours", ">>>>>>> theirs"];

pub struct Parsed {
    pub section: Option<Section>,
    /// The file should be written, which escapes them.
    pub quotes_markers: bool,
}

/// Reads `text`, which is in the file at `path`.
pub fn parse_file(path: &Path, text: &str) -> anyhow::Result<Parsed> {
    let fault = match parse(text) {
        Ok(section) => return Ok(Parsed { section, quotes_markers: false }),
        Err(fault) => fault,
    };
    let section = parse_with_quoted_markers(text)?;
    let file = TrackedFile::find(&std::path::absolute(path)?);
    if section.as_ref().is_some_and(|section| section.stamp_conflict.is_some())
        || file.map_or(Ok(false), |file| may_be_from_git(&file, text))?
    {
        return Err(fault.into());
    }
    Ok(Parsed { section, quotes_markers: true })
}

fn may_be_from_git(file: &TrackedFile, text: &str) -> anyhow::Result<bool> {
    let Some(staged) = file.read(&":0".into())? else {
        // Any other entry in the index is a side of a conflict.
        return Ok(!file.staged().entry.is_empty());
    };
    // A quotation is escaped as soon as it is saved, so markers that were staged are left over.
    Ok(parse(&String::from_utf8_lossy(&staged)).is_err()
        || DRIVER_LINES.iter().all(|label| text.lines().any(|line| line == *label))
        || file.head()?.in_operation)
}
