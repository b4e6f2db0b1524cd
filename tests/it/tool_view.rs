//! `view`. Models are trained on these strings, so they are compared whole.

use crate::support::*;

on_every_backend!(
    numbers_the_lines,
    lists_two_levels,
    lists_sizes,
    reports_a_missing_path,
    selects_a_range,
    refuses_a_range_that_selects_nothing,
    cuts_a_long_file_unless_a_range_is_given,
    cuts_a_long_listing,
);

fn listing_header(path: &str) -> String {
    format!(
        "Here're the files and directories up to 2 levels deep in {path}, \
         excluding hidden items and node_modules:"
    )
}

fn file_view(lines: &str) -> String {
    format!("Here's the content of /memories/a.md with line numbers:\n{lines}")
}

fn ranged(range: Value) -> Value {
    json!({"command": "view", "path": "/memories/a.md", "view_range": range})
}

fn numbers_the_lines(ws: &Workspace) {
    for (text, lines) in [
        ("", "     1\t"),
        ("a", "     1\ta"),
        ("a\n", "     1\ta\n     2\t"),
        ("a\r\nb\x0cc\u{2028}d", "     1\ta\r\n     2\tb\x0cc\u{2028}d"),
    ] {
        ws.create("a.md", text);
        assert_eq!(ws.tool(view("/memories/a.md")).ok(), file_view(lines));
    }
}

fn lists_two_levels(ws: &Workspace) {
    let header = listing_header("/memories");
    let empty = format!("{header}\n4K\t/memories");
    assert_eq!(ws.tool(view("/memories")).ok(), empty);

    for name in ["é.md", "a.md", "a/z.md", "a/deep/x.md", "B.md"] {
        ws.create(name, "x");
    }
    for hidden in [".hidden", "a/.hidden", ".d/x.md", "node_modules/x.md"] {
        ws.create(hidden, "x");
    }
    let expected = format!(
        "{empty}\n\
         1B\t/memories/B.md\n\
         4K\t/memories/a/\n\
         4K\t/memories/a/deep/\n\
         1B\t/memories/a/z.md\n\
         1B\t/memories/a.md\n\
         1B\t/memories/é.md"
    );
    assert_eq!(ws.tool(view("/memories")).ok(), expected);
    let with_range = json!({"command": "view", "path": "/memories", "view_range": [2, 3]});
    assert_eq!(ws.tool(with_range).ok(), expected);

    let header = listing_header("/memories/a");
    assert_eq!(
        ws.tool(view("/memories/a")).ok(),
        format!(
            "{header}\n\
             4K\t/memories/a\n\
             4K\t/memories/a/deep/\n\
             1B\t/memories/a/deep/x.md\n\
             1B\t/memories/a/z.md"
        )
    );
}

fn lists_sizes(ws: &Workspace) {
    for (bytes, size) in [(0, "0B"), (1023, "1023B"), (1024, "1K"), (1536, "1.5K"), (2 * MIB, "2M")]
    {
        ws.create("a.md", &"x".repeat(bytes));
        let listing = ws.tool(view("/memories")).ok();
        let entry = listing.lines().last().unwrap();
        assert_eq!(entry, format!("{size}\t/memories/a.md"));
    }
}

fn reports_a_missing_path(ws: &Workspace) {
    assert_eq!(
        ws.tool(view("/memories/no.md")).error(),
        "The path /memories/no.md does not exist. Please provide a valid path."
    );
}

fn selects_a_range(ws: &Workspace) {
    ws.create("a.md", "a\nb\nc");
    let all = "     1\ta\n     2\tb\n     3\tc";
    for (range, lines) in [
        (json!([2, 2]), "     2\tb"),
        (json!([2, -1]), "     2\tb\n     3\tc"),
        (json!([0, 99]), all),
        (json!(null), all),
        (json!([]), all),
        (json!("[1, 2]"), "     1\ta\n     2\tb"),
        (json!(["3", "3"]), "     3\tc"),
    ] {
        let content = ws.tool(ranged(range.clone())).ok();
        assert_eq!(content, file_view(lines), "{range}");
    }
}

fn refuses_a_range_that_selects_nothing(ws: &Workspace) {
    ws.create("a.md", "a\nb\nc");
    for (a, b) in [(4, 9), (3, 2), (4, -1), (i64::MAX, i64::MIN)] {
        assert_eq!(
            ws.tool(ranged(json!([a, b]))).error(),
            format!(
                "Error: Invalid `view_range` parameter: [{a}, {b}]. \
                 It should be within the range of lines of the file: [1, 3]"
            )
        );
    }
    for not_a_pair in [json!([1]), json!([1, 2, 3]), json!(["a", "b"]), json!(2)] {
        ws.tool(ranged(not_a_pair)).refused("view_range");
    }
}

fn cuts_a_long_file_unless_a_range_is_given(ws: &Workspace) {
    // Two bytes a character, so that counting bytes would cut too early.
    let line = "é".repeat(50);
    let text = format!("{line}\n").repeat(1000);
    ws.create("a.md", &text);

    let content = ws.tool(view("/memories/a.md")).ok();
    let (shown, advice) = content.rsplit_once('\n').unwrap();
    let length = shown.chars().count();
    assert!((15_000..=16_000).contains(&length), "{length} characters");
    assert!(shown.ends_with(&format!("\t{line}")), "cut inside a line");
    assert_mentions(advice, "view_range");
    assert_eq!(ws.view("a.md"), text);
}

fn cuts_a_long_listing(ws: &Workspace) {
    for n in 0..100 {
        ws.create(&format!("{n:0>200}.md"), "x");
    }
    let content = ws.tool(view("/memories")).ok();
    let (shown, advice) = content.rsplit_once('\n').unwrap();
    assert!((15_000..=16_000).contains(&shown.len()), "{}", shown.len());
    assert!(shown.ends_with(".md"), "cut inside a line");
    assert!(!advice.starts_with("1B\t"), "nothing says that it was cut");
}
