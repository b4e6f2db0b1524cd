//! Budgets, credentials, and what is refused.

use super::*;

with_a_mirror!(
    a_large_file_is_adopted_and_warned_of,
    a_huge_file_is_refused,
    a_credential_is_listed_by_path
);

fn a_large_file_is_adopted_and_warned_of(ws: &Workspace) {
    let blocks: String =
        (0..50).map(|it| block(&format!("{it}.md"), &"a line of notes\n".repeat(93))).collect();
    assert!(blocks.len() > 75_000);
    ws.save(format!("<memories hint=\"x\">\n{blocks}</memories>\n"));
    ws.synced();
    assert_eq!(ws.list("").len(), 50);
    assert_mentions(&ws.mirror_status(), "32 KiB");
}

fn a_huge_file_is_refused(ws: &Workspace) {
    ws.sh("truncate -s 100G AGENTS.md");
    ws.create("a.md", "text");
    ws.run(&["sync"]).fails(1, "64 MiB");
    assert_eq!(ws.sh("stat -c %s AGENTS.md"), "107374182400\n");
}

fn a_credential_is_listed_by_path(ws: &Workspace) {
    let token = format!("ghp_{}", "x1".repeat(18));
    ws.create("token.md", &token);
    ws.create(
        "key.md",
        &format!("-----BEGIN OPENSSH {} KEY-----\n{}", "PRIVATE", "aB3".repeat(23)),
    );
    ws.create("talk.md", "ghp_ starts a token; a task-based-approach-to-the-whole-problem");
    let page = ws.synced();
    assert_eq!(page.matches("omitted=\"credential\"/>").count(), 2);
    assert!(!page.contains(&token));
    assert_mentions(&ws.mirror_status(), "/memories/key.md, /memories/token.md");
    assert_mentions(&ws.mirror_status(), "gitleaks:allow");
    ws.unmount();
    ws.configure("mirror_credentials = true");
    ws.resume();
    assert_mentions(&ws.page(), &token);
}

#[test]
fn a_budget_prefers_pins_then_recent_changes() {
    let ws = mirrored(&["--mirror-budget", "1100"]);
    for name in ["pinned", "old", "recent"] {
        ws.create(name, &format!("{name}\n").repeat(42));
    }
    ws.run(&["pin", "pinned"]).ok();
    let page = ws.synced();
    assert!(
        page.len() <= 1100 && page.contains("pinned\npinned") && page.contains("recent\nrecent")
    );
    let omitted = "<memory path=\"/memories/old\" omitted=\"budget\"/>\n";
    assert_mentions(&page, omitted);
    ws.save(page.replace(omitted, "<memory path=\"/memories/other\" omitted=\"budget\"/>\n"));
    ws.synced();
    assert_eq!(ws.list(""), ["old", "pinned", "recent"]);

    ws.sh("touch memories/{1..40}");
    let page = ws.synced();
    assert!(
        page.len() <= 1100 && page.contains("pinned\npinned") && page.contains("<omitted count=")
    );
    assert_eq!(ws.list("").len(), 43);
}

#[test]
fn bad_flags_are_refused() {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("ln -s memories/a.md link.md");
    for path in ["memories/AGENTS.md", ".memmount/AGENTS.md", "link.md"] {
        ws.start(&["mount", "--mirror", path]).fails(1, "cannot be inside");
    }
    ws.start(&["mount", "--mirror-budget", "1000"]).fails(1, "--mirror");
    ws.start(&["mount", "--mirror", "a.md", "--mirror-budget", "10"]).fails(1, "at least");
}
