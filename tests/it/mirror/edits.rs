//! What an edit to the section does to the memories.

use super::*;

with_a_mirror!(
    blocks_are_edited_added_renamed_and_removed,
    a_stale_buffer_keeps_the_work_of_both,
    a_stale_buffer_alone_undoes_nothing,
    a_foreign_file_is_adopted,
    an_edit_under_a_forgotten_stamp_keeps_later_lines,
    the_person_wins_the_same_lines,
    one_buffer_may_go_back_and_forth,
    a_vanished_section_deletes_nothing,
    a_broken_section_pauses_until_mended,
    quoted_tags_are_the_users_text,
    the_older_form_is_adopted,
    edits_made_while_stopped_count,
    an_old_copy_cannot_bring_a_secret_back,
);

fn blocks_are_edited_added_renamed_and_removed(ws: &Workspace) {
    for name in ["edited", "removed", "renamed"] {
        ws.create(name, &format!("{name} text\n"));
    }
    ws.run(&["pin", "renamed"]).ok();
    let page = ws.synced().replace("edited text", "new text").replace("/renamed", "/d/moved");
    ws.save(with_block(&page.replace(&block("removed", "removed text\n"), ""), "added", "more"));
    ws.wait_for_memory("added", "more");
    assert_eq!(
        ws.sh("cd memories; grep -r '' . | sort"),
        "./added:more\n./d/moved:renamed text\n./edited:new text\n"
    );
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/d/moved");
    ws.run(&["undo"]).ok();
    assert_eq!(ws.list(""), ["edited", "removed", "renamed"]);
}

fn a_stale_buffer_keeps_the_work_of_both(ws: &Workspace) {
    ws.create("a.md", "one\ntwo\nthree\n");
    ws.create("b.md", "old");
    let buffer = ws.synced();
    ws.tool(str_replace("/memories/a.md", "three", "agent")).ok();
    ws.create("b.md", "changed since");
    ws.create("c.md", "added since");
    ws.wait_for_page("added since");
    ws.save(buffer.replace("one\n", "person\n").replace(&block("b.md", "old"), "") + "Own text\n");
    let page = ws.wait_for_page("person\ntwo\nagent\n");
    assert!(
        page.contains("changed since")
            && page.contains("added since")
            && page.ends_with("Own text\n")
    );
    assert_eq!(ws.read("a.md"), "person\ntwo\nagent\n");
}

fn a_stale_buffer_alone_undoes_nothing(ws: &Workspace) {
    ws.create("a.md", "one");
    ws.create("gone.md", "text");
    let buffer = ws.synced().replace("\none\n", "\nedited\n");
    ws.save(&buffer);
    ws.wait_for_memory("a.md", "edited");
    ws.create("a.md", "later");
    ws.tool(delete("/memories/gone.md")).ok();
    let (current, head) = (ws.synced(), ws.head());
    ws.save(&buffer);
    wait_until("it has been read", || ws.mirror_status().contains("differs"));
    assert_eq!((ws.page(), ws.synced(), ws.head()), (buffer, current, head));
}

fn a_foreign_file_is_adopted(ws: &Workspace) {
    ws.create("had.md", "old");
    ws.create("had.md", "new");
    ws.create("kept.md", "text");
    ws.create("fresh.md", "text");
    ws.synced();
    for (stamp, text) in
        [("", "first"), ("<!-- memmount keeps this. base:0123456789ab -->\n", "second")]
    {
        let blocks = block("had.md", "old") + &block("fresh.md", text);
        ws.save(format!("<memories hint=\"x\">\n{blocks}{stamp}</memories>"));
        ws.wait_for_memory("fresh.md", text);
        assert_eq!([ws.view("had.md"), ws.view("kept.md")], ["new", "text"]);
        ws.wait_for_page("kept.md");
    }
}

fn an_edit_under_a_forgotten_stamp_keeps_later_lines(ws: &Workspace) {
    ws.create("a.md", "one\ntwo\n");
    ws.create("b.md", "old\n");
    let buffer = ws.synced().replace("base:", "base:0");
    ws.create("a.md", "one\ntwo\nagent\n");
    ws.create("b.md", "new\n");
    ws.synced();
    ws.save(buffer.replace("one\n", "person\n"));
    ws.synced();
    assert_eq!([ws.view("a.md"), ws.view("b.md")], ["person\ntwo\nagent\n", "new\n"]);
}

fn the_person_wins_the_same_lines(ws: &Workspace) {
    ws.create("a.md", "base\n");
    let buffer = ws.synced();
    ws.create("a.md", "agent\n");
    ws.synced();
    ws.save(buffer.replace("base\n", "person\n"));
    ws.synced();
    assert_eq!(ws.texts("a.md"), ["person\n", "agent\n", "base\n"]);
    assert_eq!(ws.log(&[]).last().unwrap()["conflict"], true);
    assert_mentions(&ws.run(&["status"]).ok(), "conflict in /memories/a.md");
}

fn one_buffer_may_go_back_and_forth(ws: &Workspace) {
    ws.create("a.md", "A");
    let first = ws.synced();
    for text in ["B", "A", "B", "A"] {
        let page = first.replace("\nA\n", &format!("\n{text}\n"));
        ws.save(&page);
        ws.wait_for_memory("a.md", text);
        assert_eq!(ws.synced(), page, "only the stamp would change");
    }
}

fn a_vanished_section_deletes_nothing(ws: &Workspace) {
    ws.create("a.md", "a");
    ws.create("b.md", "b");
    let page = ws.synced();
    ws.save(page.replace(&block("a.md", "a"), "").replace(&block("b.md", "b"), ""));
    assert_eq!(ws.synced(), page);
    for script in ["rm AGENTS.md", ": > AGENTS.md"] {
        ws.sh(script);
        assert_eq!(ws.synced(), page);
    }
    ws.save("Own text\n");
    assert_eq!(ws.synced(), format!("Own text\n\n{page}"));
}

fn a_broken_section_pauses_until_mended(ws: &Workspace) {
    ws.create("a.md", "text");
    let good = ws.synced().replace("\ntext\n", "\nedited\n");
    let cases = [
        (good.replace("</memory>\n", ""), "line 3: this memory never ends"),
        (good.replace("</memories>\n", ""), "line 6: the section never ends"),
        (good.replace("edited\n", &block("b.md", "nested")), "line 3: this memory never ends"),
        (with_block(&good, "a.md", "twice"), "line 6: /memories/a.md is also on line 3"),
        (good.repeat(2), "line 11: a second section"),
        (with_block(&good, "../escape", ""), "line 6: a bad path"),
        (with_block(&good, ".git/hooks/x", ""), "line 6: a bad path"),
        (with_block(&good, "a.md/below", ""), "line 6: /memories/a.md is not a directory"),
        (good.replace("</memory>\n", "</memory>\nloose\n"), "line 6: text outside any memory"),
        (
            good.replace("edited\n", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n"),
            "line 4: a git conflict",
        ),
        (good.replace("-- memmount", "--\u{a0}memmount"), "line 6: an invisible character"),
        (good.replace('\n', "\r"), "line 1: its lines end in CR alone"),
        (format!("```\n{good}"), "line 1: this code fence never ends"),
    ];
    for (broken, problem) in cases {
        ws.save(&broken);
        ws.run(&["sync"]).fails(1, &format!("AGENTS.md: {problem}"));
        assert_eq!(ws.status()["mirror"]["state"], "paused");
        assert_mentions(&ws.run(&["status"]).ok(), problem);
        assert_eq!((ws.page(), ws.view("a.md")), (broken, "text".into()));
    }
    ws.create("b.md", "while paused");
    ws.save(good);
    assert_mentions(&ws.wait_for_page("while paused"), "edited");
    wait_until("it has resumed", || ws.status()["mirror"]["state"] == "ok");
}

fn quoted_tags_are_the_users_text(ws: &Workspace) {
    let quoted = format!("<memories hint=\"x\">\n{}</memories>\n", block("quoted.md", "no"));
    let own = format!(
        "Write `<memories>` and\n`</memories>` so:\n\n````md\n```\n{quoted}````\n\n~~~\n{quoted}~~~\n"
    );
    ws.save(&own);
    ws.create("a.md", "text");
    assert!(ws.synced().starts_with(&format!("{own}\n<!-- prettier-ignore-start -->")));
    assert_eq!(ws.list(""), ["a.md"]);
}

fn the_older_form_is_adopted(ws: &Workspace) {
    ws.save(include_str!("../../fixtures/mirror/older-form.md"));
    let page = ws.wait_for_page(&block("todo/now.txt", "ship it"));
    assert!(
        page.starts_with("# Notes for agents\n\n<!--")
            && page.ends_with("-->\n\nMore text of the owner.\n")
    );
    assert_eq!(ws.read("style.txt"), "- short functions\n- a literal </file> tag");
}

fn edits_made_while_stopped_count(ws: &Workspace) {
    ws.create("a.md", "one\n\ntwo\n");
    ws.create("b.md", "text");
    ws.unmount();
    ws.save(ws.page().replace("one\n", "mirror\n").replace(&block("b.md", "text"), ""));
    ws.write("a.md", "one\n\nfolder\n");
    ws.resume();
    assert_eq!(ws.sh("grep -r '' memories -h"), "mirror\n\nfolder\n");
    assert_mentions(&ws.page(), "mirror\n\nfolder\n");
}

#[test]
fn the_memory_backend_reloads_from_it() {
    let ws = Workspace::new(Backend::Memory);
    ws.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    ws.create("a.md", "text\n");
    ws.unmount();
    assert_mentions(&ws.run(&["mount"]).stderr, "reloaded 1 memory");
    assert_eq!(ws.read("a.md"), "text\n");
}

fn an_old_copy_cannot_bring_a_secret_back(ws: &Workspace) {
    ws.create("a.md", "the secret");
    let old = ws.synced();
    ws.tool(delete("/memories/a.md")).ok();
    ws.run(&["redact", "a.md", "--yes"]).ok();
    let clean = ws.synced();
    for copy in [old.clone(), old.replace("base:", "base:0")] {
        ws.save(copy);
        assert_eq!(ws.synced(), clean);
    }
}

#[test]
fn a_pruned_text_is_still_known() {
    let ws = Workspace::new(Backend::Disk);
    ws.mount_in_the_past("10d");
    ws.create("a.md", "old");
    ws.create("a.md", "new");
    ws.create("b.md", "");
    ws.unmount();
    ws.configure("history_budget = 0");
    ws.resume();
    wait_until("it has pruned", || ws.history("a.md").is_empty());
    ws.unmount();
    ws.save(format!("<memories>\n{}{}</memories>", block("a.md", "old"), block("b.md", "news")));
    ws.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    assert_eq!([ws.read("a.md"), ws.read("b.md")], ["new", "news"]);
}

#[test]
fn an_adopted_folder_outweighs_an_older_mirror() {
    for git in ["true", "git init -q; git add AGENTS.md; git commit -qm first"] {
        let ws = Workspace::new(Backend::Disk);
        ws.save(format!(
            "<memories>\n{}{}</memories>",
            block("a.md", "port 8080"),
            block("b.md", "b")
        ));
        ws.sh(&format!("{git}; mkdir memories; printf 'port 9090' > memories/a.md"));
        assert_mentions(&ws.start(&["mount", "--mirror", "AGENTS.md"]).stderr, "was kept");
        assert_eq!([ws.read("a.md"), ws.read("b.md")], ["port 9090", "b"]);
        assert!(ws.texts("a.md").contains(&"port 8080".into()));
        assert_mentions(&ws.page(), "port 9090");
    }
}

#[test]
fn the_users_own_text_is_never_taken_for_the_section() {
    let example = format!("<memories hint=\"x\">\n{}</memories>\n", block("example.md", "no"));
    let markers = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";
    let indented = |text: &str| String::from_iter(text.lines().map(|line| format!("  {line}\n")));
    let ws = mirrored(&[]);
    ws.create("a.md", "0");
    for (number, own) in [
        "<memory>\nKeep notes short.\n</memory>\n".into(),
        "<memory hint=\"mine\">\nKeep notes short.\n</memory>\n".into(),
        "<memories>\n<memory path=\"notes\">\ntext\n</memory>\n</memories>\n".into(),
        "<memories>\nNever closed.\n".into(),
        format!("- ```md\n{}  ```\n", indented(&example)),
        format!("1. ```\n{markers}```\n"),
        "* - ~~~sh\n    never closed\n".into(),
        format!("```\n{markers}```\n\n<pre>\n{markers}</pre>\n"),
        ">>>>>>> a deep quote\n".into(),
    ]
    .iter()
    .enumerate()
    {
        // Before there is a section, and then above and below one.
        ws.save(own);
        let page = ws.synced();
        assert!(page.starts_with(own) && page.contains("/memories/a.md"), "{page}");
        ws.save(format!(
            "{}\n{own}",
            page.replace(&format!("\n{number}\n"), &format!("\n{}\n", number + 1))
        ));
        assert!(ws.synced().ends_with(own));
        assert_eq!((ws.list(""), ws.view("a.md")), (vec!["a.md".into()], (number + 1).to_string()));
    }
    let page = ws.page();
    ws.save(format!("{example}\n{page}"));
    assert!(ws.synced().starts_with(&example) && !ws.has("example.md"));
    ws.save(format!("{markers}\n{page}"));
    ws.run(&["sync"]).fails(1, "line 1: a git conflict");
    ws.save(page.replace("<memories hint=\"Manage via memory tool\">\n", ""));
    ws.run(&["sync"]).fails(1, "no start tag");
}
