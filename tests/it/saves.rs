//! Programs save in many steps. Each save is one version, and the next `view` shows it.

use crate::support::*;

on_every_backend!(
    vim_writing_in_place,
    vim_writing_a_new_file,
    neovim,
    sed_in_place,
    redirection,
    appending,
    several_programs_on_one_redirection,
    rsync_over_the_file,
    mv_from_outside,
    remove_and_create_again,
    bare_truncation,
    two_saves_are_two_versions,
    others_see_the_old_file_during_a_backup_rename,
    a_backup_rename_left_alone_takes_effect,
    scratch_is_stored_without_history,
    what_the_tool_wrote_is_never_scratch,
);

#[track_caller]
fn assert_one_version(ws: &Workspace, script: &str, saved: &str) {
    ws.create("a.md", "old\n");
    ws.sh(script);
    assert_eq!(ws.view("a.md"), saved);
    assert_eq!(ws.actions("a.md"), ["edit via mount", "create via tool"]);
    assert_eq!(ws.texts("a.md"), [saved, "old\n"]);
    assert_eq!(ws.list(""), ["a.md"]);
}

fn save_in_editor(ws: &Workspace, editor: &str, backupcopy: &str) {
    // By default the editors make no backup under /tmp, which would hide the steps under test.
    let options =
        format!("backupskip= writebackup backupdir=. directory=. backupcopy={backupcopy}");
    let script = format!(
        "{editor} -u NONE -i NONE -N -es --cmd 'set {options} updatecount=200' \
         -c s/old/new/ -c wq memories/a.md"
    );
    assert_one_version(ws, &script, "new\n");
}

fn vim_writing_in_place(ws: &Workspace) {
    save_in_editor(ws, "vim", "yes");
}

fn vim_writing_a_new_file(ws: &Workspace) {
    save_in_editor(ws, "vim", "no");
}

fn neovim(ws: &Workspace) {
    save_in_editor(ws, "nvim", "auto");
}

fn sed_in_place(ws: &Workspace) {
    assert_one_version(ws, "sed -i s/old/new/ memories/a.md", "new\n");
}

fn redirection(ws: &Workspace) {
    assert_one_version(ws, "echo new > memories/a.md", "new\n");
}

fn appending(ws: &Workspace) {
    assert_one_version(ws, "echo new >> memories/a.md", "old\nnew\n");
}

fn several_programs_on_one_redirection(ws: &Workspace) {
    let script = "{ echo a; env echo b; env echo c; } > memories/a.md";
    assert_one_version(ws, script, "a\nb\nc\n");
}

fn rsync_over_the_file(ws: &Workspace) {
    assert_one_version(ws, "echo newer > a.md; rsync -a a.md memories/", "newer\n");
}

fn mv_from_outside(ws: &Workspace) {
    assert_one_version(ws, "echo new > a.md; mv a.md memories/", "new\n");
}

fn remove_and_create_again(ws: &Workspace) {
    assert_one_version(ws, "rm memories/a.md; echo new > memories/a.md", "new\n");
}

fn bare_truncation(ws: &Workspace) {
    ws.create("a.md", "old\n");
    ws.sh(": > memories/a.md");
    assert_eq!(ws.read("a.md"), "");
    // This commits at RELEASE, which the kernel sends after `close` has returned.
    wait_until("the tool sees it empty", || ws.view("a.md").is_empty());
    assert_eq!(ws.texts("a.md"), ["", "old\n"]);
}

fn two_saves_are_two_versions(ws: &Workspace) {
    ws.sh("cd memories; echo 1 > a.md; echo 2 > a.md; sed -i s/2/3/ a.md; sed -i s/3/4/ a.md");
    assert_eq!(ws.texts("a.md"), ["4\n", "3\n", "2\n", "1\n"]);
}

fn others_see_the_old_file_during_a_backup_rename(ws: &Workspace) {
    ws.create("a.md", "old\n");
    std::fs::rename(ws.path("a.md"), ws.path("a.md~")).unwrap();
    assert_eq!(ws.view("a.md"), "old\n");
    assert_eq!(ws.list(""), ["a.md~"]);
    ws.write("a.md", "new\n");
    assert_eq!(ws.view("a.md"), "new\n");
    assert_eq!(ws.read("a.md~"), "old\n");
}

fn a_backup_rename_left_alone_takes_effect(ws: &Workspace) {
    ws.create("a.md", "old\n");
    ws.sh("mv memories/a.md memories/a.md~");
    wait_until("the tool sees it gone", || !ws.has("a.md"));
    assert_eq!(ws.read("a.md~"), "old\n");
    assert_eq!(ws.texts("a.md").last().unwrap(), "old\n");
}

fn scratch_is_stored_without_history(ws: &Workspace) {
    ws.sh("mkdir memories/.git");
    for name in [".git/HEAD", "a~", ".a.swp", "4913", "#a#", ".#a", ".DS_Store"] {
        ws.write(name, "scratch");
        assert_eq!(ws.read(name), "scratch");
        let output = ws.run(&["history", name, "--json"]);
        assert!(matches!(output.code, Some(0 | 1)), "{output:#?}");
        assert!(!output.stdout.contains("change"), "{output:#?}");
    }
}

fn what_the_tool_wrote_is_never_scratch(ws: &Workspace) {
    ws.create("notes~", "one");
    ws.write("notes~", "two");
    assert_eq!(ws.texts("notes~"), ["two", "one"]);
}
