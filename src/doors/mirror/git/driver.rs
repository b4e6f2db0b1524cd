//! git's merge driver for the mirror. By lines, any two branches conflict on the stamp.
//!
//! It merges the memories and gives all three files that section, but for the memories whose same
//! lines both sides changed. `git merge-file` then merges the user's text and marks the conflicts.
//! It does the whole job if memmount is gone.

use std::fs;
use std::path::PathBuf;

use super::sections::{MergedSection, merge};
use crate::doors::mirror::parse::{Section, parse};
use crate::doors::mirror::render::{Body, Page};
use crate::git::TrackedFile;

pub fn install(file: &TrackedFile) -> anyhow::Result<()> {
    crate::os::program::ensure_lasting_copy()?;
    let program =
        crate::os::program::path()?.to_string_lossy().replace('\'', r"'\''").replace('%', "%%");
    let merge = format!("'{program}' merge-driver %O %A %B 2>/dev/null; git merge-file");
    let shell = format!("{merge} --marker-size=%L -L ours -L base -L theirs %A %O %B");
    // A base with conflict markers could not be read.
    file.set_merge_driver("memmount", &shell, &format!("{merge} --union %A %O %B"))
}

/// Rewrites git's copies of the base, ours and theirs.
pub fn prepare_merge(files: &[PathBuf; 3]) -> anyhow::Result<()> {
    let [base, ours, theirs] = files.each_ref().map(fs::read_to_string);
    let Some(prepared) = prepare([&base?, &ours?, &theirs?]) else { return Ok(()) };
    // The base last: beside a new base, an old side would seem to undo the other's changes.
    for (file, text) in files.iter().zip(prepared).rev() {
        fs::write(file, text)?;
    }
    // An autostash may hold a save that no round has seen, which the merged text no longer shows.
    if let Some(file) = TrackedFile::find(&std::path::absolute(&files[0])?) {
        file.note_autostash()?;
    }
    Ok(())
}

fn prepare(pages: [&str; 3]) -> Option<[String; 3]> {
    let [base, ours, theirs] = pages.map(|page| parse(page).ok());
    let (base, ours, theirs) = (base?, ours??, theirs??);
    let MergedSection { section, conflicts } =
        merge([base.as_ref().unwrap_or(&Section::default()), &ours, &theirs]);
    let mut items = section.items();
    let stamp = Body::of(&items, section.unlisted).stamp();
    let spans = [base.as_ref(), Some(&ours), Some(&theirs)].map(|it| Some(it?.span.clone()));
    Some(std::array::from_fn(|side| {
        items.extend(conflicts.iter().map(|(path, texts)| (path, Ok(&*texts[side]))));
        let page =
            Page { text: pages[side], section: spans[side].clone(), wants_front_matter: false };
        page.with(&Body::of(&items, section.unlisted).section(&stamp))
    }))
}
