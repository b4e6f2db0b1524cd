use std::fs;

use super::listing::{Listing, Place};
use super::*;

#[test]
fn a_watcher_that_has_caught_up_names_each_file_that_has_changed() {
    let (temp, watcher) = (tempfile::tempdir().unwrap(), Watcher::new());
    let path = |name| temp.path().join(name);
    ["edited", "removed", "renamed"].iter().for_each(|name| fs::write(path(name), "a").unwrap());
    watcher.add(&temp, CHANGES).unwrap();
    fs::write(path(&"edited"), "b").unwrap();
    fs::remove_file(path(&"removed")).unwrap();
    fs::rename(path(&"renamed"), path(&"new")).unwrap();
    watcher.survey_now();
    let names =
        std::collections::BTreeSet::from_iter(watcher.take_events().into_iter().map(|it| it.name));
    assert_eq!(Vec::from_iter(names), ["edited", "new", "removed", "renamed"]);
}

#[test]
fn a_survey_falls_silent_and_tells_of_a_folder_that_has_gone() {
    let temp = tempfile::tempdir().unwrap();
    let folder = temp.path().join("folder");
    fs::create_dir(&folder).unwrap();
    let mut listing = Listing::new(Place::Path(folder.clone()), CHANGES);
    let mut changes = || {
        let mut events = Vec::new();
        listing.compare(WatchId(1), &mut events);
        Vec::from_iter(events.iter().map(|it| it.change))
    };
    fs::write(folder.join("a"), "a").unwrap();
    assert_eq!(changes(), [Change::Arrived]);
    // The same tick of the disk's clock may have seen another write.
    assert_eq!(changes(), [Change::Saved]);
    let start = std::time::Instant::now();
    while !changes().is_empty() {
        assert!(start.elapsed().as_secs() < 60);
    }
    fs::remove_dir_all(&folder).unwrap();
    assert_eq!(changes(), [Change::Removed, Change::Ended]);
}
