//! Key files, passphrases and recovery keys.

use super::*;

#[test]
fn a_wrong_key_changes_no_byte() {
    let ws = Workspace::mounted(Backend::Encrypted);
    ws.create("a.md", "text");
    ws.unmount();
    let before = fingerprint(&ws);
    ws.sh("echo wrong > ../wrong; : > ../empty; truncate -s 10G ../huge");
    for (file, word) in
        [("wrong", "is wrong"), ("empty", "is empty"), ("huge", "1 MiB"), ("none", "cannot read")]
    {
        ws.run(&["mount", "--key-file", &format!("../{file}")]).fails(1, word);
    }
    ws.try_sh("mv ../key ../moved; MEMMOUNT_PASSPHRASE=guess memmount mount")
        .fails(1, "recovery key is wrong");
    assert_eq!(fingerprint(&ws), before);
    ws.sh(r"printf '\xef\xbb\xbf%s\r\n' $'the key of the tests, which is no secret' > ../key");
    ws.resume();
    assert_eq!(ws.read("a.md"), "text");
}

#[test]
fn without_any_key_it_names_the_choices_and_makes_no_store() {
    let ws = Workspace::new(Backend::Encrypted);
    let output = ws.try_sh(
        "DBUS_SESSION_BUS_ADDRESS=unix:path=$PWD/no-bus memmount mount --backend encrypted",
    );
    ["keyring", "--key-file", "MEMMOUNT_PASSPHRASE"]
        .iter()
        .for_each(|choice| output.fails(1, choice));
    assert_eq!(ws.sh("find .memmount -name 'store*'"), "");
    ws.run(&["mount", "--key-file", "../key"]).fails(1, "--backend encrypted");
    ws.run(&["key"]).fails(1, "migrate");
}

#[test]
fn slots_are_listed_added_and_removed() {
    let ws = Workspace::new(Backend::Encrypted);
    let first = recovery_key(&ws.start(&["mount"]).stderr);
    ws.create("a.md", "text");
    let second = recovery_key(&ws.run(&["key", "add", "recovery"]).ok());
    ws.sh("MEMMOUNT_NEW_PASSPHRASE='two words' memmount key add passphrase; echo short > ../short");
    insta::assert_snapshot!(ws.transcript(&[
        "key add file ../short",
        "key add file ../short",
        "key add passphrase",
        "key remove 2",
        "key remove 9",
        "key",
    ]));
    ws.sh("memmount unmount; rm ../key ../short");
    let open_with = |secret: &str| {
        ws.try_sh(&format!("MEMMOUNT_PASSPHRASE='{secret}' memmount show a.md; memmount unmount"))
    };
    open_with(&first).fails(1, "wrong");
    for secret in ["two words", &second, &second.to_uppercase().replace('-', " ")] {
        assert_eq!(open_with(secret).ok(), "text");
    }
    ws.sh("MEMMOUNT_PASSPHRASE='two words' memmount mount; for n in 1 3 5; do memmount key remove $n; done");
    ws.run(&["key", "remove", "4"]).fails(1, "last key");
    assert_eq!(files_with(&ws, &second), "");
}

#[test]
fn a_passphrase_is_typed_before_the_daemon_detaches() {
    let ws = Workspace::new(Backend::Encrypted);
    let terminal = Terminal::open(
        &ws,
        "memmount mount --backend encrypted --passphrase; memmount stop; memmount mount; echo exit $?",
    );
    let dialogue = [
        ("New passphrase:", "s3same"),
        ("again:", "s3same"),
        ("no key was given\nPassphrase", "typo"),
        ("is wrong\nPassphrase", "s3same"),
    ];
    for (question, answer) in dialogue {
        terminal.wait_for(question);
        terminal.press(&[answer, "Enter"]);
    }
    assert!(!terminal.wait_for("exit 0").contains("s3same"));
    ws.create("a.md", "text");
    let pid = ws.status()["pid"].clone();
    assert_eq!(
        ws.try_sh(&format!("grep -s s3same /proc/{pid}/cmdline /proc/{pid}/environ")).stdout,
        ""
    );
}
