//! Where `git push` works, a sync does too, and it publishes nothing unasked.

use super::*;

/// Gets in only through an agent's socket that still exists.
const SSH: &str = r#"#!/bin/sh
[ "$1" = -G ] && exit 1
[ -e "${SSH_AUTH_SOCK:-}" ] || { echo 'git@host: Permission denied (publickey).' >&2; exit 255; }
for last; do :; done; exec sh -c "$last"
"#;
const HOOK: &str = "memmount hook <<< '{\"hook_event_name\":\"SessionStart\"}'";

/// Puts a program into `~/bin`, which only scripts that ask for it have on their `PATH`.
fn install(ws: &Workspace, name: &str, script: &str) {
    ws.sh(&format!("mkdir -p ~/bin; cat > ~/bin/{name} <<'END'\n{script}\nEND\nchmod +x ~/bin/*"));
}

/// Whether the branch of a repository beside the project has this text.
fn has_text(ws: &Workspace, repository: &str, text: &str) -> bool {
    ws.try_sh(&format!("git -C ../{repository} grep {text} memmount")).stdout.contains(text)
}

/// A daemon that was started in the ssh login `monday`.
fn over_ssh() -> Host {
    let host = Host::new();
    install(&host.0, "ssh", SSH);
    host.0.sh(&format!(
        "touch ~/monday; export PATH=~/bin:$PATH SSH_AUTH_SOCK=~/monday
        memmount serve; memmount remote add git@host.invalid:{}",
        host.url()
    ));
    host
}

#[test]
fn sync_the_hook_and_unmount_bring_a_new_login() {
    let ws = &over_ssh().0;
    let log_in = |old, new| format!("mv ~/{old} ~/{new}; export SSH_AUTH_SOCK=~/{new}");
    ws.sh(&format!("{}; echo first | memmount write a.md; memmount sync", log_in("monday", "b")));
    assert!(has_text(ws, "remote.git", "first"));
    ws.sh(&format!("{}; echo second | memmount write a.md; CLAUDECODE=1 {HOOK}", log_in("b", "c")));
    wait_until("the hook's login is used", || has_text(ws, "remote.git", "second"));
    ws.sh(&format!("{}; echo third | memmount write a.md; memmount unmount", log_in("c", "d")));
    assert!(has_text(ws, "remote.git", "third"));
}

#[test]
fn a_shell_without_a_login_does_not_take_the_daemons() {
    let ws = &over_ssh().0;
    ws.sh("for n in 1 2 3 4; do SSH_AUTH_SOCK=~/gone-$n memmount sync; done
        echo kept | memmount write a.md; memmount sync");
    assert!(has_text(ws, "remote.git", "kept"));
    ws.try_sh("rm ~/monday; memmount sync").fails(1, "cannot ask for a password");
}

#[test]
fn only_a_person_names_the_program_that_connects() {
    let ws = &over_ssh().0;
    install(ws, "other", "#!/bin/sh\ntouch ~/ran; exec ssh \"$@\"");
    let login = "export SSH_AUTH_SOCK=~/monday GIT_SSH_COMMAND=~/bin/other GIT_SSH=~/bin/other";
    ws.sh(&format!("{login} CLAUDECODE=1; {HOOK}; memmount sync; test ! -e ~/ran"));
    ws.sh(&format!("{login}; memmount sync; test -e ~/ran"));
}

#[test]
fn pushes_go_where_git_push_would_send_them_now() {
    let ws = &Host::new().0;
    ws.sh("git init -q; for name in main second moved; do git init -q --bare ../$name.git; done
        git remote add origin ../remote.git; git remote set-url --push origin ../main.git
        memmount serve; memmount remote add origin --yes
        for text in one two; do echo $text | memmount write a.md; memmount sync; done");
    assert!(has_text(ws, "main.git", "two") && !has_text(ws, "remote.git", "two"));
    ws.sh("git remote set-url --add --push origin ../second.git; memmount unmount; memmount serve
        echo three | memmount write a.md; memmount sync");
    assert!(has_text(ws, "main.git", "three") && has_text(ws, "second.git", "three"));
    ws.sh("git config --unset-all remote.origin.pushurl; git remote set-url origin ../moved.git
        echo four | memmount write a.md; memmount sync");
    assert!(has_text(ws, "remote.git", "four") && !has_text(ws, "moved.git", "four"));
}

#[test]
fn an_alias_is_followed_as_it_is_at_each_sync() {
    let ws = &Host::new().0;
    ws.sh("git init -q; git config url.$PWD/../remote.insteadOf work:notes
        git remote add origin work:notes.git; memmount serve; memmount remote add origin --yes
        mv ../remote.git ../moved.git; git config --remove-section url.$PWD/../remote
        git config url.$PWD/../moved.pushInsteadOf work:notes
        echo followed | memmount write a.md; memmount sync");
    assert!(has_text(ws, "moved.git", "followed"));
}

#[test]
fn either_hash_works_whatever_git_defaults_to() {
    for (theirs, default) in [("sha256", "sha1"), ("sha1", "sha256")] {
        let (host, other) = (Host::new(), Workspace::new(Backend::Disk));
        let ws = &host.0;
        ws.sh(&format!(
            "rm -r ../remote.git; git init -q --bare --object-format={theirs} ../remote.git"
        ));
        let join = format!("export GIT_DEFAULT_HASH={default}; memmount remote add {}", host.url());
        ws.sh(&format!("{join}; echo hashed | memmount write a.md; memmount sync"));
        assert_eq!(other.sh(&format!("{join} > /dev/null; memmount show a.md")), "hashed\n");
    }
}

#[test]
fn the_users_settings_for_work_trees_change_nothing() {
    let ws = &Host::new().0;
    ws.sh(
        "git config --global core.ignorecase true; git config --global safe.bareRepository explicit
        git init -q; memmount serve; memmount remote add ../remote.git
        for name in todo TODO; do echo $name-text | memmount write $name.md; memmount sync; done",
    );
    let texts = ws.sh("git --git-dir ../remote.git grep -h -e -text memmount");
    assert!(texts.contains("todo-text") && texts.contains("TODO-text"), "{texts}");
}

#[test]
fn plain_memories_reach_the_projects_remote_only_once_the_user_agrees() {
    let host = Host::new();
    let ws = &host.0;
    ws.sh(
        "git init -q; git remote add upstream ../remote.git; git config url.$PWD/../.insteadOf up:",
    );
    for url in ["upstream", "../remote.git/", &format!("file://{}", host.url()), "up:remote.git"] {
        ws.run(&["remote", "add", url]).fails(1, "--yes");
    }
    ws.run(&["--personal", "remote", "add", &host.url()]).fails(1, "--yes");
    assert_eq!(ws.sh("git -C ../remote.git branch; ls -A"), ".git\n");
    let terminal = Terminal::open(ws, "memmount remote add upstream");
    terminal.wait_for("[y/N]");
    terminal.press(&["y", "Enter"]);
    terminal.wait_for("Synced");
    ws.run(&["remote", "add", "upstream"]).ok();

    let sealed = Workspace::mounted(Backend::Encrypted);
    sealed.sh(&format!("git init -q; git remote add origin {}", host.url()));
    sealed.run(&["remote", "add", "origin", "--branch", "sealed"]).ok();
}

#[test]
fn a_failed_last_push_fails_unmount_but_not_migrate() {
    let ws = &Host::new().0;
    ws.sh("memmount serve; memmount remote add ../remote.git; hook=../remote.git/hooks/pre-receive
        printf '#!/bin/sh\\necho token expired; exit 1' > $hook; chmod +x $hook
        echo found | memmount write a.md");
    ws.run(&["unmount"]).fails(1, "token expired");
    assert_eq!(ws.status()["running"], false);
    let migrated = ws.try_sh("memmount serve; memmount migrate --to encrypted --key-file ../key");
    assert_mentions(&migrated.stderr, "last push");
    let status = ws.status();
    assert_eq!(json!([status["running"], status["backend"]]), json!([true, "encrypted"]));
}

#[test]
fn a_git_that_is_too_old_is_named() {
    let ws = &Host::new().0;
    install(ws, "git", "#!/bin/sh\necho git version 2.30.2");
    ws.try_sh("PATH=~/bin:$PATH memmount remote add ../remote.git").fails(1, "git 2.31 or newer");
    assert_mentions(&ws.sh("PATH=~/bin:$PATH memmount doctor"), "git 2.31 or newer");
}

#[test]
fn a_git_that_fails_is_not_taken_for_no_repository() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; memmount serve --mirror AGENTS.md; echo one | memmount write a.md
        memmount sync; cp .git/config ../config; echo '[broken' >> .git/config
        sed -i s/^one/two/ AGENTS.md");
    ws.run(&["sync"]).fails(1, "bad config");
    assert_eq!(ws.sh("memmount show a.md"), "one\n");
    let broken = "cd ..; git init -q other; mkdir other/sub; echo '[broken' >> other/.git/config";
    ws.try_sh(&format!("{broken}; cd other/sub; memmount start")).fails(1, "bad config");
    assert_eq!(ws.sh("cp ../config .git/config; memmount sync; memmount show a.md"), "two\n");
}
