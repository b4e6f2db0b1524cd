//! A real gnome-keyring, on a private session bus.

use super::*;

const FUNCTIONS: &str = r#"
bus() { dbus-send --session --print-reply "$@"; }
start_keyring() {
    printf password | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null 2>&1 &
    trap "kill $!" EXIT
    until secret-tool store --label=ready test ready </dev/null 2>/dev/null; do sleep 0.05; done
}
lock_keyring() {
    bus --dest=org.freedesktop.secrets /org/freedesktop/secrets org.freedesktop.Secret.Service.Lock \
        array:objpath:/org/freedesktop/secrets/collection/login >/dev/null
}
"#;

/// Without service folders, so that the bus starts nothing by itself.
const BUS: &str = r#"<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"#;

fn on_a_bus(ws: &Workspace, script: &str) -> Output {
    std::fs::write(ws.root.join("../bus.conf"), BUS).unwrap();
    std::fs::write(ws.root.join("../script"), format!("{FUNCTIONS}\n{script}")).unwrap();
    ws.try_sh("dbus-run-session --config-file ../bus.conf -- bash -eu ../script")
}

/// A stopped store whose key is in the keyring, and its recovery key.
fn created() -> (Workspace, String) {
    let ws = Workspace::new(Backend::Encrypted);
    let said = on_a_bus(
        &ws,
        "start_keyring; memmount mount --backend encrypted 2>&1; echo text > memories/a.md; memmount stop",
    );
    let recovery = recovery_key(&said.ok());
    (ws, recovery)
}

#[test]
fn it_opens_after_a_restart_and_a_move() {
    let (mut ws, _) = created();
    ws.move_to("elsewhere");
    let said = on_a_bus(
        &ws,
        "start_keyring; memmount mount; cat memories/a.md; memmount key | cut -c-11; memmount stop",
    );
    assert_eq!(said.ok(), "text\n1  keyring \n2  recovery\n");
}

#[test]
fn locked_absent_or_emptied_it_refuses_and_the_recovery_key_opens() {
    let (ws, recovery) = created();
    let before = fingerprint(&ws);
    let cases = [
        ("start_keyring; lock_keyring", "locked"),
        ("", "keyring"),
        ("start_keyring; secret-tool clear service memmount", "no key for this store"),
    ];
    for (state, word) in cases {
        let output = on_a_bus(&ws, &format!("{state}\nmemmount mount"));
        output.fails(1, word);
        output.fails(1, "recovery key");
        assert_eq!(fingerprint(&ws), before);
    }
    let script = format!(
        "start_keyring; secret-tool search service memmount
         MEMMOUNT_PASSPHRASE={recovery} memmount mount; memmount key add keyring; memmount stop
         memmount show a.md; memmount key remove 3 >&2; secret-tool search service memmount; memmount stop"
    );
    assert_eq!(on_a_bus(&ws, &script).ok(), "Added key 3.\ntext\n");
}

#[test]
fn doctor_says_whether_the_keyring_opens_the_store() {
    let (ws, _) = created();
    assert_mentions(
        &on_a_bus(&ws, "start_keyring; memmount doctor").ok(),
        "its key opens the store",
    );
    let output = ws.run(&["doctor"]);
    output.fails(1, "1 fault");
    assert_mentions(&output.stdout, "memmount key add keyring");
    let elsewhere =
        "start_keyring; memmount -C / doctor; secret-tool search --all service memmount";
    let said = on_a_bus(&ws, elsewhere).ok();
    assert_mentions(&said, "it keeps a key");
    assert_eq!(said.matches("secret = ").count(), 1);
}
