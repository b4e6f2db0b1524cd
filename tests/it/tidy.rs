//! `memmount tidy`

use crate::support::*;

/// As `"kind name: detail"`.
pub fn findings(ws: &Workspace) -> Vec<String> {
    let line = |it: &Value| format!("{} {}: {}", it["kind"], it["path"], it["detail"]);
    ws.rows(&["tidy"])
        .iter()
        .map(|it| line(it).replace('"', "").replace("/memories/", ""))
        .collect()
}

#[test]
fn it_names_each_kind_and_changes_nothing() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("git init -q; mkdir src; for f in old gone staged kept; do seq -f \"$f %g\" 9 > src/$f.rs; done
        echo src/built.rs > .gitignore; git add src; git commit -qm one
        git mv src/old.rs src/middle.rs; git rm -q src/gone.rs; git commit -qm two
        git mv src/middle.rs src/new.rs; git commit -qm three; git mv src/staged.rs src/moved.rs");
    ws.create("paths.md", "Auth is in `src/old.rs:3`\r\nRun `rustc src/gone.rs`\r\nSee src/staged.rs and src/typo.rs.");
    ws.create(
        "fine.md",
        "src/kept.rs, kept.rs and src/built.rs; https://example.org/src/gone.rs; src/*.rs; `cargo test src/any.rs`\n\
         Name it, for example src/login.rs. Node.js and/or docs/other.md\nsrc/gone.rs was removed. See paths.md",
    );
    ws.create("one.md", "Deploys go out on Tuesdays, after the staging checks pass.\n");
    ws.create(
        "two.md",
        "\u{feff}After the staging checks pass, we deploy: it goes out on Tuesdays.",
    );
    ws.create("key.md", &format!("Notes\n{}\n", crate::secrets::token()));
    ws.create("clash.md", "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n");
    let head = ws.head();
    let expected = [
        "secret key.md: holds a credential on line 2",
        "conflict_markers clash.md: holds the markers of a conflict in git",
        "missing_file paths.md: names src/old.rs, which is now src/new.rs",
        "missing_file paths.md: names src/gone.rs, which is gone",
        "missing_file paths.md: names src/staged.rs, which is now src/moved.rs",
        "duplicate two.md: nearly repeats one.md",
    ];
    assert_eq!(findings(&ws), expected);
    assert_eq!(ws.tool(json!({"command": "tidy"})).json["findings"], json!(ws.rows(&["tidy"])));
    let brief = ws.run(&["brief"]).ok();
    assert_mentions(
        &brief,
        "/memories/paths.md (missing_file: it names src/old.rs, which is now src/new.rs",
    );
    assert_eq!((brief.matches("missing_file").count(), ws.head()), (1, head));
}

#[test]
fn without_git_only_a_plain_mention_counts() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("mkdir src");
    ws.create("a.md", "Auth is in src/auth.rs.\nWe have no src/lib.rs\nRun python src/train.py");
    ws.create(
        "b.md",
        "The staging database of the billing service listens behind the proxy on port 5432",
    );
    ws.create(
        "c.md",
        "The staging database of the billing service listens behind the proxy on port 6543",
    );
    assert_eq!(findings(&ws), ["missing_file a.md: names src/auth.rs, which is gone"]);
}

#[test]
fn a_pass_over_everything_is_no_use() {
    let ws = Workspace::new(Backend::Disk);
    ws.mount_in_the_past("100d");
    for name in ["pinned", "viewed", "read", "found", "changed", "idle"] {
        ws.create(&format!("{name}.md"), name);
    }
    ws.sh("memmount pin pinned.md; memmount unmount; memmount mount");
    ws.sh("grep -r e memories; rg e memories; cat memories/*; cat memories/read.md; memmount search found");
    ws.view("viewed.md");
    ws.create("changed.md", "anew");
    ws.sh("memmount unmount; memmount mount");
    assert_eq!(
        findings(&ws),
        ["unused idle.md: has not been read, found or changed here for 100 days"]
    );
}

#[test]
fn with_a_model_it_finds_what_is_said_twice_in_other_words() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.create("a.md", "The user prefers tabs over spaces for indentation.\n");
    ws.create("b.md", "Invoices are paid at the end of each month.\n");
    ws.create("c.md", "When indenting code, this user likes tabs rather than spaces.\n");
    assert_eq!(findings(&ws), [""; 0]);
    ws.run(&["model", "install", fetched_model()]).ok();
    wait_until("it is found", || findings(&ws) == ["duplicate c.md: nearly repeats a.md"]);
}
