//! `search`, on the socket and as a command.

use crate::support::*;

on_every_backend!(finds_what_a_person_would_expect, no_query_is_syntax, follows_every_door);

/// The names of the hits, best first.
#[track_caller]
pub fn find(ws: &Workspace, query: &str) -> Vec<String> {
    let reply = ws.tool(json!({"command": "search", "query": query}));
    let hits = reply.json["hits"].as_array().unwrap_or_else(|| panic!("{reply:?}"));
    hits.iter().map(|hit| hit["path"].as_str().unwrap().replace("/memories/", "")).collect()
}

fn notes(ws: &Workspace) {
    ws.create(
        "work/release.md",
        "# Releases\nWe tag on Fridays.\nDeploying needs the staging check.\n",
    );
    ws.create("work/team.md", "Who is it that we ask? What do we do?\nThe checks are slow.\n");
    ws.create("food.md", "Crème brûlée at the café\n用户喜欢喝绿茶，不喝咖啡。\n");
    ws.create("other.md", "茶叶和绿色的杯子\n");
}

#[test]
fn reads_like_this() {
    let ws = Workspace::mounted(Backend::Memory);
    notes(&ws);
    insta::assert_snapshot!(ws.transcript(&[
        r#"call '{"command":"search","query":"staging checks"}'"#,
        r#"call '{"command":"search","query":"check","limit":"1","path":"/memories/work/"}'"#,
        r#"call '{"command":"search","query":"zebra"}'"#,
        r#"call '{"command":"search","query":"check","path":"/memories/none"}'"#,
        r#"call '{"command":"search","query":"check","limit":0}'"#,
        r#"call '{"command":"search"}'"#,
        "search staging checks",
        "search cafe --path work",
        "search food --path none",
    ]));
    let hits: Value =
        serde_json::from_str(&ws.run(&["search", "--json", "staging", "tag", "check"]).ok())
            .unwrap();
    assert_eq!(
        [&hits[0]["line"], &hits[0]["text"]],
        [&json!(3), &json!("Deploying needs the staging check.")]
    );
    assert!(hits[0]["score"].as_f64() > hits[1]["score"].as_f64());
}

fn finds_what_a_person_would_expect(ws: &Workspace) {
    notes(ws);
    for (query, name) in [
        ("What is it that we do before we deploy to production?", "work/release.md"),
        ("deployed", "work/release.md"),
        ("team", "work/team.md"),
        ("CREME brulee", "food.md"),
        ("cafe\u{301}", "food.md"),
        ("绿茶", "food.md"),
        ("用户喜欢喝什么？", "food.md"),
        ("杯", "other.md"),
        ("who", "work/team.md"),
    ] {
        assert_eq!(find(ws, query), [name], "{query}");
    }
}

fn no_query_is_syntax(ws: &Workspace) {
    ws.create("a.md", "black and white");
    ws.create("b.md", "nothing");
    for query in [
        "\"black",
        "(black]",
        "black NOT white",
        "AND",
        "black AND zebra",
        "text:black*",
        "-black",
        "NEAR(black",
        "^white'; --",
    ] {
        assert_eq!(find(ws, query), ["a.md"], "{query}");
    }
    for query in ["", "\"\"", "*", "_", "\0", &"many words ".repeat(100_000)] {
        assert!(find(ws, query).is_empty());
    }
}

fn follows_every_door(ws: &Workspace) {
    assert!(find(ws, "apple").is_empty());
    ws.create("a.md", "apple");
    assert_eq!(find(ws, "apple"), ["a.md"]);
    ws.sh(
        r"cd memories; sed -i s/apple/pear/ a.md; echo pear > a.md~; printf '\xff pear' > binary",
    );
    assert_eq!([find(ws, "apple").len(), find(ws, "pear").len()], [0, 1]);
    ws.sh("mkdir memories/d; mv memories/a.md memories/d");
    assert_eq!(find(ws, "pear"), ["d/a.md"]);
    ws.run(&["clear", "--yes"]).ok();
    assert!(find(ws, "pear").is_empty());
    ws.run(&["undo"]).ok();
    assert_eq!(find(ws, "pear"), ["d/a.md"]);
}

#[test]
fn a_word_that_most_files_have_only_fills_the_list() {
    let ws = Workspace::mounted(Backend::Memory);
    for (name, text) in [("a", "note"), ("b", "note"), ("c", "note zebra"), ("d", "zebra")] {
        ws.create(name, text);
    }
    ["e", "f", "g"].into_iter().for_each(|name| ws.create(name, "note"));
    let all = find(&ws, "note zebra");
    assert_eq!(all, ["d", "c", "a", "b", "e", "f", "g"]);
    let best = ws.run(&["search", "note", "zebra", "--limit", "2"]).ok();
    assert_eq!(best, "/memories/d:1: zebra\n/memories/c:1: note zebra\n");
}

#[test]
fn case_accents_and_width_do_not_count_but_other_marks_do() {
    let ws = Workspace::mounted(Backend::Memory);
    let same =
        [("οδος", "Οδός"), ("елка", "ёлка"), ("api", "ＡＰＩ"), ("da", "Đà"), ("ガス", "ｶﾞｽ")];
    for (one, other) in same {
        ws.create("1", &format!("zz {one} zz"));
        ws.create("2", &format!("zz {other} zz"));
        assert_eq!([find(&ws, one), find(&ws, other)], [["1", "2"]; 2], "{one}");
    }
    for (one, other) in [("काम", "कम"), ("ข้าว", "ข่าว"), ("мой", "мои"), ("がき", "かき")]
    {
        ws.create("1", one);
        ws.create("2", other);
        assert_eq!([find(&ws, one), find(&ws, other)], [["1"], ["2"]], "{one}");
    }
}

#[test]
fn the_best_passage_ranks_and_is_quoted() {
    let ws = Workspace::mounted(Backend::Memory);
    let filler = format!("{}\n", "filler ".repeat(57)).repeat(3);
    ws.create("apart.md", &format!("kafka\n{filler}retention\n"));
    ws.create("together.md", &format!("{filler}kafka\r\nretention of kafka\r\n"));
    ws.create("long.md", &format!("{}needle {}", "hay ".repeat(50_000), "hay ".repeat(500)));
    (0..4).for_each(|name| ws.create(&name.to_string(), "other"));
    let quoted = ws.run(&["search", "kafka", "retention", "-n", "1"]).ok();
    assert_eq!(
        quoted,
        "/memories/together.md:4: kafka\n/memories/together.md:5: retention of kafka\n"
    );
    let quoted = ws.run(&["search", "needle"]).ok();
    assert!(quoted.contains("needle") && quoted.len() < 500, "{quoted}");
}

#[test]
fn a_hidden_folder_is_searched_only_by_name() {
    let ws = Workspace::mounted(Backend::Memory);
    for name in [".trash/a.md", ".trash/.deeper/b.md", "d/.obsidian/c.md", "d/.hidden.md"] {
        ws.create(name, "apple");
    }
    assert_eq!(find(&ws, "apple"), ["d/.hidden.md"]);
    for (folder, name) in [(".trash", ".trash/a.md"), ("d/.obsidian", "d/.obsidian/c.md")] {
        let found = ws.run(&["search", "apple", "--path", folder]).ok();
        assert_eq!(found, format!("/memories/{name}:1: apple\n"));
    }
}

#[test]
fn each_search_sees_all_changes_before_it_whatever_the_index_has() {
    let ws = Workspace::mounted(Backend::Memory);
    let (mut random, mut fruits) = (fastrand::Rng::with_seed(1), std::collections::BTreeMap::new());
    for _ in 0..300 {
        let (name, fruit) = (random.u8(10..40).to_string(), ["apple", "pear"][random.usize(..2)]);
        if random.u8(..4) == 0 && fruits.remove(&name).is_some() {
            ws.tool(delete(&format!("/memories/{name}"))).ok();
        } else {
            ws.create(&name, fruit);
            fruits.insert(name, fruit);
        }
        let reply = ws.tool(json!({"command": "search", "query": "apples", "limit": 100}));
        let found = reply.json["hits"].as_array().unwrap().iter().map(|hit| hit["path"].clone());
        let wanted = fruits.iter().filter(|(_, fruit)| **fruit == "apple");
        assert!(found.eq(wanted.map(|(name, _)| json!(format!("/memories/{name}")))));
    }
}

/// Each query must give its note first. A note's name is its place in the list.
#[track_caller]
pub fn assert_first(ws: &Workspace, notes: &[(&str, &[&str])]) {
    let name = |index: usize| format!("n{}", char::from(b'a' + index as u8));
    notes.iter().enumerate().for_each(|(index, (text, _))| ws.create(&name(index), text));
    for (index, (_, queries)) in notes.iter().enumerate() {
        for query in *queries {
            assert_eq!(find(ws, query).first(), Some(&name(index)), "{query}");
        }
    }
}

#[test]
fn the_words_of_a_name_find_it_however_either_is_written() {
    let notes: &[(_, &[_])] = &[
        ("Call refreshOvenTimer.", &["oven timer", "OvenTimer", "refresh_oven_timer"]),
        ("The HTTPServer is slow.", &["http server", "http_server", "httpserver", "HttpServer"]),
        ("Never call parseURLs.", &["parse url", "PARSE_URL"]),
        ("It is in the S3Bucket, as sha256Sum.", &["s3", "bucket", "sha256", "SHA-256", "sum"]),
        ("Raise max_retry_count.", &["maxRetryCount", "RetryCount", "max-retry-count"]),
        ("We count at most one retry, which is the max.", &[]),
        ("The flour bin is empty.", &["flourBin", "FLOUR_BIN"]),
    ];
    assert_first(&Workspace::mounted(Backend::Memory), notes);
}

pub const EXACT_NAMES: &[(&str, &[&str])] = &[
    ("The mixer is written in C++.", &["C++", "c++", "what is written in C++?"]),
    ("The till is written in C#.", &["C#", "c#", "what is written in C#?"]),
    ("The door is written in C.", &["C"]),
    ("The prices are worked out in F#, on ASP.NET.", &["F#", ".NET", ".net"]),
    ("Press F for the net.", &["F", "net"]),
    ("Build the firmware of the mixer with g++.", &["g++"]),
    ("Add 5 g.", &["g"]),
    ("Keep the scale at version 2.10.1.", &["2.10.1", "v2.10.1"]),
    ("Keep the timer at v1.2.10.", &["1.2.10", "v1.2.10", "1.2"]),
    ("Not v2.10.3.", &["2.10.3"]),
    ("The printer in the back room is at 10.0.1.20:631.", &["10.0.1.20"]),
    ("Use 10.1.0.20.", &["10.1.0.20"]),
    ("It opened on 2024-03-05.", &["2024-03-05"]),
    ("It closed on 2024-05-03.", &["2024-05-03"]),
    ("Before each of the batches, somebody has to look at OvenTimer.", &["OvenTimer"]),
    ("oven_timer, oven_timer", &["oven_timer"]),
    ("refreshOvenTimer, refreshOvenTimer", &["refreshOvenTimer"]),
    ("Oven timer: the timer of the oven.", &["oven timer"]),
    ("Use JavaScript.", &["JavaScript", "javascript"]),
    ("Use Java.", &["Java"]),
];

#[test]
fn the_very_name_comes_first() {
    assert_first(&Workspace::mounted(Backend::Memory), EXACT_NAMES);
}

#[test]
fn a_common_name_comes_before_its_rare_part() {
    let notes: &[(_, &[_])] = &[("github", &["GitHub"]), ("on github", &[]), ("a hub", &[])];
    assert_first(&Workspace::mounted(Backend::Memory), notes);
}

#[test]
fn russian_arabic_and_hebrew_words_find_their_other_forms() {
    let ws = Workspace::mounted(Backend::Memory);
    for forms in [
        "сервер сервере серверами",
        "резервная резервные резервной",
        "копия копии копий",
        "коммит коммита коммитов",
        "ошибка ошибок ошибками",
        "настройка настроек",
        "запускать запускаем запускает",
        "اختبار اختبارات الاختبارات بالاختبار وللاختبارات لاختبار",
        "مكتبة المكتبات مكتبتنا",
        "لغة اللغات للغة",
        "مستخدم المستخدمون للمستخدمين",
        "وقت الوقت بِالْوَقْتِ",
        "פריסה הפריסה בפריסה וכשהפריסה פריסות",
        "שרת השרת מהשרתים בַּשָּׁרָת",
    ] {
        for form in forms.split(' ') {
            ws.create("a", form);
            forms.split(' ').for_each(|it| assert_eq!(find(&ws, it), ["a"], "{it} for {form}"));
        }
    }
    // The docs own up to these.
    for (one, other) in [("дом", "домен"), ("герой", "герои")] {
        ws.create("a", one);
        assert_eq!(find(&ws, other), ["a"]);
    }
    // The first letters of "balloon" and "hotel" only look like prefixes.
    assert_first(&ws, &[("בלון", &["בלון"]), ("מלון", &["מלון"])]);
}

#[test]
fn a_word_that_is_rare_among_passages_picks_the_passage() {
    let ws = Workspace::mounted(Backend::Memory);
    let turn = |words: &str| format!("{words} {}\n", "chat ".repeat(60));
    // Among files, "Nora" is the rarer word.
    ws.create("talk.md", &(turn("Nora: hello").repeat(8) + &turn("Ben: the kiln")));
    ws.create("other.md", &turn("Ben: a kiln"));
    (0..5).for_each(|name| ws.create(&name.to_string(), &turn("Ben: hello").repeat(8)));
    let quoted = ws.run(&["search", "-n1", "Nora", "kiln"]).ok();
    assert!(quoted.contains("kiln"), "{quoted}");
}
