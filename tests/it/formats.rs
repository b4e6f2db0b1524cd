//! Stores of every released format open whole. `tests/fixtures/stores/make` made them.

use crate::support::*;

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stores");
const VERSIONS: [u32; 2] = [1, 2];

fn assert_opens_whole(version: u32, backend: Backend) -> Workspace {
    let (ws, name) = (Workspace::new(backend), backend.name());
    ws.sh(&format!(
        "mkdir -m 700 .memmount memories; cp '{STORES}/{version}/{name}.db' .memmount/store.db
         sed 's/^kept/edited/' '{STORES}/{version}/{name}-mirror.md' > AGENTS.md"
    ));
    ws.run(&[&["serve", "--backend", name], &backend.flags()[2..]].concat()).ok();
    assert_mentions(&ws.run(&["check"]).ok(), "2 changes pruned, 1 content redacted");
    assert_eq!(ws.texts("notes/é.md"), ["three\n", "two\n", "two\n", "two\n", "one\n"]);
    assert_eq!(
        ws.actions("notes/é.md")[..3],
        ["edit via mirror", "pin via cli", "rename via mount"]
    );
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/notes/é.md");
    assert_eq!(ws.waiting(), [""; 0]);
    assert_eq!(ws.run(&["show", "link"]).ok(), "notes");
    assert_eq!(ws.log(&["--actor", "claude"])[0]["path"], "/memories/d/é.md");
    ws.unmount();
    ws.run(&[&["mount", "--mirror", "AGENTS.md"], backend.mirror_flags()].concat()).ok();
    assert_eq!(ws.read("old.md"), "edited\n");
    ws
}

#[test]
fn plain() {
    VERSIONS.into_iter().for_each(|version| drop(assert_opens_whole(version, Backend::Disk)));
}

#[test]
fn encrypted() {
    for version in VERSIONS {
        let ws = assert_opens_whole(version, Backend::Encrypted);
        ws.sh("memmount stop; rm ../key; MEMMOUNT_PASSPHRASE=fixture memmount check");
    }
}

#[test]
fn a_large_file_keeps_each_version_and_shares_their_parts() {
    for version in VERSIONS {
        let ws = Workspace::new(Backend::Disk);
        ws.sh(&format!(
            "mkdir -m 700 .memmount memories; cp '{STORES}/{version}/appends.db' .memmount/store.db"
        ));
        let said = ws.start(&["mount"]).stderr;
        assert_eq!(said.contains("Upgrading the store"), version == 1, "{said}");
        let mut text = ws.sh("seq -f 'line %04g of a log that grows by appends' 1000");
        let mut texts = vec![text.clone()];
        for number in 1..=3 {
            text += &format!("appended {number}\n");
            texts.insert(0, text.clone());
        }
        assert_eq!(ws.texts("log.md"), texts);
        ws.run(&["check"]).ok();
        ws.unmount();
        assert!(std::fs::metadata(ws.root.join(".memmount/store.db")).unwrap().len() < 80_000);
    }
}

#[test]
fn a_real_personal_folder_and_stuck_scratch_become_ordinary_memories() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(&format!(
        "mkdir -m 700 .memmount memories; cp '{STORES}/2/names.db' .memmount/store.db
        git init -q --bare ../remote.git"
    ));
    assert_mentions(&ws.start(&["mount"]).stderr, "@user was renamed to /memories/former-user-1");
    assert_mentions(&ws.sh("memmount status"), "was renamed");
    assert_eq!(
        ws.actions("former-user-1/me.md"),
        ["rename via cli", "pin via cli", "create via mount"]
    );
    assert_eq!(
        ws.waiting(),
        ["deleted former-user-1/gone.md", "new former-user-1/new.md", "new rule.md"]
    );
    for name in ["backup.md", "issues/4913/notes.md"] {
        assert_eq!(ws.texts(name), ["mine\n"]);
    }
    ws.sh("memmount remote add ../remote.git");
    let pushed = ws.sh("git -C ../remote.git ls-tree -r --name-only memmount");
    assert!(pushed.contains("backup.md") && !pushed.contains("former-user"), "{pushed}");

    // It was pinned with no accepted text.
    assert_mentions(&ws.sh("memmount brief"), "(pinned by the user)\n| Use tabs.");
    ws.create("rule.md", "Use spaces.\n");
    assert_mentions(&ws.sh("memmount brief"), "review)\n| Use tabs.");
    ws.unmount();
    assert!(!ws.start(&["mount"]).stderr.contains("renamed"));
    ws.run(&["restore", "/memories", "--at", "5"]).ok();
    assert!(!ws.has("@user"));
}

/// Returns the URL of a schema that holds the stores `plain` and `sealed`.
fn on_server(version: u32) -> String {
    let url = fresh_schema();
    sql(&url, &std::fs::read_to_string(format!("{STORES}/{version}/postgres.sql")).unwrap());
    url
}

#[test]
fn postgres() {
    for version in VERSIONS {
        let url = on_server(version);
        for (backend, store) in [(Backend::Postgres, "plain"), (Backend::SealedPostgres, "sealed")]
        {
            let mut ws = Workspace::new(Backend::Memory);
            (ws.backend, ws.url) = (backend, url.clone());
            ws.start(&["mount", "--store", store]).ok();
            assert_mentions(&ws.run(&["check"]).ok(), "2 changes pruned, 1 content redacted");
            assert_eq!(ws.texts("notes/é.md"), ["three\n", "two\n", "two\n", "two\n", "one\n"]);
            assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/notes/é.md");
            ws.create("new.md", "text");
        }
    }
}

#[test]
fn a_running_daemon_of_format_1_is_told_to_upgrade() {
    let mut ws = Workspace::new(Backend::Memory);
    (ws.backend, ws.url) = (Backend::Postgres, on_server(1));
    let as_it_pulls = "SELECT name FROM memmount_notes WHERE change < -1";
    let mut old = ::postgres::Client::connect(&ws.url, ::postgres::NoTls).unwrap();
    let prepared = old.prepare(as_it_pulls).unwrap();
    old.query(&prepared, &[]).unwrap();
    ws.start(&["mount", "--store", "plain"]).ok();
    let refusal = old.query(&prepared, &[]).unwrap_err();
    assert_mentions(refusal.as_db_error().unwrap().message(), "upgrade memmount");
}
