//! The first start: tables, names, keys, certificates and privileges.

use std::sync::Barrier;
use std::thread;

use super::{hosts, plain_and_sealed, unmounted, wait_for};
use crate::support::*;

plain_and_sealed!(hosts_that_start_at_once_share_one_store);

pub fn password(url: &str) -> &str {
    url.split([':', '@']).nth(2).unwrap()
}

/// Fails with `word`, keeps the password to itself, and leaves no store behind.
#[track_caller]
pub fn assert_refused(backend: Backend, url: &str, word: &str) {
    let ws = unmounted(backend, url);
    let output = ws.start(&["serve"]);
    output.fails(1, word);
    let secret = url.split([':', '@']).nth(2).unwrap_or("no password");
    assert!(!output.stderr.contains(secret), "{}", output.stderr);
    assert_eq!(ws.sh("ls .memmount | grep store || true"), "");
}

fn hosts_that_start_at_once_share_one_store(backend: Backend) {
    let url = fresh_schema();
    let (all, start) = ([(); 4].map(|()| unmounted(backend, &url)), Barrier::new(4));
    let said = thread::scope(|scope| {
        let mount = |ws: &Workspace| {
            start.wait();
            let output = ws.start(&["mount"]);
            assert_eq!(output.code, Some(0), "{output:#?}");
            output.stderr
        };
        all.each_ref()
            .map(|ws| scope.spawn(move || mount(ws)))
            .map(|it| it.join().unwrap())
            .concat()
    });
    assert_eq!(said.matches("Made the store").count(), 1);
    assert_eq!(said.matches("Recovery key").count(), usize::from(backend.is_sealed()));
    all[0].create("a.md", "a");
    all.iter().for_each(|ws| wait_for(ws, "a.md", "a"));
    assert_eq!(sql(&url, "SELECT version FROM memmount_format"), ["2"]);
}

#[test]
fn stores_in_one_database_are_separate_and_keep_the_password_out() {
    let url = fresh_schema();
    let names = ["team", "a/b'; DROP TABLE memmount_blobs; --"];
    let all = names.map(|name| {
        let ws = unmounted(Backend::Postgres, &url);
        ws.start(&["mount", "--store", name]).ok();
        ws.create("a.md", name);
        ws
    });
    all[0].sh("rm memories/a.md; memmount redact a.md --yes; memmount unmount");
    assert_eq!(sql(&url, "SELECT name FROM memmount_stores ORDER BY 1 DESC"), names);
    assert_mentions(&all[1].run(&["check"]).ok(), "whole");
    assert_eq!(all[1].texts("a.md"), [names[1]]);
    all[0].run(&["mount", "--store", "other"]).fails(1, "has the store `team`");
    all[0].resume();
    let leaks = format!("memmount status --json | grep -rl {} - .memmount", password(&url));
    assert_eq!(all[0].try_sh(&leaks).code, Some(1));
}

#[test]
fn each_wrong_address_has_its_own_error() {
    let url = fresh_schema();
    let port = url.split([':', '/']).nth(5).unwrap();
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for (wrong, word) in [
        (String::new(), "MEMMOUNT_POSTGRES_URL is not set"),
        (url.replace("postgres://", "mysql://"), "another scheme"),
        (url.replace('@', "@more@"), "more than one @"),
        (url.replace(&format!(":{port}/"), ":port/"), "invalid value for option `port`"),
        (format!("{url}&password=a&{}=c", password(&url)), "unknown option"),
        (format!("{url}&sslmode=yes"), "sslmode is unknown"),
        (format!("{url}&sslmode=require"), "does not support TLS"),
        (url.replace(&format!(":{port}/"), &format!(":{unused}/")), "cannot be reached"),
        (url.replace(password(&url), "guess-4711"), "check the user and password"),
        (url.replace(&format!(":{}", password(&url)), ""), "password missing"),
        (url.replace("/postgres?", "/nowhere?"), "createdb"),
    ] {
        assert_refused(Backend::Postgres, &wrong, word);
    }
}

#[test]
fn privileges_and_formats_are_checked() {
    let url = fresh_schema();
    let schema = &sql(&url, "SELECT current_schema()")[0];
    sql(
        &url,
        &format!(
            "CREATE ROLE {schema} LOGIN PASSWORD 'guest-4711'; GRANT USAGE ON SCHEMA {schema} TO {schema}"
        ),
    );
    let guest = url.replace("admin", schema).replace(password(&url), "guest-4711");
    assert_refused(Backend::Postgres, &guest, "grant CREATE on the schema");
    let [owner] = hosts(Backend::Postgres, &url);
    assert_refused(Backend::Postgres, &guest, "permission denied for table");
    sql(&url, &format!("GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {schema}"));
    let [reader] = hosts(Backend::Postgres, &guest);
    owner.create("a.md", "a");
    wait_for(&reader, "a.md", "a");
    reader.try_sh("echo b >> memories/a.md").fails(1, "Input/output error");
    assert_mentions(&reader.status()["warnings"].to_string(), "lacks a privilege");
    reader.tool(delete("/memories/a.md")).refused("lacks a privilege");
    sql(
        &url,
        &format!("GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {schema} TO {schema}"),
    );
    reader.sh("echo b >> memories/a.md; memmount unmount");
    wait_for(&owner, "a.md", "ab\n");
    sql(&url, &format!("REVOKE USAGE ON SCHEMA {schema} FROM {schema}"));
    reader.run(&["mount"]).fails(1, "grant USAGE");

    sql(&url, "UPDATE memmount_format SET version = 3");
    assert_refused(Backend::Postgres, &url, "upgrade memmount");
    owner.unmount();
    owner.run(&["mount"]).fails(1, "upgrade memmount");
}

#[test]
fn the_server_sees_only_sealed_records() {
    let url = fresh_schema();
    let [one] = hosts(Backend::SealedPostgres, &url);
    one.tool(by("private-agent", create("/memories/private-name.md", "private-text"))).ok();
    one.create("large.md", &buried("private-text"));
    assert!(!is_on_server(&url, "private-"));
    assert_eq!(traces_in(&one.root, "private-"), "");

    let two = unmounted(Backend::Postgres, &url);
    two.start(&["mount"]).fails(1, "the store is locked");
    two.try_sh("echo other > ../key; memmount mount --key-file ../key").fails(1, "is wrong");
    one.sh("MEMMOUNT_NEW_PASSPHRASE=open memmount key add passphrase");
    two.try_sh("MEMMOUNT_PASSPHRASE=open memmount mount --mirror AGENTS.md").fails(1, "plaintext");
    two.sh("MEMMOUNT_PASSPHRASE=open memmount mount");
    assert_eq!(two.read("private-name.md"), "private-text");
    two.run(&["key", "remove", "1"]).ok();
    wait_until("the other host knows", || !one.run(&["key"]).ok().contains("file"));

    let plain = Workspace::mounted(Backend::Postgres);
    assert_refused(Backend::SealedPostgres, &plain.url, "is not sealed");
}

#[test]
fn a_removed_key_never_comes_back() {
    let url = fresh_schema();
    let [one, two] = hosts(Backend::SealedPostgres, &url);
    let slots = "SELECT body FROM memmount_shared_notes WHERE name = 'keys'";
    let before = sql(&url, slots).remove(0);
    // Stretching the passphrase leaves time for the removal to land in between.
    let add = "MEMMOUNT_NEW_PASSPHRASE=word memmount key add passphrase";
    let outcomes = thread::scope(|scope| {
        let adding = scope.spawn(|| one.try_sh(add));
        [two.try_sh("memmount key; memmount key remove 2"), adding.join().unwrap()]
    });
    let keys = super::host(Backend::SealedPostgres, &url, "new").run(&["key"]).ok();
    let done = [!keys.contains("recovery"), keys.contains("passphrase")];
    assert_eq!(outcomes.map(|it| it.code == Some(0)), done);

    wait_until("it has them", || one.run(&["key"]).ok() == keys);
    one.run(&["check"]).ok();
    let restore = format!("UPDATE memmount_shared_notes SET body = '{before}' WHERE name = 'keys'");
    sql(&url, &format!("{restore}; UPDATE memmount_stores SET scrubs = 0"));
    wait_until("it notices", || one.status()["warnings"].to_string().contains("restored"));
    assert_eq!(one.run(&["key"]).ok(), keys);
}
