//! An agent reaches `/memories` and nothing else.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

on_every_backend!(
    refuses_other_roots,
    refuses_every_spelling_of_the_parent,
    refuses_bad_names,
    collapses_separators_and_echoes_the_spelling,
    never_decodes_a_name,
    follows_no_symlink,
    renames_and_deletes_a_symlink_itself,
    stays_out_of_git_folders,
);

/// The error of each command, with `path` in each place that takes one.
#[track_caller]
fn refusals(ws: &Workspace, path: &str) -> [String; 7] {
    ws.create("source.md", "text");
    let errors = [
        view(path),
        create(path, "changed"),
        str_replace(path, "text", "changed"),
        insert(path, 0, "changed"),
        delete(path),
        rename(path, "/memories/target.md"),
        rename("/memories/source.md", path),
    ]
    .map(|request| ws.tool(request).error());
    let host_path = ws.root.to_str().unwrap();
    assert!(!errors.concat().contains(host_path), "{errors:?}");
    errors
}

fn refuses_other_roots(ws: &Workspace) {
    for path in ["", "/", "a.md", "memories/a.md", "/memoriesX", "/memoriesX/a.md", "/Memories/a"] {
        for error in refusals(ws, path) {
            assert_eq!(error, format!("Path must start with /memories, got: {path}"));
        }
    }
    assert_eq!(ws.list(""), ["source.md"]);
}

fn refuses_every_spelling_of_the_parent(ws: &Workspace) {
    fs::write(ws.root.join("outside"), "text").unwrap();
    for rest in [
        "..",
        "../outside",
        "d/../../outside",
        "d/../source.md",
        "%2e%2e/outside",
        "%2E%2E%2Foutside",
        ".%2e/outside",
        "..%2foutside",
        "..%5coutside",
        "..\\outside",
        "d\\..\\..\\outside",
    ] {
        let path = format!("/memories/{rest}");
        for error in refusals(ws, &path) {
            assert_eq!(error, format!("Path {path} would escape /memories directory"));
        }
    }
    assert_eq!(ws.sh("cat outside"), "text");
    assert_eq!(ws.list(""), ["source.md"]);
}

fn refuses_bad_names(ws: &Workspace) {
    let of_length = |bytes: usize| {
        let folders = format!("{}/", "d".repeat(199)).repeat(5);
        format!("{folders}{}", "f".repeat(bytes - "/memories/".len() - 1000))
    };
    for name in ["a\0b", "a\nb", "a\x1bb", "a\x7fb", &"é".repeat(128), &of_length(1025)] {
        refusals(ws, &format!("/memories/{name}"));
    }
    assert_eq!(ws.list(""), ["source.md"]);

    for longest in ["n".repeat(255), of_length(1024)] {
        ws.create(&longest, "fits");
        assert_eq!(ws.read(&longest), "fits");
    }
}

fn collapses_separators_and_echoes_the_spelling(ws: &Workspace) {
    assert_eq!(
        ws.tool(create("/memories//d/./a.md", "x")).ok(),
        "File created successfully at: /memories//d/./a.md"
    );
    assert_eq!(ws.read("d/a.md"), "x");
    let content = ws.tool(delete("/memories/d/")).ok();
    assert_eq!(content, "Successfully deleted /memories/d/");
}

fn never_decodes_a_name(ws: &Workspace) {
    let names = ["...", ".gitignore", "50%25.md", "a%2fb", "a..b", "a\\b"];
    for name in names {
        ws.create(name, "x");
    }
    assert_eq!(ws.list(""), names);
}

fn follows_no_symlink(ws: &Workspace) {
    ws.sh("mkdir outside; printf text > outside/a.md");
    ws.create("inside/a.md", "text");
    for (name, target) in [
        ("out-file", ws.root.join("outside/a.md")),
        ("out-folder", ws.root.join("outside")),
        ("in-file", "inside/a.md".into()),
        ("in-folder", "inside".into()),
    ] {
        symlink(target, ws.path(name)).unwrap();
        let link = format!("/memories/{name}");
        refusals(ws, &format!("{link}/a.md"));
        for request in [
            view(&link),
            create(&link, "changed"),
            str_replace(&link, "text", "changed"),
            insert(&link, 0, "changed"),
        ] {
            let error = ws.tool(request).error();
            assert!(!error.contains("outside"), "shows the target: {error}");
        }
    }
    let listing = ws.tool(view("/memories")).ok();
    assert!(!listing.contains("-folder/a.md"), "{listing}");
    assert_eq!(ws.sh("cat outside/* memories/inside/*"), "texttext");
}

fn renames_and_deletes_a_symlink_itself(ws: &Workspace) {
    ws.sh("mkdir outside; printf text > outside/a.md; ln -s ../outside memories/link");
    ws.tool(rename("/memories/link", "/memories/moved")).ok();
    assert_eq!(ws.sh("readlink memories/moved"), "../outside\n");
    ws.tool(delete("/memories/moved")).ok();
    assert!(ws.list("").is_empty());
    assert_eq!(ws.sh("cat outside/a.md"), "text");
}

fn stays_out_of_git_folders(ws: &Workspace) {
    ws.sh("mkdir -p memories/d/repo/.git; printf text > memories/d/repo/.git/config");
    for name in [".git", ".git/hooks/pre-commit", "d/repo/.git", "d/repo/.git/config"] {
        for error in refusals(ws, &format!("/memories/{name}")) {
            assert_mentions(&error, ".git");
        }
    }
    for holder in ["/memories/d", "/memories/d/repo"] {
        ws.tool(delete(holder)).refused(".git");
        ws.tool(rename(holder, "/memories/moved")).refused(".git");
    }
    assert_eq!(ws.list(""), ["d", "source.md"]);
    assert_eq!(ws.read("d/repo/.git/config"), "text");
}
