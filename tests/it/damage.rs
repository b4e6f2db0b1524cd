//! A store that is damaged, newer or out of room says so, and is never made worse.

use std::fs;

use rusqlite::Connection;

use crate::support::*;

fn stopped_store() -> Workspace {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "the old text");
    ws.create("a.md", "the new text");
    ws.create("b.md", "another text");
    ws.unmount();
    ws
}

fn database(ws: &Workspace) -> Connection {
    Connection::open(ws.root.join(".memmount/store.db")).unwrap()
}

/// Flips one bit in the one `body` of `table` that holds `needle`.
fn flip_a_bit(ws: &Workspace, table: &str, needle: &str) {
    let database = database(ws);
    let select = format!("SELECT body FROM {table} WHERE instr(body, ?1)");
    let intact: Vec<u8> =
        database.query_one(&select, [needle.as_bytes()], |row| row.get(0)).unwrap();
    let mut damaged = intact.clone();
    damaged[intact.len() / 2] ^= 1;
    let update = format!("UPDATE {table} SET body = ?1 WHERE body = ?2");
    assert_eq!(database.execute(&update, [damaged, intact]).unwrap(), 1);
}

#[track_caller]
fn assert_refused_untouched(ws: &Workspace, word: &str) {
    let fingerprint = "sha256sum .memmount/store.db memories/*";
    let before = ws.sh(fingerprint);
    ws.run(&["mount"]).fails(1, word);
    assert!(!ws.is_mounted());
    assert_eq!(ws.sh(fingerprint), before);
}

#[test]
fn a_newer_store_is_refused() {
    let ws = stopped_store();
    database(&ws).pragma_update(None, "user_version", 999).unwrap();
    assert_refused_untouched(&ws, "newer");
}

#[test]
fn a_file_that_is_no_store_is_refused() {
    let ws = stopped_store();
    fs::write(ws.root.join(".memmount/store.db"), "junk".repeat(4096)).unwrap();
    assert_refused_untouched(&ws, "damaged");
}

#[test]
fn a_damaged_record_is_reported_and_not_trimmed() {
    let ws = stopped_store();
    let records = || -> i64 {
        let count = "SELECT count(*) FROM changes";
        database(&ws).query_one(count, [], |row| row.get(0)).unwrap()
    };
    let before = records();
    flip_a_bit(&ws, "changes", "b.md");
    // This starts the daemon too, so the damage shows whether start-up reads that record or not.
    ws.run(&["history", "b.md"]).fails(1, "damaged");
    assert_eq!(records(), before);
    assert_eq!(ws.read("b.md"), "another text");
}

#[test]
fn damaged_content_is_never_served() {
    let ws = stopped_store();
    flip_a_bit(&ws, "blobs", "the new text");
    ws.resume();
    let error = ws.tool(view("/memories/a.md")).error();
    assert_mentions(&error, "damaged");
    assert_mentions(&error, "a.md");
    assert_eq!(errno(fs::read(ws.path("a.md"))), Errno::IO);
    assert_eq!(ws.view("b.md"), "another text");
    ws.unmount();
    assert_eq!(ws.read("a.md"), "the new text");
}

#[test]
fn a_damaged_past_version_spares_the_present() {
    let ws = stopped_store();
    flip_a_bit(&ws, "blobs", "the old text");
    ws.resume();
    let old = ws.history("a.md")[1].change.to_string();
    ws.run(&["show", "a.md", "--at", &old]).fails(1, "damaged");
    assert_eq!(ws.view("a.md"), "the new text");
}

#[test]
fn a_full_disk_fails_only_the_change_that_does_not_fit() {
    let ws = Workspace::new(Backend::Disk);
    let requests = [
        create("/memories/a.md", "kept"),
        create("/memories/a.md", &incompressible(5 * MIB)),
        view("/memories/a.md"),
        create("/memories/b.md", "fits"),
    ];
    let lines = requests.map(|request| format!("{request}\n"));
    fs::write(ws.root.join("requests"), lines.concat()).unwrap();
    let output = ws.sh_in_namespace(
        "mkdir small; mount -t tmpfs -o size=2M none small; cd small
         memmount serve >&2; memmount call < ../requests",
    );

    let replies: Vec<_> = output.stdout.lines().map(Reply::parse).collect();
    let [first, too_big, read, later] = replies.try_into().expect(&output.stderr);
    first.ok();
    too_big.refused("full");
    assert_mentions(&read.ok(), "kept");
    later.ok();
}

#[test]
fn check_names_each_damaged_place() {
    let ws = stopped_store();
    flip_a_bit(&ws, "blobs", "the old text");
    database(&ws).execute("DELETE FROM blobs WHERE instr(body, 'another text')", []).unwrap();
    let output = ws.run(&["check"]);
    output.fails(1, "2 places");
    assert_mentions(&output.stdout, "/memories/a.md in change 1");
    assert_mentions(&output.stdout, "/memories/b.md: the store is damaged");
}
