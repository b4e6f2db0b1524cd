//! `export` and `import`.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::time::Duration;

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
fn the_commands_hold_one_file_at_a_time() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve"]).ok();
    ws.sh(r#"mkdir in; for n in {1..40}; do printf "%01048576d\n" $n > in/$n; done
             ulimit -d 32768
             memmount import in
             memmount export --to back
             memmount export --to all.md
             memmount export --to - | cmp - all.md
             diff -r in back"#);
    assert!(ws.root.join("all.md").metadata().unwrap().len() > 40 << 20);
}

#[test]
fn a_document_replaces_all_of_a_file_with_hard_links() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.create("a.md", "text");
    ws.sh("seq 999 > all.md; ln all.md same.md; memmount export --to all.md --force
           memmount export --to - | cmp - same.md");
}

#[test]
fn an_import_that_is_cut_short_or_too_large_changes_nothing() {
    let ws = Workspace::mounted(Backend::Memory);
    let reply = |second_size: u64| {
        let mut stream = &UnixStream::connect(ws.root.join(".memmount/control.sock")).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let file = |name| json!([name, {"File": {"data": {}, "mode": 0o644, "modified": null}}]);
        let import = json!({"files": [file("a"), file("b")], "overwrite": false});
        writeln!(stream, "{}", json!({"Change": {"Import": import}})).unwrap();
        let mut replies = BufReader::new(stream).lines().map(Result::unwrap);
        assert_eq!(replies.next().unwrap(), r#"{"Ok":null}"#);
        let contents = [&1u64.to_le_bytes()[..], b"a", &second_size.to_le_bytes(), b"b"];
        stream.write_all(&contents.concat()).unwrap();
        _ = stream.shutdown(Shutdown::Write);
        replies.next().unwrap()
    };
    assert_mentions(&reply(2), "stopped coming");
    assert_mentions(&reply(1 << 40), "over 64 MiB");
    assert!(ws.list("").is_empty());
    assert_mentions(&reply(1), "Imported 2 files");
}

#[test]
fn a_terminal_shows_progress() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.sh("mkdir notes; touch notes/{1..50}");
    assert_mentions(&ws.on_terminal("stty cols 80; memmount import notes", ""), "/50");
    assert_mentions(&ws.on_terminal("stty cols 80; memmount export --to out", ""), "/50");
}
