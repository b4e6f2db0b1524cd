//! `memmount tidy`

use crate::support::*;

/// As `"kind name:line: detail"`.
pub fn findings(ws: &Workspace) -> Vec<String> {
    let line = |it: &Value| {
        let line = it["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
        format!("{} {}{line}: {}", it["kind"], it["path"], it["detail"])
    };
    ws.rows(&["tidy"])
        .iter()
        .map(|it| line(it).replace('"', "").replace("/memories/", ""))
        .collect()
}

#[test]
fn it_names_each_kind_and_changes_nothing() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("git init -q; echo 'fn log_in() {}' > auth.rs; git add auth.rs; git commit -qm one");
    ws.create("paths.md", "Sessions\r\nSee auth.rs\r\nand call log_in.");
    ws.create("one.md", "Deploys go out on Tuesdays, after the staging checks pass.\n");
    ws.create("two.md", "\u{feff}- Deploys go out on Tuesdays, after the staging checks pass");
    ws.create("key.md", &format!("Notes\n{}\n", crate::secrets::token()));
    ws.create("clash.md", "Port\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> other\n");
    let head = ws.head();
    ws.sh("memmount tidy; git rm -q auth.rs");
    let expected = [
        "secret key.md:2: holds a credential on line 2",
        "conflict_markers clash.md:2: holds the markers of a conflict in git",
        "missing_file paths.md:2: names auth.rs, which is gone",
        "missing_name paths.md:3: names log_in, which is no longer in the code",
        "duplicate two.md: nearly repeats one.md",
    ];
    assert_eq!(findings(&ws), expected);
    assert_eq!(ws.tool(json!({"command": "tidy"})).json["findings"], json!(ws.rows(&["tidy"])));
    let brief = ws.run(&["brief"]).ok();
    assert_mentions(
        &brief,
        "/memories/paths.md (missing_file: it names auth.rs, which is gone; and 1 more",
    );
    assert_eq!((brief.matches("missing_file").count(), ws.head()), (1, head));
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
