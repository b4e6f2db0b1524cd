//! `diff`, `restore`, `undo` and `clear`.

use crate::support::*;

on_every_backend!(
    a_deleted_folder_comes_back_whole,
    an_undo_can_be_undone,
    an_older_edit_is_taken_out_across_renames,
    a_folder_moves_back_with_its_later_edits,
    a_deleted_file_returns_to_its_renamed_folder,
    an_editors_save_is_undone_whole,
    later_work_is_never_undone,
    an_undo_of_many_paths_does_what_it_can,
    restoring_reaches_across_a_rename,
    clearing_spares_a_repository_and_can_be_undone,
    any_past_tree_can_be_restored,
);

/// Every name with its kind, mode and text, as the mount shows them.
fn tree(ws: &Workspace) -> String {
    ws.sh("cd memories; find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; grep -r '' . | sort || true")
}

#[test]
fn reads_like_this() {
    let ws = Workspace::mounted(Backend::Memory);
    let agent = |request| ws.tool(by("claude", request)).ok();
    assert_mentions(&ws.transcript(&["undo"]), "no changes yet");
    agent(create("/memories/prefs.md", "- uses tabs\n- likes tea\n"));
    agent(str_replace("/memories/prefs.md", "tabs", "spaces"));
    agent(str_replace("/memories/prefs.md", "spaces", "two spaces"));
    agent(rename("/memories/prefs.md", "/memories/me/prefs.md"));
    agent(delete("/memories/me"));
    insta::assert_snapshot!(ws.transcript(&[
        "show me/prefs.md",
        "diff me",
        "undo",
        "diff me/prefs.md --at 2",
        "diff me --at 4",
        "diff me/prefs.md --after 1",
        "undo 2",
        "undo 3",
        "undo 3",
        "undo 99",
        "undo 0",
        "restore me/prefs.md --at 5",
        "restore me/prefs.md --at 1",
        "restore me/prefs.md --at 1",
        "show me/prefs.md",
        "show me",
        "clear",
        "clear --yes",
        "history /memories",
        "check",
    ]));
}

#[test]
fn a_terminal_gets_colours_and_a_question() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.create("a.md", "text\n");
    assert_mentions(&ws.on_terminal("memmount diff a.md", ""), "\x1b[32m+text");
    assert_mentions(&ws.on_terminal("memmount clear", "n\\n"), "Delete all memories?");
    assert!(ws.has("a.md"));
    ws.on_terminal("memmount clear", "y\\n");
    assert!(!ws.has("a.md"));
}

fn a_deleted_folder_comes_back_whole(ws: &Workspace) {
    ws.sh("cd memories; mkdir -p d/empty; echo a > d/a.md; chmod 700 d/a.md; ln -s a.md d/link");
    let before = tree(ws);
    for command in [&["undo"][..], &["restore", "d"]] {
        ws.tool(delete("/memories/d")).ok();
        ws.run(command).ok();
        assert_eq!(tree(ws), before);
    }
}

fn an_undo_can_be_undone(ws: &Workspace) {
    ws.create("a.md", "one");
    let first = ws.head();
    ws.create("a.md", "two");
    for (command, text) in [
        (&["undo"][..], "one"),
        (&["undo"], "two"),
        (&["restore", "a.md", "--at", &first], "one"),
        (&["undo"], "two"),
    ] {
        ws.run(command).ok();
        assert_eq!([ws.read("a.md"), ws.view("a.md")], [text; 2]);
    }
    assert_eq!(ws.actions("a.md")[0], "edit via cli");
}

fn an_older_edit_is_taken_out_across_renames(ws: &Workspace) {
    ws.create("d/a.md", "one\ntwo\nthree\n");
    ws.tool(str_replace("/memories/d/a.md", "one", "wrong")).ok();
    let wrong = ws.head();
    ws.sh("cd memories; mv d e; mv e/a.md b.md; sed -i s/three/3/ b.md");
    ws.run(&["undo", &wrong]).ok();
    assert_eq!(ws.read("b.md"), "one\ntwo\n3\n");
}

fn a_folder_moves_back_with_its_later_edits(ws: &Workspace) {
    ws.sh("cd memories; mkdir d; echo a > d/a; echo b > d/b; echo c > d/c");
    ws.tool(rename("/memories/d", "/memories/x/e")).ok();
    let moved = ws.head();
    ws.sh("cd memories/x/e; echo more >> a; rm b; mv c renamed; echo n > new");
    ws.run(&["undo", &moved]).ok();
    assert_eq!(
        ws.sh("cd memories; ls; grep -r '' d | sort"),
        "d\nd/a:a\nd/a:more\nd/new:n\nd/renamed:c\n"
    );
}

fn a_deleted_file_returns_to_its_renamed_folder(ws: &Workspace) {
    ws.create("d/a.md", "text");
    ws.tool(delete("/memories/d/a.md")).ok();
    let deleted = ws.head();
    ws.tool(rename("/memories/d", "/memories/e")).ok();
    ws.run(&["undo", &deleted]).ok();
    assert_eq!((ws.read("e/a.md").as_str(), ws.list("").len()), ("text", 1));
}

fn an_editors_save_is_undone_whole(ws: &Workspace) {
    ws.create("a.md", "one\n");
    ws.create("b.md", "other\n");
    let before = tree(ws);
    for save in [
        "sed -i s/one/two/ a.md",
        "nvim --clean --headless -c s/one/two/ -c wq a.md",
        "mv b.md a.md",
    ] {
        ws.sh(&format!("cd memories; {save}; memmount undo"));
        assert_eq!(tree(ws), before, "{save}");
    }
}

fn later_work_is_never_undone(ws: &Workspace) {
    let cases = [
        ("echo 1 > new", "echo 2 >> new", "was edited since"),
        ("echo 1 > a", "echo 2 > a", "same lines"),
        ("echo 3 > a", "rm a", "was deleted since"),
        ("rm b", "mkdir b", "was created again since"),
        ("mv c c2", "mv c2 c3", "was renamed again since"),
    ];
    ws.sh("cd memories; echo 0 | tee a b c");
    // Without close events, saves that no command separates are one change.
    assert!(ws.has("c"));
    for (change, later, reason) in cases {
        ws.sh(&format!("cd memories; {change}"));
        let number = ws.head();
        ws.sh(&format!("cd memories; {later}"));
        let before = tree(ws);
        ws.run(&["undo", &number]).fails(1, reason);
        assert_eq!(tree(ws), before);
    }
}

fn an_undo_of_many_paths_does_what_it_can(ws: &Workspace) {
    ws.sh("cd memories; mkdir d; for name in a b d/c; do echo $name > $name.md; done; memmount clear --yes");
    let clear = ws.head();
    ws.create("b.md", "new\n");
    ws.create("d", "a file\n");
    let said = ws.run(&["undo", &clear]).ok();
    for path in ["/memories/b.md was created again", "/memories/d/c.md has a file in place"] {
        assert_mentions(&said, path);
    }
    assert_eq!(["a.md", "b.md", "d"].map(|name| ws.read(name)), ["a\n", "new\n", "a file\n"]);
    ws.run(&["undo", &clear]).fails(1, "cannot undo");

    ws.sh(
        "mkdir -p ../in; echo 1 > ../in/a.md; echo 2 > ../in/e.md; memmount import ../in --force",
    );
    let import = ws.head();
    ws.create("e.md", "edited\n");
    assert_mentions(
        &ws.run(&["undo", &import]).ok(),
        "except for 1 path: /memories/e.md was edited since",
    );
    assert_eq!([ws.read("a.md"), ws.read("e.md")], ["a\n", "edited\n"]);
}

fn restoring_reaches_across_a_rename(ws: &Workspace) {
    ws.create("d/a.md", "one");
    let first = ws.head();
    ws.tool(rename("/memories/d", "/memories/e")).ok();
    ws.create("e/a.md", "two");
    ws.create("e/b.md", "later");
    assert_eq!(ws.texts("e/a.md"), ["two", "one", "one"]);
    ws.run(&["restore", "e", "--at", &first]).ok();
    assert_eq!(ws.sh("grep -r '' memories"), "memories/e/a.md:one\n");
}

fn clearing_spares_a_repository_and_can_be_undone(ws: &Workspace) {
    ws.create("d/a.md", "text");
    ws.sh("cd memories; git init -q; git add -A; git commit -qm one");
    ws.run(&["clear"]).fails(1, "--yes");
    ws.run(&["clear", "--yes"]).ok();
    assert_eq!(ws.list(""), [".git"]);
    assert_eq!(ws.sh("cd memories; memmount undo >&2; git status --short"), "");
}

fn any_past_tree_can_be_restored(ws: &Workspace) {
    for seed in 1..=3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut past = Vec::new();
        ws.create("start", &seed.to_string());
        for step in 0..40 {
            let [a, b] =
                [(); 2].map(|()| random.choice(["a", "b", "d", "d/a", "d/e", "d/e/b"]).unwrap());
            let (from, to) = (format!("/memories/{a}"), format!("/memories/{b}"));
            // Many of these are refused, which is as good a step as any.
            match random.u8(..10) {
                0..3 => drop(ws.tool(create(&from, &format!("{seed} {step}\n")))),
                3 => drop(ws.tool(rename(&from, &to))),
                4 => drop(ws.tool(delete(&from))),
                5 => drop(ws.try_sh(&format!("cd memories; mv -T {a} {b}"))),
                6 => drop(ws.try_sh(&format!("cd memories; sed -i '$a{step}' {a}"))),
                7 => drop(ws.try_sh(&format!("cd memories; chmod 700 {a} || ln -s none {a}"))),
                8 => {
                    drop(ws.run(&["undo", &random.u64(1..=ws.head().parse().unwrap()).to_string()]))
                }
                _ => drop(ws.run(&["undo"])),
            }
            past.push((ws.head(), tree(ws)));
        }
        random.shuffle(&mut past);
        for (change, then) in &past[..20] {
            ws.run(&["restore", "/memories", "--at", change]).ok();
            assert_eq!(&tree(ws), then, "seed {seed}, change {change}");
        }
    }
}
