//! Edits from both sides, in any order, come to rest.

use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::Duration;

use super::*;

with_a_mirror!(
    any_order_of_edits_settles_and_loses_nothing,
    the_users_text_survives_a_stream_of_writes,
    at_rest_nothing_runs
);

fn any_order_of_edits_settles_and_loses_nothing(ws: &Workspace) {
    let names = ["a", "b", "c"];
    let mut random = fastrand::Rng::with_seed(4);
    names.iter().for_each(|name| ws.create(name, "start\n"));
    let (mut buffers, mut written) = (vec![ws.synced()], Vec::new());
    for step in 0..80 {
        let (name, line) = (random.choice(names).unwrap(), format!("line {step};"));
        let (path, tag) =
            (format!("/memories/{name}"), format!("<memory path=\"/memories/{name}\">\n"));
        match random.u8(..8) {
            0 => ws.create(name, &line),
            1 | 2 if !ws.tool(insert(&path, 0, &line)).is_error => {}
            3..6 => {
                let buffer = random.choice(&buffers).unwrap();
                ws.save(match buffer.contains(&tag) {
                    true => buffer.replace(&tag, &format!("{tag}{line}\n")),
                    false => with_block(buffer, name, &line),
                });
                // A second save before the first is read would replace it, as on any disk.
                wait_until("the edit is read", || ws.has(name) && ws.view(name).contains(&line));
            }
            6 => {
                drop(ws.tool(delete(&path)));
                continue;
            }
            _ => {
                buffers.push(ws.page());
                continue;
            }
        }
        written.push((name, line));
    }
    let page = ws.synced();
    for name in names {
        let texts = ws.texts(name).concat();
        assert!(written.iter().all(|(to, line)| *to != name || texts.contains(line)));
        assert_eq!(ws.has(name), page.contains(&format!("/memories/{name}\"")));
        assert!(!ws.has(name) || page.contains(&block(name, &ws.view(name))));
    }
    assert_eq!(ws.synced(), page);
}

fn the_users_text_survives_a_stream_of_writes(ws: &Workspace) {
    thread::scope(|scope| {
        let person = scope
            .spawn(|| ws.sh("for n in {1..300}; do echo own $n >> AGENTS.md; sleep 0.002; done"));
        for number in (0..).take_while(|_| !person.is_finished()) {
            ws.create("a.md", &number.to_string());
            ws.synced();
        }
    });
    assert_eq!(ws.synced().lines().filter(|line| line.starts_with("own ")).count(), 300);
}

fn at_rest_nothing_runs(ws: &Workspace) {
    ws.create("a.md", "text");
    ws.wait_for_page("text");
    let inode = || fs::metadata(ws.root.join("AGENTS.md")).unwrap().ino();
    let (written, pid) = (inode(), ws.status()["pid"].clone());
    let wakeups = || ws.sh(&format!("cat /proc/{pid}/task/*/status | grep ctxt_switches"));
    wait_until("no thread wakes for two seconds", || {
        let before = wakeups();
        thread::sleep(Duration::from_secs(2));
        before == wakeups()
    });
    assert_eq!(inode(), written);
}
