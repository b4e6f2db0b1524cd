//! `memmount undo --actor`

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use crate::support::*;

on_every_backend!(one_change_takes_back_all_that_the_actor_did);

const UNDO: [&str; 5] = ["undo", "--actor", "codex", "--since", "yesterday"];

fn codex(ws: &Workspace, request: Value) {
    ws.tool(by("codex", request)).ok();
}

fn files(ws: &Workspace) -> String {
    ws.sh("cd memories; find . -mindepth 1 | sort; grep -r '' . | sort -s -t: -k1,1 || true")
}

fn one_change_takes_back_all_that_the_actor_did(ws: &Workspace) {
    ws.sh("cd memories; mkdir d; seq 3 > a.md; echo b > d/b.md; echo c > c.md; memmount pin d");
    codex(ws, str_replace("/memories/a.md", "2", "bad"));
    codex(ws, delete("/memories/d"));
    codex(ws, rename("/memories/c.md", "/memories/e/c.md"));
    codex(ws, create("/memories/f/new.md", "bad\n"));
    codex(ws, create("/memories/shared.md", "bad\n"));
    ws.sh("cd memories; for name in a.md e/c.md shared.md; do echo mine >> $name; done");
    let before = files(ws);
    assert_mentions(&ws.run(&[&UNDO[..], &["--dry-run"]].concat()).ok(), "-bad\n+2\n");
    assert_eq!(files(ws), before);

    assert_mentions(&ws.run(&UNDO).ok(), "5 changes");
    let after = "./a.md\n./c.md\n./d\n./d/b.md\n./shared.md\n./a.md:1\n./a.md:2\n./a.md:3\n./a.md:mine\n\
        ./c.md:c\n./c.md:mine\n./d/b.md:b\n./shared.md:mine\n";
    assert_eq!((files(ws).as_str(), ws.waiting().len()), (after, 0));
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/d/b.md");
    assert_mentions(&ws.run(&UNDO).ok(), "Nothing changed");
    ws.run(&["undo"]).ok();
    assert_eq!(files(ws), before);
}

#[test]
fn a_collision_is_named_and_changes_nothing() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.write("a.md", "one\n");
    codex(&ws, insert("/memories/a.md", 1, "port 80\n"));
    codex(&ws, create("/memories/b.md", "other\n"));
    ws.write("a.md", "one\nport 8080\n");
    let before = files(&ws);
    ws.run(&UNDO).fails(1, "/memories/a.md:2: port 8080");
    ws.run(&["undo", "--actor", "kodex", "--since", "2h"]).fails(1, "codex");
    ws.run(&["undo", "--actor", "codex", "--since", "2999-01-01"]).fails(1, "no changes");
    ws.run(&["undo", "--actor", "codex", "--since", "soon"]).fails(2, "yesterday");
    assert_eq!(files(&ws), before);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, failure_persistence: None, ..ProptestConfig::default() })]

    /// Each turn: who, which file, what, and where in the file.
    #[test]
    fn exactly_the_others_lines_are_left(turns in prop::collection::vec((0..3, 0..3_usize, 0..7, 0..100_usize), 10..40)) {
        let ws = Workspace::mounted(Backend::Memory);
        codex(&ws, create("/memories/first.md", "so that there is something to undo"));
        let mut names = Vec::from_iter((0..3).map(|file| format!("f{file}.md")));
        let (mut texts, mut expected) = (vec![Vec::<String>::new(); 3], BTreeMap::<usize, BTreeSet<String>>::new());
        for (turn, (who, file, action, place)) in turns.into_iter().enumerate() {
            let (lines, actor) = (&mut texts[file], ["codex", "gemini-cli", "person"][who as usize]);
            let path = format!("/memories/{}", names[file]);
            match action {
                0 if !lines.is_empty() => {
                    names[file] = format!("d{}/f{file}-{turn}.md", place % 2);
                    ws.tool(by(actor, rename(&path, &format!("/memories/{}", names[file])))).ok();
                    continue;
                }
                1 | 2 if lines.len() > 1 => {
                    let line = lines.remove(place % lines.len());
                    expected.entry(file).or_default().retain(|other| actor == "codex" || *other != line);
                }
                _ => {
                    let line = format!("f{file} turn {turn} by {actor}\n");
                    expected.entry(file).or_default().extend((actor != "codex").then(|| line.clone()));
                    lines.insert(place % (lines.len() + 1), line);
                }
            }
            match actor {
                "person" => ws.write(&names[file], lines.concat()),
                _ => drop(ws.tool(by(actor, create(&path, &lines.concat()))).ok()),
            }
        }
        ws.run(&UNDO).ok();
        let left = ws.sh("grep -rh '' memories || true");
        let mut left = Vec::from_iter(left.split_inclusive('\n'));
        left.sort();
        prop_assert_eq!(left, Vec::from_iter(expected.values().flatten()));
    }
}

#[test]
fn a_line_that_leaves_and_comes_back_keeps_its_author() {
    for script in [
        "git stash -q; git stash pop -q",
        "memmount clear --yes; memmount undo",
        "memmount review reject a.md; memmount undo",
        "memmount undo --actor codex --since 1h; memmount undo",
        "sed -i.bak s/x/y/ a.md",
    ] {
        let ws = Workspace::mounted(Backend::Memory);
        ws.sh("cd memories; seq 2 | tee a.md; git init -q; git add .; git commit -qm one");
        codex(&ws, create("/memories/a.md", "1\nbad\n"));
        ws.sh(&format!("cd memories; {script}"));
        let actors =
            Vec::from_iter(ws.rows(&["blame", "a.md"]).iter().map(|it| it["actor"].to_string()));
        assert_eq!(actors, ["\"tee\"", "\"codex\""], "{script}");
        ws.run(&UNDO).ok();
        assert_eq!(ws.read("a.md"), "1\n2\n", "{script}");
    }
}
