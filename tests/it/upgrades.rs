//! A new version meets what an older one left: its daemon, and the command that `connect` wrote.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use regex::bytes::Regex;

use crate::support::*;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Puts this binary at `place`, with zeros for the digits of its version, which it returns.
fn install_older(ws: &Workspace, place: &str) -> String {
    let older = VERSION.replace(|it: char| it.is_ascii_digit(), "0");
    let (bytes, place) = (fs::read(env!("CARGO_BIN_EXE_memmount")).unwrap(), ws.root.join(place));
    let version = Regex::new(&regex::escape(VERSION)).unwrap();
    fs::create_dir_all(place.parent().unwrap()).unwrap();
    fs::write(ws.root.join("../bytes"), version.replace_all(&bytes, older.as_bytes())).unwrap();
    // A file that this process wrote may be open in another test's child, and could not be run.
    ws.execute("cp", &["../bytes", place.to_str().unwrap()]).ok();
    fs::set_permissions(place, fs::Permissions::from_mode(0o755)).unwrap();
    older
}

#[test]
fn an_older_daemon_is_replaced_once_its_mount_is_free() {
    let ws = Workspace::new(Backend::Disk);
    let older = install_older(&ws, "../old/memmount");
    ws.sh("../old/memmount mount; echo kept > memories/a.md");
    let first = ws.daemon();
    assert_mentions(&ws.run(&["status"]).ok(), "older version");

    ws.sh("exec 3>> memories/a.md; memmount ls; echo too >&3");
    assert_eq!(ws.status()["version"], older);
    ws.run(&["ls"]).ok();
    assert_eq!(ws.status()["version"], VERSION);
    assert!(first.has_ended() && ws.is_mounted());
    assert_eq!(ws.read("a.md"), "kept\ntoo\n");

    let second = ws.daemon();
    ws.sh("../old/memmount ls");
    assert!(!second.has_ended());
}

#[test]
fn a_daemon_that_holds_the_only_copy_stays() {
    let ws = Workspace::new(Backend::Memory);
    let older = install_older(&ws, "../old/memmount");
    ws.sh("../old/memmount mount --backend memory; echo kept > memories/a.md");
    assert_eq!(ws.sh("memmount show a.md"), "kept\n");
    assert_eq!(ws.status()["version"], older);
    assert_mentions(&ws.run(&["status"]).ok(), "only in RAM");
}

#[test]
fn a_daemon_stays_until_a_new_one_can_open_its_store() {
    for (backend, without) in [
        (Backend::Encrypted, "mv ../key ../away; memmount ls; mv ../away ../key"),
        (Backend::Postgres, "MEMMOUNT_POSTGRES_URL=postgres:///other?host=/nowhere memmount ls"),
    ] {
        let ws = Workspace::new(backend);
        let older = install_older(&ws, "../old/memmount");
        ws.sh(&format!("../old/memmount mount {}; {without}", backend.flags().join(" ")));
        assert_eq!(ws.status()["version"], older);
        ws.run(&["ls"]).ok();
        assert_eq!(ws.status()["version"], VERSION);
    }
}

#[test]
fn a_command_from_a_cache_outlives_it_and_follows_upgrades() {
    let ws = Workspace::new(Backend::Disk);
    let older = install_older(&ws, "../_npx/old/memmount");
    let version = r#""$(jq -r .mcpServers.memmount.command .mcp.json)" --version"#;
    ws.sh("PATH=$(realpath ../_npx/old):$PATH memmount connect claude; rm -r ../_npx/old");
    assert_eq!(ws.sh(version), format!("memmount {older}\n"));
    ws.sh("cp $(command -v memmount) ../_npx; ../_npx/memmount serve; memmount unmount");
    assert_eq!(ws.sh(version), format!("memmount {VERSION}\n"));
}
