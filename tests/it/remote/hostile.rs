//! A remote that is not to be trusted.

use super::*;

#[test]
fn no_rewritten_emptied_or_deleted_branch_loses_a_memory() {
    for attack in [
        "git push -qf origin HEAD~1:memmount",
        "git checkout -q HEAD~1; echo other > c.md; git add .; git commit -qm other; git push -qf origin HEAD:memmount",
        "cd ..; git rm -qr .; git commit -qm empty; git push -q",
        "git rm -q *.md; git commit -qm empty; git push -q",
        "cd ..; git checkout -q --orphan new; git rm -qrf .; git commit -q --allow-empty -m empty; git push -qf origin new:memmount",
        "git rm -q *.md; mkdir -p ../memories; cd ../memories; echo other > c.md; git add .; git commit -qm readme; git push -q",
        "git push -q origin :memmount",
    ] {
        let host = Host::new();
        let [one, two] = &host.machines(Backend::Disk);
        one.sh("cd memories; echo old > a.md; echo gone > gone.md; memmount sync");
        one.sh("cd memories; echo new | tee a.md b.md; memmount sync; rm gone.md; memmount sync");
        sync(&[two]);
        host.in_clone(&attack.replace("HEAD~1", "HEAD~2"));
        sync(&[one, two, one]);
        for text in [files(one), files(two), host.in_clone("grep '' ./*.md")] {
            assert_eq!(text.replace("./c.md:other\n", ""), "./a.md:new\n./b.md:new\n", "{attack}");
        }
        assert_mentions(&(warnings(one) + &warnings(two)), "rewritten");
    }
}

#[test]
fn what_no_memory_can_be_is_skipped_and_named() {
    let host = Host::new();
    let [ws] = &host.machines(Backend::Disk);
    ws.write("kept.md", "kept\n");
    sync(&[ws]);
    host.in_clone(
        r#"ln -sf /etc/passwd kept.md; ln -s ../.. up; head -c 66M /dev/zero > huge; echo fine > fine.md
        mkdir @user; echo x > @user/a.md; git add .; cd ..; git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),memories/module"
        blob=$(echo evil | git hash-object -w --stdin); inner=$(printf '100644 blob %s\tconfig\n' $blob | git mktree)
        tree=$({ git ls-tree $(git write-tree):memories; printf '040000 tree %s\t%s\n' $inner .. $inner .GIT; } | git mktree)
        tree=$({ git ls-tree HEAD .memmount; printf '040000 tree %s\tmemories\n' $tree; } | git mktree)
        git push -q origin $(git commit-tree -p HEAD -m evil $tree):memmount"#,
    );
    sync(&[ws]);
    assert_eq!(
        (ws.list(""), ws.read("kept.md")),
        (vec!["fine.md".into(), "kept.md".into()], "kept\n".into())
    );
    for name in ["../config", ".GIT/config", "@user/a.md", "huge", "module", "up"] {
        assert_mentions(&warnings(ws), &format!("{name} ("));
    }
    let tip = host.tip();
    sync(&[ws]);
    assert_eq!((host.tip(), ws.root.join("config").exists()), (tip, false));
}

#[test]
fn a_machine_that_was_away_during_a_rewrite_rolls_nothing_back() {
    let squash =
        "git checkout -q --orphan new; git commit -qm all; git push -qf origin new:memmount";
    for rewrite in [squash, "git push -q origin :memmount"] {
        let host = Host::new();
        let [one, away] = &host.machines(Backend::Disk);
        for text in ["keep\nimportant\n", "keep\n"] {
            one.write("a.md", text);
            sync(&[one, away]);
        }
        away.unmount();
        one.write("a.md", "keep\nimportant\n");
        sync(&[one]);
        one.unmount();
        host.in_clone(rewrite);
        sync(&[away, one, away]);
        assert_eq!([one.read("a.md"), away.read("a.md")], ["keep\nimportant\n"; 2], "{rewrite}");
    }
}

#[test]
fn an_outsider_changes_no_pin_not_even_by_a_merge() {
    let host = Host::new();
    let [one, away] = &host.machines(Backend::Disk);
    one.write("a.md", "text\n");
    sync(&[one, away]);
    away.unmount();
    host.in_clone("echo new > b.md; git add .; git commit -qm new");
    one.sh("memmount pin a.md; memmount sync");
    host.0.sh("cd clone; git pull -q --no-rebase --no-edit; git push -q");
    sync(&[away, one]);
    for ws in [one, away] {
        assert_eq!(
            (ws.tool(json!({"command": "pins"})).ok(), ws.waiting()),
            ("/memories/a.md".into(), vec!["new b.md".into()])
        );
    }
}
