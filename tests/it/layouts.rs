//! Which store each folder of a repository's layout belongs to.

use crate::support::*;
use crate::worktrees::create_over_mcp;

const REPOSITORY: &str =
    "git init -q app; mkdir app/web; touch app/web/a; git -C app add -A; git -C app commit -qm one";
const SUBMODULE: &str = "git init -q lib; git -C lib commit -q --allow-empty -m one
    git config --global protocol.file.allow always; git -C app submodule add -q ../lib; git -C app commit -qm lib";

/// The folder of the store that a command in `folder` uses, relative to the top.
fn store_of(ws: &Workspace, folder: &str) -> String {
    let status: Value =
        serde_json::from_str(&ws.sh(&format!("cd {folder}; memmount status --json || true")))
            .unwrap();
    let root = status["workspace"].as_str().unwrap().strip_prefix(ws.root.to_str().unwrap());
    root.unwrap().trim_start_matches('/').to_owned()
}

#[test]
fn every_folder_of_a_repository_has_one_store() {
    // The set-up, the repository's store, and its folders.
    let layouts: [(&str, &str, &[&str]); 10] = [
        ("git -C app worktree add -q ../fix", "app", &["app", "app/web", "fix", "fix/web"]),
        ("git -C app worktree add -q .trees/fix", "app", &["app/.trees", "app/.trees/fix/web"]),
        (
            "git clone -q --bare app hub/.bare; cd hub; echo 'gitdir: ./.bare' > .git; git worktree add -q main",
            "hub/.bare",
            &["hub", "hub/main", "hub/main/web"],
        ),
        (
            "git clone -q --bare app hub/.git; git -C hub worktree add -q main",
            "hub",
            &["hub", "hub/main/web"],
        ),
        (
            "SUBMODULE; git -C app worktree add -q ../fix; git -C fix submodule -q update --init
             git -C app/lib worktree add -q ../../lib-fix",
            "app",
            &["app/lib", "fix/lib", "lib-fix"],
        ),
        ("git clone -q app app/own; git -C app submodule add -q ./own own", "app", &["app/own/web"]),
        ("git -C app worktree add -q ../fix; mv app moved; chmod 1777 fix", "fix", &["fix/web"]),
        ("git init -q app/vendor", "app/vendor", &["app/vendor"]),
        ("git init -q --separate-git-dir apart.git apart; mkdir apart/a", "apart", &["apart/a"]),
        // As `jj workspace add` leaves it, with a relative path and with an absolute one.
        (
            "mkdir -p own/.jj/repo own/a one/.jj two/.jj two/a; printf ../../own/.jj/repo > one/.jj/repo
             printf $PWD/own/.jj/repo > two/.jj/repo",
            "own",
            &["own/a", "one", "two/a"],
        ),
    ];
    for (set_up, store, folders) in layouts {
        let ws = Workspace::new(Backend::Disk);
        ws.sh(&format!("{REPOSITORY}\n{}", set_up.replace("SUBMODULE", SUBMODULE)));
        // With no store yet, with one, and with another above the repository.
        for step in ["true", &format!("mkdir -m 700 {store}/.memmount"), "mkdir -m 700 .memmount"] {
            ws.sh(step);
            for folder in folders {
                assert_eq!(store_of(&ws, folder), store, "{folder} after `{step}` in: {set_up}");
            }
        }
    }
}

#[test]
fn an_editor_that_names_its_folder_gets_the_repositorys_store() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(&format!("{REPOSITORY}; git -C app worktree add -q ../fix; mkdir plain"));
    for (number, folder) in ["app/web", "fix", "plain"].into_iter().enumerate() {
        let script = create_over_mcp(&format!("/memories/{number}.md"), "text");
        ws.sh(&script.replace("memmount mcp", &format!("memmount -C {folder} mcp")));
    }
    assert_eq!(
        ws.sh("memmount -C app ls --json | jq length; memmount unmount --all > /dev/null"),
        "2\n"
    );
    assert_eq!(ws.sh("find . -name .memmount | sort"), "./app/.memmount\n./plain/.memmount\n");
}

#[test]
fn a_store_that_exists_goes_on_opening_and_status_names_what_it_hides() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(&format!("{REPOSITORY}; git -C app worktree add -q ../fix; memmount serve"));
    assert_eq!(store_of(&ws, "fix"), "");
    ws.sh("memmount -C app serve; memmount -C fix serve");
    assert_eq!(store_of(&ws, "fix/web"), "fix");
    let root = ws.root.display();
    assert_mentions(&ws.sh("cd fix; memmount status"), &format!("hides the one in {root}/app,"));
    let status = ws.sh("cd app; memmount status");
    assert!(
        status.contains(&format!("it hides {root})")) && !status.contains("warning"),
        "{status}"
    );
}

#[test]
fn a_checkout_that_git_refuses_is_named_and_is_still_one_repository() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh(REPOSITORY);
    for command in ["start", "status", "doctor"] {
        let said = ws
            .sh(&format!("cd app/web; GIT_TEST_ASSUME_DIFFERENT_OWNER=1 memmount {command} 2>&1"));
        assert_mentions(&said, "safe.directory");
    }
    assert_eq!(ws.sh("find . -name .memmount"), "./app/.memmount\n");
}

#[test]
fn a_git_that_is_too_old_to_answer_is_named_and_makes_no_store() {
    let ws = Workspace::new(Backend::Disk);
    let old = "#!/bin/sh\n[ $1 = version ] || exit 129; echo git version 2.9.1";
    ws.sh(&format!("{REPOSITORY}; mkdir ~/old; echo '{old}' > ~/old/git; chmod +x ~/old/git"));
    ws.try_sh("cd app/web; PATH=~/old:$PATH memmount start").fails(1, "git 2.31 or newer");
    assert_eq!(ws.sh("find . -name .memmount"), "");
}
