//! What the project's git, and a second git directory over it, do to the store and the memories.

use crate::support::*;

const SHADOW: &str = "git init -q ../shadow; export GIT_DIR=../shadow/.git GIT_WORK_TREE=$PWD";

#[test]
fn a_second_git_directory_adds_the_project_but_not_the_store() {
    let ws = Workspace::new(Backend::Disk);
    // The guard as the last release made it.
    ws.sh("git init -q; echo x > code; git add code; git commit -qm first
           mkdir -m 700 .memmount; mkdir -p .memmount/.git/{objects,refs}
           echo 'ref: refs/heads/main' > .memmount/.git/HEAD");
    ws.start(&["serve", "--tracked"]).ok();
    ws.create("a.md", "one");
    let added = ws.sh(&format!(
        "{SHADOW}; git add .; git commit -qm checkpoint; git reset -q --hard; git clean -fdxq
         git status --porcelain; git ls-files"
    ));
    assert_eq!(added, ".memmount\ncode\nmemories/a.md\n");
    ws.sh("git stash -a; git stash drop; git clean -fdx; memmount stop");
    assert_eq!(ws.texts("a.md"), ["one"]);
}

#[test]
fn the_guard_follows_a_later_git_init() {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&["serve", "--tracked"]).ok();
    ws.create("a.md", "one");
    ws.sh("git init -q");
    wait_until("it is guarded", || !ws.sh("git clean -ndx").contains("remove .memmount"));
    assert_eq!(ws.sh("git add -A; git ls-files"), "memories/a.md\n");
}

fn warnings(ws: &Workspace) -> String {
    ws.status()["warnings"].to_string()
}

#[test]
fn conflict_markers_show_in_status_until_they_are_resolved() {
    for (start, stopped, top) in [
        ("mount", false, "."),
        ("serve", false, "."),
        ("mount", true, "."),
        ("mount", false, "memories"),
    ] {
        let ws = Workspace::new(Backend::Disk);
        ws.start(&[start, "--tracked"]).ok();
        let markers = "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n";
        ws.write("quoted.md", format!("```\n{markers}```\n"));
        ws.sh(&format!(
            "save() {{
                 echo $1 > memories/a.md; printf '```\n%s\n```\n' $1 > memories/fenced.md
                 git add .; git commit -qm $1
             }}
             git() {{ command git -C {top} \"$@\"; }}; git init -q
             save base; git switch -qc other; save theirs; git switch -q main; save ours"
        ));
        ws.write("untracked.md", markers);
        assert_eq!(warnings(&ws), "[]");
        stopped.then(|| ws.unmount());
        assert_eq!(ws.try_sh(&format!("git -C {top} merge other")).code, Some(1));
        stopped.then(|| ws.resume());
        assert_mentions(&warnings(&ws), "markers in /memories/a.md, /memories/fenced.md;");

        ws.create("fenced.md", "resolved\n");
        ws.sh(&format!("git -C {top} commit -qam merged"));
        ws.unmount();
        ws.start(&[start, "--tracked"]).ok();
        assert_mentions(&warnings(&ws), "markers in /memories/a.md;");
        ws.create("a.md", "resolved\n");
        assert_eq!(warnings(&ws), "[]");
    }
}
