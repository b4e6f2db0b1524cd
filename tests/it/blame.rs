//! `memmount blame`

use crate::support::*;

on_every_backend!(each_line_has_its_author_across_renames_and_an_undone_delete);

fn each_line_has_its_author_across_renames_and_an_undone_delete(ws: &Workspace) {
    ws.tool(by("codex", create("/memories/d/a.md", "one\ntwo\nthree"))).ok();
    ws.sh("cd memories; sed -i s/two/2/ d/a.md; mv d e");
    ws.tool(by("gemini-cli", insert("/memories/e/a.md", 0, "zero \u{1b}[2J\n"))).ok();
    ws.tool(rename("/memories/e/a.md", "/memories/b.md")).ok();
    ws.sh("rm memories/b.md; memmount undo; sed -i 's/$/\\r/' memories/b.md");
    let lines = ws.rows(&["blame", "b.md"]);
    let found = Vec::from_iter(lines.iter().map(|it| json!([it["line"], it["actor"], it["text"]])));
    let expected = json!([
        [1, "gemini-cli", "zero \u{1b}[2J"],
        [2, "codex", "one"],
        [3, "sed", "2"],
        [4, "codex", "three"]
    ]);
    assert_eq!(json!(found), expected);
    let first = ws.history("b.md").pop().unwrap();
    assert_eq!((&lines[1]["change"], &lines[1]["time"]), (&json!(first.change), &first.time));
    assert!(!ws.run(&["blame", "b.md"]).ok().contains('\u{1b}'));
    ws.run(&["blame", "e"]).fails(1, "folder");
    ws.run(&["blame", "none.md"]).fails(1, "no memory");
}
