//! The source's layers, as docs/architecture.md draws them.

use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

/// From the bottom. A module may import only those of a lower line, so there is no cycle either.
const LAYERS: &[&[&str]] = &[
    &["os", "text"],
    &["git"],
    &["journal"],
    &["store"],
    &["keys", "workspace"],
    &["agents"],
    &["process"],
    &["protocol"],
    &["recall"],
    &[
        "doors::control",
        "doors::folder",
        "doors::mirror",
        "doors::mount",
        "doors::remote",
        "doors::tool",
    ],
    &["daemon"],
    &["export", "mcp"],
    &["ui"],
    &["cli"],
];

/// The module that `path` is in, and its layer.
fn place(path: &str) -> Option<(&'static str, usize)> {
    let modules =
        (0..).zip(LAYERS).flat_map(|(layer, line)| line.iter().map(move |it| (*it, layer)));
    modules.into_iter().find(|(module, _)| format!("{path}::").starts_with(&format!("{module}::")))
}

/// The paths in a tree such as `a::{b, c::{d, e}}`, at whose start `text` is.
fn paths_in(text: &str) -> Vec<String> {
    let (mut open, mut path, mut paths) = (Vec::new(), String::new(), Vec::new());
    let is_unfinished = |path: &str| path.is_empty() || path.ends_with(':');
    for c in text.chars() {
        match c {
            '{' if is_unfinished(&path) => open.push(path.clone()),
            ',' | '}' if !open.is_empty() => {
                paths.extend((!is_unfinished(&path)).then(|| path.clone()));
                path = if c == '}' { open.pop() } else { open.last().cloned() }.unwrap();
            }
            _ if c.is_alphanumeric() || c == '_' || c == ':' => path.push(c),
            _ if !open.is_empty() => {}
            _ => break,
        }
    }
    paths.extend((!is_unfinished(&path)).then_some(path));
    paths
}

/// The imports of the module `own` that its layer forbids.
fn faults(own: &str, source: &str) -> Vec<String> {
    let (module, layer) = place(own).unwrap_or_else(|| panic!("{own} is in no layer"));
    let starts = Regex::new(r"\b(crate::|(super::)+)").unwrap();
    let mut faults = Vec::new();
    for start in starts.find_iter(source) {
        let mut base = Vec::from_iter(own.split("::"));
        let up = start.as_str().matches("super").count();
        base.truncate(if up == 0 { 0 } else { base.len().saturating_sub(up) });
        for path in paths_in(&source[start.end()..]) {
            let path = [&base[..], &[&path]].concat().join("::");
            if place(&path).is_none_or(|(other, at)| other != module && at >= layer) {
                faults.push(format!("{own} imports {path}"));
            }
        }
    }
    faults
}

#[test]
fn nothing_imports_upward_and_no_door_imports_a_door() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for file in WalkDir::new(&src).min_depth(2).into_iter().map(Result::unwrap) {
        let name = file.path().strip_prefix(&src).unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(".rs").filter(|it| *it != "doors/mod") else { continue };
        let source = fs::read_to_string(file.path()).unwrap();
        // In a file's own tests, `super` is that file.
        let source = source.replace("    use super::", "    use self::");
        found.extend(faults(&name.trim_end_matches("/mod").replace('/', "::"), &source));
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn only_os_and_the_mount_know_the_platform() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let signs =
        r#"/proc/|/dev/shm|inotify::|statx|openat2|pidfd|target_os|os::linux|feature = "portable""#;
    let signs = Regex::new(signs).unwrap();
    let mut knowing = Vec::new();
    for file in WalkDir::new(&src).sort_by_file_name().into_iter().map(Result::unwrap) {
        let name = file.path().strip_prefix(&src).unwrap().to_str().unwrap();
        let is_inside = name.starts_with("os/") || name.starts_with("doors/mount/");
        if !is_inside && fs::read_to_string(file.path()).is_ok_and(|it| signs.is_match(&it)) {
            knowing.push(name.to_owned());
        }
    }
    // These two only choose which mount is compiled, and what may then be unused.
    assert_eq!(knowing, ["doors/mod.rs", "main.rs"]);
}

#[test]
fn the_check_sees_each_way_to_import() {
    let source = "use crate::{text, daemon::{self, Flags}};\nuse super::super::mount::Mount;\n\
                  use super::edit;\nfn f() { crate::doors::remote::go(crate::store::X) }";
    let found =
        faults("doors::tool::view", source).join("\n").replace("doors::tool::view imports ", "");
    assert_eq!(found, "daemon::self\ndaemon::Flags\ndoors::mount::Mount\ndoors::remote::go");
}
