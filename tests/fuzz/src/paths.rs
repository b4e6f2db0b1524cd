//! A path that is accepted stays inside the store, and reads back as itself.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path};

use crate::store::MemPath;

pub fn check_path(input: &[u8]) {
    if let Ok(path) = MemPath::root().join_os(OsStr::from_bytes(input)) {
        check_valid(&path);
    }
    let Ok(text) = str::from_utf8(input) else { return };
    if let Ok(path) = MemPath::from_agent(text) {
        check_valid(&path);
        assert_eq!(MemPath::from_agent(&path.to_string()).as_ref(), Ok(&path));
        let plain = path.relative().to_ascii_lowercase();
        assert!(plain.split('/').all(|name| name != ".git"));
        let decoded = plain.replace("%2e", ".").replace("%2f", "/").replace("%5c", "\\");
        assert!(decoded.split(['/', '\\']).all(|name| name != ".."));
    }
}

fn check_valid(path: &MemPath) {
    let relative = path.relative();
    assert!(Path::new(relative).components().all(|it| matches!(it, Component::Normal(_))));
    assert!(!relative.contains(char::is_control) && relative.len() < 4096);
    assert!(relative.split('/').all(|name| name.len() <= 255));
    assert_eq!(MemPath::from_relative(relative).as_ref(), Ok(path));

    let Some(parent) = path.parent() else { return };
    assert_eq!(&parent.child(path.name()), path);
    assert!(parent < *path && !parent.is_within(path));
    assert!(path.ancestors().all(|folder| path.is_within(&folder)));
    let elsewhere = MemPath::root().child("elsewhere");
    if let Ok(moved) = path.moved(&parent, &elsewhere) {
        assert_eq!(moved.moved(&elsewhere, &parent).as_ref(), Ok(path));
    }
}
