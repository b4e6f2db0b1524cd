//! `export` and `import`.

use crate::support::*;

on_every_backend!(a_folder_goes_out_and_in_faithfully, nothing_is_overwritten_silently);

#[test]
fn reads_like_this() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.create("a.md", "# Title\n```sh\nls\n```\n");
    ws.create("d/`b`.txt", "no final newline");
    ws.write("d/c.bin", b"\xff");
    ws.sh(
        "mkdir -p in/.git odd; echo new > in/a.md; echo b > in/b.md; mkfifo odd/pipe; : > odd/fine",
    );
    insta::assert_snapshot!(ws.transcript(&[
        "export --to all.md; cat all.md",
        "export a.md --to one.md; cat one.md",
        "export a.md --to one.md",
        "export d --to one.md --force",
        "export a.md --to in",
        "export none --to x",
        "import in",
        "import in --into old",
        "import in --force",
        "import odd",
        "import none",
    ]));
}

fn a_folder_goes_out_and_in_faithfully(ws: &Workspace) {
    ws.sh(r"mkdir -p notes/d/empty; cd notes; printf '\xef\xbb\xbfa\r\nb' > a.md; ln -s /etc link
            head -c 9999 /dev/urandom > d/b.bin; chmod 750 d/b.bin");
    ws.create("before.md", "text");
    ws.run(&["import", "notes", "--into", "n"]).ok();
    ws.run(&["export", "n", "--to", "back"]).ok();
    let describe = |folder| ws.sh(&format!("cd {folder}; find . -printf '%p %y %m %l\\n' | sort"));
    for copy in ["memories/n", "back"] {
        ws.sh(&format!("diff -r --no-dereference notes {copy}"));
        assert_eq!(describe(copy), describe("notes"));
    }
    ws.run(&["undo"]).ok();
    assert_eq!(ws.list(""), ["before.md"]);
}

fn nothing_is_overwritten_silently(ws: &Workspace) {
    ws.create("a.md", "memory");
    ws.create("d/b.md", "memory");
    ws.sh("mkdir out elsewhere; printf file | tee out/a.md out/new.md; ln -s ../elsewhere out/d");
    ws.run(&["export", "--to", "out", "--force"]).fails(1, "out/d is in the way");
    ws.sh("rm out/d");
    ws.run(&["export", "--to", "out"]).fails(1, "out/a.md");
    ws.run(&["import", "out"]).fails(1, "/memories/a.md");
    assert_eq!(ws.sh("cat out/a.md memories/a.md; ls elsewhere"), "filememory");
    assert!(!ws.has("new.md"));
    ws.run(&["import", "out", "--force"]).ok();
    assert_eq!(ws.texts("a.md"), ["file", "memory"]);
}

#[test]
fn a_terminal_shows_progress() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.sh("mkdir notes; touch notes/{1..50}");
    assert_mentions(&ws.on_terminal("stty cols 80; memmount import notes", ""), "/50");
    assert_mentions(&ws.on_terminal("stty cols 80; memmount export --to out", ""), "/50");
}
