//! `memmount projects` and `unmount --all`

use crate::support::*;

#[test]
fn it_lists_every_store_starts_none_and_all_can_be_stopped() {
    let ws = Workspace::new(Backend::Disk);
    assert_eq!(ws.rows(&["projects"]), [Value::Null; 0]);
    ws.sh(r#"mkdir a b gone killed; memmount --personal serve
        for it in a b gone killed; do memmount -C $it serve; done
        echo 1 | memmount -C a write 1.md; echo 1 | memmount -C b write 1.md
        memmount -C b call '{"command":"create","path":"/memories/2.md","file_text":"2"}'
        memmount -C b unmount; memmount -C gone unmount; rm -r gone
        kill -9 $(memmount -C killed status --json | jq .pid)"#);
    wait_until("it has ended", || ws.sh("memmount projects").matches("running").count() == 2);
    let row = |name: &str, running, memories: Value, pending: Value| json!({"path": ws.root.join(name), "running": running, "memories": memories, "pending": pending});
    let rows = ws.rows(&["projects"]);
    assert_mentions(rows[0]["path"].as_str().unwrap(), ".local/share/memmount");
    let expected = [
        row("a", true, json!(1), json!(0)),
        row("b", false, json!(2), json!(1)),
        row("killed", false, Value::Null, Value::Null),
    ];
    assert_eq!((&rows[1..], ws.daemons().len()), (&expected[..], 2));

    assert_eq!(ws.sh("cd /; memmount unmount --all").matches("Stopped").count(), 2);
    assert!(ws.daemons().is_empty());
    assert_eq!(ws.rows(&["projects"])[1], row("a", false, json!(1), json!(0)));
}
