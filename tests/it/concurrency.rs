//! Everyone works at once, and nothing is lost or torn.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use crate::support::*;

on_every_backend!(
    inserts_and_appends_all_land_once,
    a_reader_sees_whole_fresh_files_of_one_size,
    a_reader_sees_whole_fresh_files_of_changing_size,
    only_one_guarded_change_wins,
);

const A: &str = "/memories/a.md";

fn inserts_and_appends_all_land_once(ws: &Workspace) {
    ws.create("a.md", "");
    thread::scope(|scope| {
        for writer in 0..8 {
            scope.spawn(move || {
                // Starting late keeps the clients from finishing before the shell has begun.
                wait_until("the shell has begun", || !ws.view("a.md").is_empty());
                let mut client = ws.client();
                for n in 0..100 {
                    client.call(insert(A, 0, &format!("{writer} {n}\n"))).ok();
                }
            });
        }
        ws.sh("for n in {0..99}; do echo 8 $n >> memories/a.md; done");
    });

    let text = ws.read("a.md");
    assert_eq!(ws.view("a.md"), text);
    for writer in 0..9 {
        let prefix = format!("{writer} ");
        let lines = text.lines().filter_map(|line| line.strip_prefix(&prefix));
        let mut numbers: Vec<u32> = lines.map(|n| n.parse().unwrap()).collect();
        if writer < 8 {
            numbers.reverse();
        }
        assert_eq!(numbers, Vec::from_iter(0..100), "writer {writer}");
    }
    assert_eq!(text.lines().count(), 900);
}

fn a_reader_sees_whole_fresh_files_of_one_size(ws: &Workspace) {
    read_while_rewriting(ws, |_| 20_000);
}

fn a_reader_sees_whole_fresh_files_of_changing_size(ws: &Workspace) {
    read_while_rewriting(ws, |round| 1 + round * 7919 % 20_000);
}

/// Every line of a text names its round, and a text spans many pages, so that a mix shows.
fn read_while_rewriting(ws: &Workspace, lines_in: fn(usize) -> usize) {
    const ROUNDS: usize = 100;
    let text_of = |round: usize| format!("{round:07}\n").repeat(lines_in(round));
    let acknowledged = AtomicUsize::new(0);
    let check = || {
        let oldest = acknowledged.load(SeqCst);
        let text = ws.read("a.md");
        let round: usize = text[..7].parse().unwrap();
        assert!(round >= oldest, "stale: round {round} after {oldest}");
        assert!(text == text_of(round), "torn: {} bytes", text.len());
    };

    ws.create("a.md", &text_of(0));
    thread::scope(|scope| {
        let writer = scope.spawn(|| {
            for round in 1..=ROUNDS {
                ws.create("a.md", &text_of(round));
                acknowledged.store(round, SeqCst);
                check();
            }
        });
        while !writer.is_finished() {
            check();
        }
    });
}

fn only_one_guarded_change_wins(ws: &Workspace) {
    ws.create("a.md", "start");
    let attempt = |n: usize| {
        let mut request = create(A, &n.to_string());
        request["if_sha256"] = json!(sha256("start"));
        (!ws.tool(request).is_error).then(|| n.to_string())
    };
    let winners: Vec<_> = thread::scope(|scope| {
        let racers: Vec<_> = (0..8).map(|n| scope.spawn(move || attempt(n))).collect();
        racers.into_iter().filter_map(|r| r.join().unwrap()).collect()
    });
    assert_eq!(winners, [ws.read("a.md")]);
}
