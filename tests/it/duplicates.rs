//! The finding `duplicate` of `tidy`.

use crate::support::*;

/// Whether one of the two is reported.
fn is_reported(ws: &Workspace, one: &str, other: &str) -> bool {
    ws.create("a.md", one);
    ws.create("b.md", other);
    ws.rows(&["tidy"]).iter().any(|it| it["kind"] == "duplicate")
}

#[test]
fn notes_that_differ_in_one_fact_are_no_duplicates() {
    let ws = Workspace::mounted(Backend::Memory);
    let around = "The billing service keeps its invoices, refunds and receipts in one database.";
    for (one, other) in [
        ("Add the refund method to the app", "Add the invoice method to the app"),
        ("Dana owns it.", "Farid owns it."),
        ("Restart it at night.", "Do not restart it at night."),
        ("Run the tests.", "Run the tests on Windows."),
        ("We prefer tabs over spaces.", "We prefer spaces over tabs."),
        ("Pin it to 2.10.1.", "Pin it to 1.2.10."),
        ("It is written in C#.", "It is written in C++."),
        ("Alert if lag > 5.", "Alert if lag < 5."),
        ("Run it at 0 5 * * *", "Run it at 0 * 5 * *"),
        ("Pass -v to it.", "Pass -V to it."),
        ("Read the `user` table.", "Read the `users` table."),
        ("Status: deployed", "Status: deploying"),
        ("- [x] Migrate", "- [ ] Migrate"),
        ("1. Lint it.\n2. Test it.", "1. Test it.\n2. Lint it."),
        ("# Test\nport 1\n# Live\nport 2", "# Test\nport 2\n# Live\nport 1"),
        ("Он работает ночью.", "Он не работает ночью."),
    ] {
        let [one, other] = [one, other].map(|fact| format!("{around}\n{fact}\n"));
        assert!(!is_reported(&ws, &one, &other), "{other}");
    }
    assert!(!is_reported(&ws, "Status: done", "Status: done"));
}

#[test]
fn the_model_adds_no_false_alarm() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.create("a.md", "Add the refund method to the app\n\nFiles: `app.py`, `helpers.py`\n");
    ws.create("b.md", "Add the invoice method to the app\n\nFiles: `app.py`\n");
    crate::meaning::install(&ws);
    crate::meaning::embed_all(&ws);
    assert!(ws.rows(&["tidy"]).is_empty());
}

#[test]
fn the_same_sentences_are_duplicates_however_they_are_laid_out() {
    let ws = Workspace::mounted(Backend::Memory);
    let note = "The tests need a running database. Use pnpm for the frontend.\n";
    for other in [
        note,
        "- tests need running database\r\n- use `pnpm` for frontend",
        "For the frontend, use **pnpm**!\n\nThe test needs a running database.",
        "# Setup\nThe tests need a running database. Use pnpm for the frontend. Ask Dana.",
    ] {
        assert!(is_reported(&ws, note, other), "{other}");
    }
    // The one that says less can go, although it is the older.
    let findings = ws.rows(&["tidy"]);
    assert_eq!((findings.len(), &findings[0]["path"]), (1, &json!("/memories/a.md")));
    assert!(is_reported(&ws, "用户喜欢喝绿茶，不喝咖啡。", "用户喜欢喝绿茶，不喝咖啡"));
}
