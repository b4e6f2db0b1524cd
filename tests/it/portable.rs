//! What only the portable side does, which has no mount and no event for a close.

use crate::support::*;

#[test]
fn mount_goes_on_as_serve() {
    let ws = Workspace::new(Backend::Disk);
    assert_mentions(&ws.start(&["mount"]).stderr, "this platform has no mount");
    ws.create("a.md", "text\n");
    assert_eq!(ws.read("a.md"), "text\n");
    assert_eq!([&ws.status()["mountpoint"], &ws.status()["warnings"]], [&json!(null), &json!([])]);
    let said =
        ws.sh("memmount doctor; memmount --help; memmount mount --help; memmount start --help");
    assert!(!said.to_lowercase().contains("fuse "), "{said}");
}

#[test]
fn a_command_sees_every_edit_that_was_saved_before_it() {
    let ws = Workspace::mounted(Backend::Disk);
    let mut client = ws.client();
    for number in 100..300 {
        ws.write("a.md", number.to_string());
        assert_mentions(&client.call(view("/memories/a.md")).ok(), &number.to_string());
    }
}

#[test]
fn half_a_save_is_no_version() {
    crate::surveys::half_a_save_is_no_version(&Workspace::mounted(Backend::Disk));
}

#[test]
fn no_editor_gets_a_copy_of_a_sealed_text() {
    for (backend, is_edited) in [(Backend::Encrypted, false), (Backend::Disk, true)] {
        let ws = Workspace::mounted(backend);
        ws.create("a.md", "secret\n");
        let said = ws.on_terminal("EDITOR='sed -i s/secret/edited/' memmount review", "e\nq\n");
        assert_eq!(said.contains("would need a copy on the disk"), !is_edited, "{said}");
        assert_eq!(ws.view("a.md") == "edited\n", is_edited);
    }
}
