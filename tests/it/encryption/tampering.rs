//! Records that someone has altered are named, and never served.

use super::*;

/// Runs `sql` on a stopped store with two files, beside another store as `other`.
fn tampered(sql: &str) -> Workspace {
    let [ws, other] = [(); 2].map(|()| {
        let ws = Workspace::mounted(Backend::Encrypted);
        ws.create("a.md", "text of a");
        ws.create("b.md", "text of b");
        ws.unmount();
        ws
    });
    let database = rusqlite::Connection::open(ws.root.join(".memmount/store.db")).unwrap();
    database
        .execute("ATTACH ?1 AS other", [other.root.join(".memmount/store.db").to_str()])
        .unwrap();
    database.execute_batch(sql).unwrap();
    ws
}

/// Each way to spoil the first row of a table.
fn spoilings(table: &str) -> [String; 4] {
    let flipped = "unhex(substr(hex(body), 1, 1) || iif(substr(hex(body), 2, 1) = '0', '1', '0') || substr(hex(body), 3))";
    [
        format!("UPDATE {table} SET body = {flipped} WHERE rowid = 1"),
        format!(
            "CREATE TEMP TABLE old AS SELECT rowid AS row, body FROM {table};
             UPDATE {table} SET body = (SELECT body FROM old WHERE row = 3 - {table}.rowid)"
        ),
        format!("DELETE FROM {table} WHERE rowid = 1"),
        format!(
            "UPDATE {table} SET body = (SELECT body FROM other.{table} WHERE rowid = 1) WHERE rowid = 1"
        ),
    ]
}

#[test]
fn a_spoiled_content_is_never_served() {
    for sql in spoilings("blobs") {
        let ws = tampered(&sql);
        ws.resume();
        ws.tool(view("/memories/a.md")).refused("damaged");
        assert_eq!(errno(std::fs::read(ws.path("a.md"))), Errno::IO);
        let output = ws.run(&["check"]);
        output.fails(1, "damaged");
        assert_mentions(&output.stdout, "/memories/a.md");
    }
}

#[test]
fn a_spoiled_change_is_named() {
    for sql in spoilings("changes") {
        tampered(&sql).run(&["check"]).fails(1, "damaged: change 1");
    }
}

#[test]
fn a_cut_end_is_noticed() {
    tampered("DELETE FROM changes WHERE change = 2")
        .run(&["mount"])
        .fails(1, "change 2 is missing");
    let emptied = tampered("DELETE FROM changes; DELETE FROM notes WHERE name != 'keys'");
    emptied.run(&["mount"]).fails(1, "head note is missing");
}

#[test]
fn check_authenticates_records_that_nothing_reads() {
    let ws = tampered("INSERT INTO notes SELECT 'planted', body FROM notes WHERE name = 'head'");
    assert_mentions(&ws.run(&["check"]).stdout, "the planted note is not what was written");
}
