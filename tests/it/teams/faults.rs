//! A server that dies, freezes, is cut off, or goes back in time.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use super::relay::{Cut, Relay};
use super::{host, hosts, sorted_lines, wait_for};
use crate::support::*;

fn warnings(ws: &Workspace) -> String {
    ws.status()["warnings"].as_array().into_iter().flatten().map(Value::to_string).collect()
}

#[test]
fn a_server_killed_among_writes_loses_none_and_repeats_none() {
    let server = Server::new();
    let all = hosts::<2>(Backend::Postgres, &server.url);
    all[0].create("a.md", "");
    let (over, progress) = (AtomicBool::new(false), AtomicUsize::new(0));
    let write = |who: usize| {
        let (mut client, mut acknowledged, mut unsure) = (all[who].client(), vec![], vec![]);
        for line in (0..).map(|n| format!("{who}-{n}")).take_while(|_| !over.load(SeqCst)) {
            let reply = client.call(insert("/memories/a.md", 0, &line));
            if !reply.is_error {
                acknowledged.push(line);
                progress.fetch_add(1, SeqCst);
            } else if reply.content.contains("may or may not") {
                unsure.push(line);
            } else {
                reply.refused("cannot be reached");
                wait_until("it is back", || over.load(SeqCst) || warnings(&all[who]).is_empty());
            }
        }
        (acknowledged, unsure)
    };
    let outcomes = thread::scope(|scope| {
        let writers = [0, 1].map(|who| scope.spawn(move || write(who)));
        let crashes = scope.spawn(|| {
            for round in 0..4 {
                let goal = progress.load(SeqCst) + 30;
                wait_until("they are writing", || progress.load(SeqCst) > goal);
                if round < 3 {
                    server.kill();
                    server.start(&[]);
                }
            }
        });
        let crashed = crashes.join();
        over.store(true, SeqCst);
        crashed.unwrap();
        writers.map(|writer| writer.join().unwrap())
    });
    let text = host(Backend::Postgres, &server.url, "new").read("a.md");
    let mut kept = sorted_lines(&text);
    assert!(kept.windows(2).all(|pair| pair[0] != pair[1]), "a line is there twice");
    kept.retain(|line| !outcomes.iter().any(|(_, unsure)| unsure.contains(line)));
    assert_eq!(kept, sorted_lines(&outcomes.map(|(sure, _)| sure).concat().join("\n")));
    all.iter().for_each(|ws| wait_for(ws, "a.md", &text));
}

#[test]
fn a_change_whose_connection_is_cut_applies_once() {
    let relay = Relay::new(&fresh_schema());
    let ws = host(Backend::Postgres, &relay.url, "one");
    ws.create("a.md", "");
    for (line, cut) in [("first", Cut::Reply), ("second", Cut::Request)] {
        relay.cut(line, cut);
        ws.tool(insert("/memories/a.md", 0, line)).ok();
        assert!(relay.has_cut());
    }
    assert_eq!(ws.texts("a.md"), ["second\nfirst\n", "first\n", ""]);

    let in_doubt = |line: &str, write: &dyn Fn(), text: &str| {
        relay.cut(line, Cut::ReplyForGood);
        write();
        relay.set_open(true);
        wait_for(&ws, "a.md", text);
        wait_until("it is back", || warnings(&ws).is_empty());
    };
    let by_tool = || ws.tool(insert("/memories/a.md", 0, "third")).refused("may or may not");
    in_doubt("third", &by_tool, "third\nsecond\nfirst\n");
    let by_shell = || ws.try_sh("echo fourth | tee -a memories/a.md").fails(1, "Input/output");
    in_doubt("fourth", &by_shell, "third\nsecond\nfirst\nfourth\n");
    assert_eq!(ws.history("a.md").len(), 5);
}

#[test]
fn a_cut_at_the_end_of_a_turn_applies_once_and_lost_notifications_only_delay() {
    let url = fresh_schema();
    let relay = Relay::new(&url);
    let (one, two) =
        (host(Backend::Postgres, &url, "one"), host(Backend::Postgres, &relay.url, "two"));
    relay.deafen();
    one.create("a.md", "");
    wait_for(&two, "a.md", "");
    let mut lines = Vec::new();
    for cut in [Cut::Reply, Cut::Request] {
        relay.cut("COMMIT", cut);
        // The second is behind, and so takes a turn, unless it has just polled.
        while !relay.has_cut() {
            for ws in [&one, &two] {
                lines.insert(0, format!("{}\n", lines.len()));
                ws.tool(insert("/memories/a.md", 0, &lines[0])).ok();
            }
        }
    }
    wait_for(&one, "a.md", &lines.concat());
}

fn assert_only_reads_work(ws: &Workspace, why: &str) {
    wait_until("status says so", || warnings(ws).contains(why));
    assert_eq!([ws.read("a.md"), ws.view("a.md"), ws.show("a.md", 1)], ["new", "new", "old"]);
    assert_mentions(&ws.run(&["search", "new"]).ok(), "a.md");
    ws.tool(create("/memories/b.md", "b")).refused(why);
    ws.run(&["undo"]).fails(1, why);
    ws.try_sh("echo b > memories/a.md").fails(1, "Input/output error");
}

#[test]
fn while_the_server_is_away_reads_go_on() {
    let server = Server::new();
    let ws = host(Backend::SealedPostgres, &server.url, "one");
    ["old", "new"].into_iter().for_each(|text| ws.create("a.md", text));
    server.stop();
    assert_only_reads_work(&ws, "cannot be reached");
    ws.unmount();
    ws.run(&["migrate", "--to", "disk"]).fails(1, "nothing was migrated");
    assert_mentions(&ws.start(&["mount"]).stderr, "only reads work");
    assert_only_reads_work(&ws, "cannot be reached");
    server.start(&[]);
    wait_until("it is back", || warnings(&ws).is_empty());
    ws.create("b.md", "b");

    server.signal(Signal::STOP);
    ws.tool(create("/memories/c.md", "c")).refused("no answer");
    assert_only_reads_work(&ws, "no answer");
    server.signal(Signal::CONT);
    wait_until("it is back", || warnings(&ws).is_empty());
    ws.write("d.md", "d");
    assert_mentions(&ws.run(&["check"]).ok(), "whole");
}

#[test]
fn a_restored_database_is_never_mixed_with_the_cache() {
    let server = Server::new();
    let ws = host(Backend::Postgres, &server.url, "one");
    let in_folder = |script: &str| {
        server.stop();
        ws.sh(&format!("cd {}; {script}", server.folder().display()));
        server.start(&[]);
    };
    ws.create("a.md", "old");
    in_folder("cp -a data backup");
    wait_until("it writes again", || !ws.tool(create("/memories/a.md", "new")).is_error);
    in_folder("rm -r data; mv backup data");
    assert_only_reads_work(&ws, "restored");

    // The server now gets as far as this host, and further, by another way.
    let other = host(Backend::Postgres, &server.url, "two");
    assert_eq!(other.read("a.md"), "old");
    ["x", "y"].into_iter().for_each(|name| other.create(name, name));
    assert_only_reads_work(&ws, "restored");
    ws.unmount();
    assert_mentions(&ws.start(&["mount"]).stderr, "restored");
    assert_eq!(ws.list(""), ["a.md"]);

    ws.sh("cp .memmount/store.db* ..; memmount migrate --to postgres --store rescued");
    ws.create("b.md", "b");
    assert_eq!(ws.texts("a.md"), ["new", "old"]);
    ws.sh("memmount unmount; mv .memmount/store.db ..; memmount mount --store default");
    assert_eq!(ws.list(""), ["a.md", "x", "y"]);
}

#[test]
fn check_names_what_the_server_has_lost_or_altered() {
    let ws = Workspace::mounted(Backend::SealedPostgres);
    ["a", "b", "c"].into_iter().for_each(|name| ws.create(name, name));
    sql(
        &ws.url,
        "UPDATE memmount_changes SET body = set_bit(body, 9, 1 - get_bit(body, 9)) WHERE change = 1;
         DELETE FROM memmount_changes WHERE change = 2",
    );
    let checked = ws.run(&["check"]);
    assert_eq!(checked.code, Some(1));
    for fault in ["on the server, change 1 is not what", "on the server, change 2 is missing"] {
        assert_mentions(&format!("{}{}", checked.stdout, checked.stderr), fault);
    }
    super::unmounted(ws.backend, &ws.url).start(&["mount"]).fails(1, "change 1 is not what");
}
