//! One store on several hosts. The rest of the suite runs on PostgreSQL too, with one.

mod addresses;
mod checkouts;
mod faults;
mod idle;
mod migrate;
mod pooler;
mod relay;
mod setup;

use std::fs::File;
use std::io::Write;
use std::thread;

use crate::support::*;

/// Runs each `fn(Backend)` on a plain and on a sealed store.
macro_rules! plain_and_sealed {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            #[test]
            fn plain() {
                super::$scenario(crate::support::Backend::Postgres);
            }

            #[test]
            fn sealed() {
                super::$scenario(crate::support::Backend::SealedPostgres);
            }
        }
    )+};
}
use plain_and_sealed;

plain_and_sealed!(
    three_hosts_insert_into_one_file,
    a_host_shows_what_another_does,
    redaction_reaches_every_cache,
    review_and_a_redacted_text_reach_hosts_that_are_there_or_away,
    a_host_that_was_away_catches_up_past_a_pruning,
);

/// A workspace on the database at `url`, in which nothing has run yet.
fn unmounted(backend: Backend, url: &str) -> Workspace {
    let mut ws = Workspace::new(Backend::Memory);
    (ws.backend, ws.url) = (backend, url.to_owned());
    ws
}

fn host(backend: Backend, url: &str, name: &str) -> Workspace {
    let ws = unmounted(backend, url);
    ws.sh(&format!("mkdir -m 700 .memmount; echo 'host = \"{name}\"' > .memmount/config.toml"));
    ws.start(&["mount"]).ok();
    ws
}

fn hosts<const N: usize>(backend: Backend, url: &str) -> [Workspace; N] {
    std::array::from_fn(|index| host(backend, url, &format!("host{index}")))
}

#[track_caller]
fn wait_for(ws: &Workspace, name: &str, text: &str) {
    let shows = || std::fs::read_to_string(ws.path(name)).is_ok_and(|found| found == text);
    wait_until(&format!("{name} is {text:?}"), shows);
}

fn sorted_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

fn three_hosts_insert_into_one_file(backend: Backend) {
    let all = hosts::<3>(backend, &fresh_schema());
    all[0].create("a.md", "");
    let lines = |who: String| (0..60).map(move |number| format!("{who}-{number}"));
    thread::scope(|scope| {
        for (index, ws) in all.iter().enumerate() {
            scope.spawn(move || {
                let mut client = ws.client();
                for line in lines(index.to_string()) {
                    client.call(insert("/memories/a.md", 0, &line)).ok();
                }
            });
        }
        all[0].sh("for n in {0..59}; do echo shell-$n >> memories/a.md; done");
    });
    // A command runs on the newest state, so this host now has it all.
    all[0].tool(insert("/memories/a.md", 0, "end")).ok();
    let text = all[0].read("a.md");
    let expected = ["0", "1", "2", "shell"].into_iter().flat_map(|who| lines(who.into()));
    let expected: Vec<_> = expected.chain(["end".into()]).collect();
    assert_eq!(sorted_lines(&text), sorted_lines(&expected.join("\n")));
    for ws in &all {
        wait_for(ws, "a.md", &text);
        assert_eq!(ws.history("a.md"), all[0].history("a.md"));
        assert_mentions(&ws.run(&["check"]).ok(), "whole");
    }
}

fn a_host_shows_what_another_does(backend: Backend) {
    let [one, two] = hosts(backend, &fresh_schema());
    one.tool(by("claude", create("/memories/d/a.md", "tabs one\n"))).ok();
    wait_for(&two, "d/a.md", "tabs one\n");
    assert_mentions(&two.run(&["history", "d/a.md"]).ok(), "claude@host0");
    assert_eq!(two.log(&[])[0]["host"], "host0");
    // In place and at the same size, under bytes that the other kernel has cached.
    one.sh("printf 'tabs two\\n' 1<> memories/d/a.md");
    wait_for(&two, "d/a.md", "tabs two\n");
    two.sh("printf 'tabs six\\n' 1<> memories/d/a.md");
    wait_for(&one, "d/a.md", "tabs six\n");
    one.sh("memmount pin d/a.md; mv memories/d memories/e");
    wait_until("the folder has moved", || two.list("") == ["e"]);
    assert_eq!(two.tool(json!({"command": "pins"})).ok(), "/memories/e/a.md");
    assert_mentions(&two.run(&["search", "six"]).ok(), "e/a.md");
    one.create("e/a.md", "spaces\n");
    two.run(&["undo"]).ok();
    wait_for(&one, "e/a.md", "tabs six\n");
}

#[test]
fn a_command_sees_what_another_host_has_just_acknowledged() {
    let all = hosts::<2>(Backend::Postgres, &fresh_schema());
    let mut clients = [all[0].client(), all[1].client()];
    clients[1].call(create("/memories/a.md", "<0>")).ok();
    for number in 0..200 {
        let (old, new) = (format!("<{number}>"), format!("<{}>", number + 1));
        clients[number % 2].call(str_replace("/memories/a.md", &old, &new)).ok();
    }
    assert_eq!(all[1].read("a.md"), "<200>");
}

#[test]
fn a_draft_merges_with_another_hosts_edit() {
    let [one, two] = hosts(Backend::Postgres, &fresh_schema());
    one.write("a.md", "a\nb\nc\nd\ne\n");
    wait_for(&two, "a.md", "a\nb\nc\nd\ne\n");
    let mut draft = File::options().write(true).open(two.path("a.md")).unwrap();
    draft.write_all(b"A").unwrap();
    one.write("a.md", "a\nb\nc\nd\nE\n");
    drop(draft);
    for ws in [&one, &two] {
        wait_for(ws, "a.md", "A\nb\nc\nd\nE\n");
    }
}

#[test]
fn the_mirrors_of_two_hosts_follow_each_other() {
    let url = fresh_schema();
    let all = [(); 2].map(|()| unmounted(Backend::Postgres, &url));
    all.iter().for_each(|ws| _ = ws.start(&["mount", "--mirror", "AGENTS.md"]).ok());
    let shows = |ws: &Workspace, word: &str| ws.sh("cat AGENTS.md").contains(word);
    all[0].create("a.md", "likes tabs\n");
    wait_until("both mirrors show it", || all.iter().all(|ws| shows(ws, "likes tabs")));
    all[1].sh("sed -i s/tabs/spaces/ AGENTS.md");
    wait_until("the other mirror has the edit", || shows(&all[0], "likes spaces"));
    assert_eq!(all[0].actions("a.md"), ["edit via mirror", "create via tool"]);
}

#[test]
fn an_old_checkout_of_the_mirror_never_replaces_the_teams_text() {
    let url = fresh_schema();
    let [one, clone] = [(); 2].map(|()| unmounted(Backend::Postgres, &url));
    one.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    one.create("a.md", "a\nb\nc\n");
    let edited = one.sh("memmount sync; sed s/^c$/C/ AGENTS.md");
    one.tool(insert("/memories/a.md", 0, "agent")).ok();
    std::fs::write(clone.root.join("AGENTS.md"), edited).unwrap();
    assert_mentions(
        &clone.start(&["mount", "--mirror", "AGENTS.md"]).stderr,
        "never had this text",
    );
    assert_eq!(clone.read("a.md"), "agent\na\nb\nc\n");
    clone.sh("echo '# Own text' > AGENTS.md; memmount sync; grep -x agent AGENTS.md");
}

fn redaction_reaches_every_cache(backend: Backend) {
    let url = fresh_schema();
    let [one, two, away] = hosts(backend, &url);
    let text = buried("hunter2");
    one.create("a.md", &text);
    [&two, &away].into_iter().for_each(|ws| wait_for(ws, "a.md", &text));
    let held = |ws: &Workspace| !traces_in(ws.root.join(".memmount"), "hunter2").is_empty();
    assert_eq!([held(&two), is_on_server(&url, "hunter2")], [!backend.is_sealed(); 2]);
    away.unmount();
    one.create("a.md", "clean");
    one.run(&["redact", "a.md", "--yes"]).ok();
    assert!(!is_on_server(&url, "hunter2"));
    away.resume();
    for ws in [&one, &two, &away] {
        assert_mentions(&ws.run(&["check"]).ok(), "1 content redacted");
        ws.run(&["show", "a.md", "--at", "1"]).fails(1, "redact");
        assert!(!held(ws));
    }
}

fn a_host_that_was_away_catches_up_past_a_pruning(backend: Backend) {
    let url = fresh_schema();
    let one = unmounted(backend, &url);
    one.mount_in_the_past("10d");
    let relay = relay::Relay::new(&url);
    let (stopped, cut_off) = (host(backend, &url, "stopped"), host(backend, &relay.url, "cut"));
    one.sh("cd memories; mkdir d; echo old | tee edited.md gone.md d/moved.md");
    [&stopped, &cut_off].into_iter().for_each(|ws| wait_for(ws, "d/moved.md", "old\n"));
    wait_for(&cut_off, "edited.md", "old\n");
    stopped.unmount();
    relay.set_open(false);
    one.sh("cd memories; echo new 1<> edited.md; rm gone.md; mv d e");
    (0..10).for_each(|number| one.create("big.md", &number.to_string().repeat(100_000)));
    one.unmount();
    one.configure("history_budget = 200_000");
    one.resume();
    wait_until("it has pruned", || sql(&url, "SELECT sweeps FROM memmount_stores") != ["0"]);
    assert!(sql(&url, "SELECT change FROM memmount_changes WHERE change < 9").is_empty());
    one.create("last.md", "last");

    stopped.resume();
    relay.set_open(true);
    for ws in [&stopped, &cut_off, &host(backend, &url, "new")] {
        wait_for(ws, "last.md", "last");
        wait_for(ws, "edited.md", "new\n");
        assert_eq!(ws.list(""), ["big.md", "e", "edited.md", "last.md"]);
        assert_eq!(
            (ws.read("e/moved.md"), ws.texts("big.md")),
            ("old\n".into(), one.texts("big.md"))
        );
        assert_mentions(&ws.run(&["check"]).ok(), "whole");
    }
    cut_off.write("e/moved.md", "back");
    wait_for(&one, "e/moved.md", "back");
}

fn review_and_a_redacted_text_reach_hosts_that_are_there_or_away(backend: Backend) {
    let [one, two, away] = hosts(backend, &fresh_schema());
    one.create("a.md", "key hunter2-4f9a1c\n");
    one.create("b.md", "fine\n");
    wait_until("all have it", || [&two, &away].iter().all(|ws| ws.waiting().len() == 2));
    away.unmount();
    two.run(&["review", "accept", "b.md"]).ok();
    one.create("a.md", "key hunter2-4f9a1c\nmore\n");
    one.sh("echo hunter2-4f9a1c | memmount redact --text - --yes");
    away.resume();
    for ws in [&one, &two, &away] {
        wait_until("it is gone", || {
            ws.traces("hunter2-4f9a1c").is_empty() && ws.read("a.md").contains("redacted")
        });
        wait_until("the history is new", || ws.history("a.md").len() == 2);
        assert_eq!(ws.texts("a.md"), ["key [redacted]\nmore\n", "key [redacted]\n"]);
        assert_eq!(ws.waiting(), ["new a.md"]);
        assert_mentions(&ws.run(&["check"]).ok(), "whole");
    }
}
