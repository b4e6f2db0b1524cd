//! What to tell the user when the plain files and the store differ.

use std::collections::BTreeSet;

use super::away::Presence;
use super::baseline::Baseline;
use super::disk::Disk;
use super::export::Exporter;
use super::import::Importer;
use super::plain::agrees;
use crate::store::PERSONAL;
use crate::text;
use crate::workspace::personal;

/// The gravest one.
pub fn current(presence: &Presence, importer: &Importer, exporter: &Exporter) -> Option<String> {
    let (disk, unwritten, skipped) =
        (importer.disk(), exporter.unwritten(), importer.scanner.skipped());
    let dir = disk.dir.display();
    if let Some(reason) = importer.refusal() {
        Some(format!("edits in {dir} are not saved yet: {reason}"))
    } else if presence.is_away() {
        Some(format!("{}; the store has every memory", absence(disk)))
    } else if let Some((path, reason)) = unwritten.first_key_value() {
        let (path, more) = (disk.shown(path.relative()), and_more(unwritten.len()));
        Some(format!("cannot write {path}{more}, and will try again: {reason}"))
    } else if !exporter.clashes().is_empty() {
        let clashes = text::some(BTreeSet::from_iter(exporter.clashes().values()));
        Some(format!(
            "these names clash on the disk of {dir}, which takes each pair for one: {}; the store has \
             both, and only the second is a file there; rename one with `memmount mv`",
            text::safe_line(&clashes)
        ))
    } else if let Some((path, reason)) = skipped.first_key_value() {
        let (path, more) = (disk.shown(path), and_more(skipped.len()));
        Some(format!("skipped {path} ({reason}){more}; fix that, or move it away"))
    } else if disk.stat(&personal::top()).is_some() {
        Some(format!(
            "{0} is personal, and nothing in it is saved; unmount, move it out of {dir}, and \
             run `memmount import FOLDER --into {PERSONAL}`",
            disk.shown(PERSONAL)
        ))
    } else {
        let why = importer.scanner.watch.refusal()?;
        Some(format!("cannot watch {dir}, so each command has to look at all of its files: {why}"))
    }
}

/// The changes that the plain files do not have, and why.
pub fn missing_changes(
    baseline: &Baseline,
    disk: &Disk,
    presence: &Presence,
    exporter: &Exporter,
) -> Option<String> {
    let mut behind = baseline.snapshot().1;
    behind.retain(|path, known| !agrees(baseline.sides(path).wanted, *known));
    behind.retain(|path, _| !exporter.clashes().contains_key(path));
    let reason = match exporter.unwritten().first_key_value() {
        _ if behind.is_empty() => return None,
        Some((_, reason)) => reason.clone(),
        None if presence.is_away() => absence(disk),
        None => "something kept changing them".into(),
    };
    let names = text::some(behind.keys().map(|path| disk.shown(path.relative())));
    let count = text::count(behind.len(), "change");
    Some(format!("the plain files lack {count}, to {names}: {reason}"))
}

fn and_more(count: usize) -> String {
    if count > 1 { format!(" and {} more", count - 1) } else { String::new() }
}

fn absence(disk: &Disk) -> String {
    let dir = disk.dir.display();
    format!("the folder {dir} was removed or moved, and is refilled once git or `mkdir` makes it")
}
