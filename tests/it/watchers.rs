//! A watcher on a folder hears of what other doors do, as `inotifywait` shows it.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{fs, thread};

use crate::support::*;

on_every_backend!(
    each_change_is_named,
    a_deleted_folder_tells_its_own_watcher,
    events_never_make_the_mount_lie
);
on_persistent_backends!(a_crash_among_events_hangs_nothing_and_loses_nothing);

struct Watcher<'a>(&'a Workspace, Child);

impl<'a> Watcher<'a> {
    fn on(ws: &'a Workspace, folders: &str) -> Self {
        let script = format!(
            "cd memories; exec inotifywait -m -e create,modify,delete,move,delete_self --format '%e %w%f' \
             {folders} > ../events 2> ../ready"
        );
        let _ = fs::remove_file(ws.root.join("ready"));
        let watcher = Self(
            ws,
            ws.command("bash").args(["-c", &script]).stdin(Stdio::null()).spawn().unwrap(),
        );
        wait_until("it watches", || watcher.read("ready").contains("established"));
        watcher
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.root.join(name)).unwrap_or_default()
    }

    #[track_caller]
    fn hears(&self, events: &[&str]) {
        wait_until("the last event has come", || {
            self.read("events").contains(events[events.len() - 1])
        });
        assert_eq!(Vec::from_iter(self.read("events").lines()), events);
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        // `timeout` passes this on.
        let _ =
            rustix::process::kill_process(rustix::process::Pid::from_child(&self.1), Signal::TERM);
        self.1.wait().unwrap();
    }
}

fn each_change_is_named(ws: &Workspace) {
    ws.sh("mkdir memories/d");
    let watcher = Watcher::on(ws, ". d");
    let mut agent = ws.client();
    for request in [
        create("/memories/d/a.md", "one"),
        str_replace("/memories/d/a.md", "one", "two"),
        rename("/memories/d/a.md", "/memories/b.md"),
        delete("/memories/b.md"),
    ] {
        agent.call(request).ok();
    }
    // This caches the absence, which must not swallow the event.
    assert!(!ws.path("b.md").exists());
    agent.call(create("/memories/e/c.md", "")).ok();
    let head = ws.head();
    watcher.hears(&[
        "CREATE d/a.md",
        "MODIFY d/a.md",
        "DELETE d/a.md",
        "CREATE ./b.md",
        "DELETE ./b.md",
        "CREATE,ISDIR ./e",
    ]);
    assert_eq!(
        (ws.head(), ws.sh("cd memories; find . | sort")),
        (head, ".\n./d\n./e\n./e/c.md\n".into())
    );
}

fn a_deleted_folder_tells_its_own_watcher(ws: &Workspace) {
    ws.sh("cd memories; mkdir d moved; touch d/a.md moved/b.md");
    let watcher = Watcher::on(ws, "d moved");
    ws.tool(rename("/memories/moved", "/memories/here")).ok();
    ws.tool(delete("/memories/d")).ok();
    wait_until("it has heard", || watcher.read("events").contains("d/a.md"));
    ws.create("here/b.md", "text");
    wait_until("the moved folder is still watched", || {
        watcher.read("events").contains("MODIFY moved/b.md")
    });
    assert!(watcher.read("events").starts_with("DELETE d/a.md\n"));
    assert_eq!(ws.sh("cd memories/here; echo more > c.md; cat *"), "textmore\n");
}

fn events_never_make_the_mount_lie(ws: &Workspace) {
    let mut agent = ws.client();
    for round in 0..600 {
        let (text, [old, new]) =
            (round.to_string(), [round % 2, 1 - round % 2].map(|it| format!("d{it}")));
        agent.call(create(&format!("/memories/{old}/a"), &text)).ok();
        assert_eq!(ws.read(&format!("{old}/a")), text);
        agent.call(rename(&format!("/memories/{old}"), &format!("/memories/{new}"))).ok();
        ws.write(&format!("{new}/b"), &text);
        assert_eq!((ws.path(&old).exists(), ws.list(&new).len()), (false, 2));
        agent
            .call(delete(&format!("/memories/{new}{}", if round % 3 == 0 { "" } else { "/a" })))
            .ok();
        assert!(!ws.path(format!("{new}/a")).exists());
    }
}

fn a_crash_among_events_hangs_nothing_and_loses_nothing(ws: &Workspace) {
    for round in 0..8 {
        let (daemon, watcher, done) = (ws.daemon(), Watcher::on(ws, "."), AtomicBool::new(false));
        let (mut agent, name) = (ws.client(), format!("/memories/{round}"));
        let mut acknowledged = 0;
        thread::scope(|scope| {
            scope.spawn(|| {
                for number in (0..).take_while(|_| !done.load(SeqCst)) {
                    let steps = [
                        delete(&format!("{name}-x")),
                        create(&format!("{name}-x"), ""),
                        create(&name, &number.to_string()),
                    ];
                    if steps.into_iter().all(|request| agent.try_call(request).is_ok()) {
                        acknowledged = number;
                    }
                }
            });
            wait_until("events flow", || watcher.read("events").lines().count() > 10 + 5 * round);
            ws.crash(&daemon);
            done.store(true, SeqCst);
        });
        drop(watcher);
        ws.resume();
        assert!(ws.read(&round.to_string()).parse::<u32>().unwrap() >= acknowledged);
    }
}
