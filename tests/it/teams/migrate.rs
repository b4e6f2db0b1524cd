//! Moving a store to PostgreSQL, and back.

use super::{host, unmounted, wait_for};
use crate::support::*;

fn state(ws: &Workspace) -> String {
    ws.sh("cd memories; find . -mindepth 1 -printf '%p %y %m\\n' | sort; cat d/a.md
           memmount history /memories --json; memmount show d/a.md --at 1
           memmount call '{\"command\": \"pins\"}'; memmount check")
}

fn there_and_back(local: Backend, shared: Backend) {
    let ws = unmounted(local, &fresh_schema());
    ws.start(&["mount"]).ok();
    ["one", "two"].into_iter().for_each(|text| ws.create("d/a.md", text));
    ws.sh("memmount pin d/a.md; head -c 5M /dev/urandom > memories/big; echo secret > memories/s
           rm memories/s; memmount redact s --yes");
    let before = state(&ws);
    ws.run(&["migrate", "--to", "postgres"]).ok();
    assert_eq!((ws.status()["backend"].as_str(), state(&ws)), (Some("postgres"), before.clone()));
    let other = host(shared, &ws.url, "other");
    assert_eq!(state(&other), before);
    ws.run(&["migrate", "--to", "postgres"]).fails(1, "has a store `default` already");

    other.create("d/a.md", "three");
    wait_for(&ws, "d/a.md", "three");
    assert_mentions(&ws.run(&["migrate", "--to", local.name()]).stderr, "stays on the server");
    assert_eq!((ws.status()["backend"].as_str(), state(&ws)), (Some(local.name()), state(&other)));
    ws.create("d/a.md", "mine");
    other.create("b.md", "theirs");
    assert_eq!((other.read("d/a.md").as_str(), ws.has("b.md")), ("three", false));
}

#[test]
fn a_plain_store_goes_there_and_back() {
    there_and_back(Backend::Disk, Backend::Postgres);
}

#[test]
fn an_encrypted_store_stays_sealed() {
    there_and_back(Backend::Encrypted, Backend::SealedPostgres);
}
