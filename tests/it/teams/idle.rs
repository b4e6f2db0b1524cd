//! What a daemon sends when it should send nothing.

use super::relay::Relay;
use super::{host, wait_for};
use crate::support::*;

fn host_that_never_polls(relay: &Relay) -> Workspace {
    let ws = host(Backend::Postgres, &relay.url, "quiet");
    ws.unmount();
    ws.configure("poll_seconds = 3600");
    ws.resume();
    ws
}

#[test]
fn writes_wait_for_a_silent_server_only_once() {
    let url = fresh_schema();
    let relay = Relay::new(&url);
    let (ws, other) = (host_that_never_polls(&relay), host(Backend::Postgres, &url, "other"));
    other.create("a.md", "heard");
    wait_for(&ws, "a.md", "heard");
    relay.freeze();
    let (requests, connections) = (relay.requests(), relay.connections());
    std::thread::scope(|scope| {
        scope.spawn(|| ws.tool(create("/memories/b.md", "b")).refused("no answer in 5 s"));
        wait_until("the write is under way", || relay.requests() > requests);
        other.create("a.md", "news that calls for a pull");
    });
    ws.tool(create("/memories/c.md", "c")).refused("cannot be reached");
    assert_eq!(relay.connections(), connections);
}

#[test]
fn reads_go_on_while_writes_wait_for_a_silent_server() {
    let relay = Relay::new(&fresh_schema());
    let ws = host_that_never_polls(&relay);
    ws.sh("mkdir memories/d; for n in a b d/c; do echo $n > memories/$n.md; done");
    ws.unmount();
    ws.resume();
    relay.freeze();
    let requests = relay.requests();
    std::thread::scope(|scope| {
        let save = scope.spawn(|| ws.try_sh("cp memories/b.md memories/a.md"));
        wait_until("the write is under way", || relay.requests() > requests);
        let others = [
            scope.spawn(|| ws.try_sh("rm memories/d/c.md")),
            scope.spawn(|| ws.try_sh("memmount pin b.md")),
        ];
        assert_eq!((ws.read("b.md"), ws.view("a.md")), ("b\n".into(), "a\n".into()));
        assert_eq!((ws.list("").len(), ws.history("b.md").len()), (3, 1));
        assert!(!save.is_finished(), "the reads waited for the write");
        others
            .into_iter()
            .chain([save])
            .for_each(|it| assert_eq!(it.join().unwrap().code, Some(1)));
    });
    assert_eq!(ws.read("a.md"), "a\n");
}

#[test]
fn with_a_long_poll_an_idle_store_lets_the_server_sleep() {
    let url = fresh_schema();
    let [quiet, clock] = [(); 2].map(|()| Relay::new(&url));
    let ws = host_that_never_polls(&quiet);
    let other = host(Backend::Postgres, &clock.url, "other");
    // The other host's polls measure the time in which this one would have polled too.
    let sent_while_the_other_polls = || {
        let (before, goal) = (quiet.requests(), clock.requests() + 3);
        wait_until("the other has polled", || clock.requests() >= goal);
        quiet.requests() - before
    };
    other.create("a.md", "heard\n");
    wait_for(&ws, "a.md", "heard\n");
    assert_eq!(sent_while_the_other_polls(), 0);
    // The server hangs up, and would wake for a new connection.
    quiet.set_open(true);
    assert_eq!(sent_while_the_other_polls(), 0);
    assert_eq!(ws.status()["warnings"].as_array().map_or(0, Vec::len), 0);

    other.create("a.md", "missed\n");
    ws.tool(insert("/memories/a.md", 0, "awake")).ok();
    assert_eq!(ws.read("a.md"), "awake\nmissed\n");
    other.create("a.md", "heard again");
    wait_for(&ws, "a.md", "heard again");
}
