//! What memories cite in the project, and what becomes of that.

use crate::support::*;
use crate::tidy::findings;

on_every_backend!(citations_outlast_a_restart_and_a_rename);

/// A repository with these files, each of which git can follow through a rename.
fn project(files: &[&str]) -> Workspace {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("git init -q");
    for file in files {
        ws.sh(&format!("f='{file}'; mkdir -p \"$(dirname \"$f\")\"; seq -f \"$f %g\" 9 > \"$f\""));
    }
    ws.sh("git add -A; git commit -q --allow-empty -m one");
    ws
}

/// Returns once its citations are recorded, which `tidy` waits for.
fn note(ws: &Workspace, name: &str, text: &str) {
    ws.create(name, text);
    ws.run(&["tidy"]).ok();
}

/// What an MCP client gets beside the text of a view.
fn label(ws: &Workspace, name: &str) -> String {
    let view = json!({"command": "view", "path": format!("/memories/{name}"), "advise": true});
    ws.tool(view).json["advice"].as_str().unwrap().to_owned()
}

#[test]
fn any_path_that_existed_is_cited_however_it_is_written() {
    let files = [
        "app/[id]/page.tsx",
        "app/(shop)/$cart.tsx",
        "docs/Oven Guide.md",
        "docs/设计.md",
        "src/oven.py",
        "Makefile",
    ];
    let ws = project(&files);
    let absolute = format!("{}/src/oven.py", ws.root.display());
    let lines = [
        ("The page is `app/[id]/page.tsx`.", files[0]),
        ("The cart is app/(shop)/$cart.tsx, not a page", files[1]),
        ("Read docs/Oven Guide.md first.", files[2]),
        ("请看docs/设计.md的说明", files[3]),
        ("计时器在src/oven.py中。", files[4]),
        ("- [timer](./src/oven.py#L3)", files[4]),
        ("If you add one, run `pytest src/oven.py::test_it`", files[4]),
        (&absolute, files[4]),
        ("It is in **oven.py**:12", "oven.py"),
        ("All is in `src/`.", "src"),
        ("See `Makefile`", files[5]),
    ];
    for (number, (line, _)) in lines.iter().enumerate() {
        note(&ws, &format!("{number:02}.md"), &format!("\u{feff}Note {number}\r\n{line}"));
    }
    note(
        &ws,
        "other.md",
        "https://example.org/src/oven.py, ~/src/oven.py, ../src/oven.py, lib/src/oven.py and src/new.py",
    );
    ws.sh("git rm -qr .; git commit -qm two");
    let expected = lines.iter().enumerate();
    let expected =
        expected.map(|(n, it)| format!("missing_file {n:02}.md:2: names {}, which is gone", it.1));
    assert_eq!(findings(&ws), Vec::from_iter(expected));
}

#[test]
fn what_was_gone_already_or_is_only_built_is_not_missing() {
    let ws = project(&["src/oven.py", "src/tray.py", "timer.py"]);
    ws.sh("git rm -q src/oven.py; git commit -qm two; rm src/tray.py; echo '*.log' > .gitignore; touch run.log");
    note(
        &ws,
        "a.md",
        "`src/oven.py` wurde entfernt.\nsrc/tray.py 已删除。\nSee run.log and timer.py",
    );
    ws.sh("rm run.log; git mv timer.py src/timer.py");
    assert_eq!(findings(&ws), [""; 0]);
}

#[test]
fn a_name_is_missing_once_no_code_has_it() {
    let ws = project(&[]);
    let code = "# Hosted on GitHub\nclass OvenTimer: pass\ndef heat_up(): pass\ndef cool_down(): pass\n\
                def bake(): print(\"on macOS\", env[\"MAX_HEAT\"])\ndef preheat(): pass";
    ws.sh(&format!("echo '{code}' > oven.py"));
    note(
        &ws,
        "a.md",
        "OvenTimer\n`oven.heat_up()`\ncool_down\n`bake`\nMAX_HEAT\nWe preheat on GitHub and macOS, with no_such_name.",
    );
    ws.sh("echo 'def heat_up(): pass # was cool_down
           # OvenTimer is gone
           def bake_bread(): pass' > stove.py; rm oven.py; echo 'Removed cool_down, bake' | tee CHANGELOG > NEWS.md");
    let missing = [(1, "OvenTimer"), (3, "cool_down"), (4, "bake"), (5, "MAX_HEAT")];
    let line = |(line, name)| {
        format!("missing_name a.md:{line}: names {name}, which is no longer in the code")
    };
    assert_eq!(findings(&ws), missing.map(line));
}

#[test]
fn it_needs_no_git() {
    let ws = Workspace::mounted(Backend::Disk);
    ws.sh("mkdir src; echo 'fn log_in() {}' > src/auth.rs");
    note(&ws, "a.md", "log_in is in auth.rs, and src/lib.rs is to come.");
    ws.sh("rm src/auth.rs");
    let expected = [
        "missing_file a.md:1: names auth.rs, which is gone",
        "missing_name a.md:1: names log_in, which is no longer in the code",
    ];
    assert_eq!(findings(&ws), expected);
}

fn citations_outlast_a_restart_and_a_rename(ws: &Workspace) {
    ws.sh("touch oven.py");
    note(ws, "a.md", "The timer is in oven.py.\n");
    ws.sh("rm oven.py; memmount mv a.md b.md");
    if !matches!(ws.backend, Backend::Memory) {
        ws.unmount();
        ws.resume();
    }
    assert_eq!(findings(ws), ["missing_file b.md:1: names oven.py, which is gone"]);
}

#[test]
fn a_line_stays_stale_until_it_is_reworded() {
    let ws = project(&["src/oven.py"]);
    note(&ws, "a.md", "The timer is in src/oven.py.\n");
    ws.sh("git rm -q src/oven.py; git commit -qm two");
    ws.tool(insert("/memories/a.md", 0, "Ovens\n")).ok();
    ws.sh("sed -i '1i Baking' memories/a.md; vim -Es -c '1s/^/# /' -c wq memories/a.md");
    assert_eq!(findings(&ws), ["missing_file a.md:3: names src/oven.py, which is gone"]);
    ws.tool(str_replace("/memories/a.md", "is in", "was in")).ok();
    assert_eq!(findings(&ws), [""; 0]);
}

#[test]
fn an_older_note_gets_its_citations_from_the_commit_of_its_time() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; mkdir src notes; commit() { git add src; GIT_COMMITTER_DATE=\"$1-01-01T00:00Z\" git commit -qm $1; }
           echo 'def heat_up(): pass' > src/oven.py; echo 1 > src/tray.py; commit 2020
           rm src/oven.py; echo 2 > src/tray.py; commit 2022
           echo 'heat_up is in src/oven.py, see tray.py' > notes/old.md; touch -d 2021-01-01 notes/old.md
           echo 'We dropped heat_up and src/oven.py' > notes/later.md; touch -d 2023-01-01 notes/later.md
           memmount mount; cp -p notes/* memories/");
    let stale = Vec::from_iter(findings(&ws).into_iter().filter(|it| !it.starts_with("unused")));
    let expected = [
        "missing_file old.md:1: names src/oven.py, which is gone",
        "missing_name old.md:1: names heat_up, which is no longer in the code",
    ];
    assert_eq!(stale, expected);
    assert_mentions(&label(&ws, "old.md"), "changed since: tray.py");
}

#[test]
fn each_worktree_is_judged_by_its_own_files() {
    let ws = project(&["auth.py", "oven.py"]);
    ws.sh("git worktree add -q ../tree; cd ../tree; echo 'def new_thing(): pass' > new.py
           echo 'new_thing is in new.py' | memmount write new.md");
    note(&ws, "a.md", "auth.py\noven.py");
    ws.sh("echo 'def main_only(): pass' | tee later.py >> oven.py; git add later.py; git commit -qam two");
    note(&ws, "later.md", "main_only is in later.py");
    ws.sh("git rm -q auth.py; git -C ../tree mv oven.py stove.py");
    assert_eq!(findings(&ws), ["missing_file a.md:1: names auth.py, which is gone"]);
    for command in
        ["tidy", "brief", "search oven 2>&1", r#"call '{"command":"search","query":"oven"}'"#]
    {
        let said = ws.sh(&format!("cd ../tree; memmount {command}"));
        assert!(said.contains("which is now stove.py") && !said.contains("is gone"), "{said}");
        assert!(!said.contains("missing_name"), "{said}");
    }
}

#[test]
fn fix_rewrites_renamed_paths_as_one_change_and_nothing_else() {
    let ws = project(&["src/old.rs", "src/gone.rs", "src/staged.rs"]);
    let a = "\u{feff}See `src/old.rs:3` and src/gone.rs\r\nlib/src/old.rs, ./src/old.rs";
    note(&ws, "a.md", a);
    note(&ws, "b.md", "---\npaths: [src/staged.rs]\n---\n");
    ws.sh("git mv src/old.rs src/middle.rs; git rm -q src/gone.rs; git commit -qm two
           git mv src/middle.rs src/new.rs; git commit -qm three; git mv src/staged.rs moved.rs");
    let before = findings(&ws);
    assert_mentions(&ws.run(&["tidy", "--fix"]).ok(), "Corrected 2 paths in 2 memories");
    assert_eq!(
        ws.read("a.md"),
        "\u{feff}See `src/new.rs:3` and src/gone.rs\r\nlib/src/old.rs, ./src/new.rs"
    );
    assert_eq!(ws.read("b.md"), "---\npaths: [moved.rs]\n---\n");
    assert_eq!(findings(&ws), ["missing_file a.md:1: names src/gone.rs, which is gone"]);
    assert_eq!(
        label(&ws, "b.md"),
        format!("(written by {} a moment ago)", ws.history("b.md")[1].actor)
    );
    ws.run(&["undo"]).ok();
    assert_eq!((ws.read("a.md"), findings(&ws)), (a.to_owned(), before));
}

#[test]
fn a_renamed_folder_is_followed_and_a_line_with_both_paths_is_left() {
    let ws = project(&["src/auth/a.rs", "src/auth/sub/b.rs", "old.rs"]);
    ws.sh("cp old.rs new.rs");
    note(&ws, "a.md", "---\npaths: [\"src/auth/**\"]\n---\nold.rs becomes new.rs\n");
    ws.sh("git mv src/auth src/login; git rm -q old.rs; git add new.rs; memmount tidy --fix");
    assert_eq!(ws.read("a.md"), "---\npaths: [\"src/login/**\"]\n---\nold.rs becomes new.rs\n");
    assert_eq!(findings(&ws), [""; 0]);
}

#[test]
fn a_reader_is_told_the_author_the_age_and_what_has_changed() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; seq 9 > auth.py; echo 1 > oven.py; echo 1 > tray.py; git add -A; git commit -qm one");
    ws.mount_in_the_past("3d");
    ws.tool(by("codex", create("/memories/a.md", "Sessions: auth.py, oven.py, tray.py"))).ok();
    ws.sh("memmount tidy; memmount unmount; memmount mount
           git mv auth.py login.py; echo 2 > oven.py; printf '1\\r\\n' > tray.py");
    let expected = "(written by codex 3 days ago; missing_file: it names auth.py, which is now \
                    login.py; changed since: oven.py)";
    assert_eq!(label(&ws, "a.md"), expected);
    assert_mentions(&ws.tool(json!({"command": "search", "query": "sessions"})).ok(), expected);
    assert!(!ws.tool(view("/memories/a.md")).json.to_string().contains("login.py"));
}

#[test]
fn a_redacted_name_leaves_the_citations() {
    let ws = Workspace::mounted(Backend::Disk);
    let secret = "zq8v_n2xlp4rt";
    ws.sh(&format!("echo 'key = {secret}' > ../code.py; ln ../code.py code.py"));
    note(&ws, "a.md", &format!("The key is {secret}, in code.py."));
    ws.sh(&format!("memmount unmount; memmount mount; rm code.py ../code.py; echo {secret} | memmount redact --yes --text -"));
    assert_eq!(ws.traces(secret), "");
    ws.unmount();
    assert_eq!(ws.traces(secret), "");
}
