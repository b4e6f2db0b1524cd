//! Search by meaning, with the real model.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::mpsc;
use std::thread;

use crate::search::find;
use crate::support::*;

on_every_backend!(a_running_daemon_takes_up_the_model_and_lets_it_go);
on_persistent_backends!(vectors_outlast_a_restart_but_not_their_text);

const WEIGHTS: &str = "$HOME/.cache/memmount/all-MiniLM-L6-v2/onnx/model_quantized.onnx";
const QUESTION: &str = "which dog do they own?";

fn notes(ws: &Workspace) {
    ws.create("a.md", "Their beagle puppy is walked at noon.\n");
    ws.create("b.md", "Schema migrations use Alembic, since ticket ADR-017.\n");
    ws.create("c.md", "Invoices are paid at the end of each month.\n");
}

pub fn install(ws: &Workspace) {
    ws.run(&["model", "install", fetched_model()]).ok();
}

pub fn embed_all(ws: &Workspace) {
    find(ws, "anything");
    wait_until("all is embedded", || {
        ws.status()["search"] == json!({"mode": "hybrid", "pending": 0})
    });
}

/// The bodies of the notes that hold vectors, of a daemon that this stops.
fn saved_vectors(ws: &Workspace) -> Vec<Vec<u8>> {
    ws.unmount();
    let db = rusqlite::Connection::open(ws.root.join(".memmount/store.db")).unwrap();
    let mut notes =
        db.prepare("SELECT body FROM notes WHERE name LIKE 'vectors-%' ORDER BY name").unwrap();
    notes.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

fn has_loaded_the_model(ws: &Workspace) -> bool {
    ws.sh(&format!("cat /proc/{}/task/*/comm", ws.status()["pid"])).contains("rten")
}

fn a_running_daemon_takes_up_the_model_and_lets_it_go(ws: &Workspace) {
    notes(ws);
    let advice = || ws.run(&["search", QUESTION]).stderr.contains("memmount model install");
    assert_eq!([advice(), advice()], [true, false]);
    install(ws);
    assert_eq!(ws.status()["search"], json!({"mode": "hybrid", "pending": 3}));
    assert!(!has_loaded_the_model(ws));
    embed_all(ws);
    assert!(has_loaded_the_model(ws));
    assert_eq!(find(ws, QUESTION), ["a.md"]);
    assert_eq!(find(ws, "ADR-017")[0], "b.md");
    for unrelated in ["volcano eruption in Iceland", "zxqv wkjh", "今天天气怎么样"] {
        assert_eq!(find(ws, unrelated), [""; 0], "{unrelated}");
    }
    ws.write("d.md", "The zeppelin is moored in hangar nine.\n");
    assert_eq!(find(ws, "zeppelin")[0], "d.md");
    wait_until("it is found by meaning", || find(ws, "where is the airship?") == ["d.md"]);
    let repeat = |text| {
        ws.create("e.md", text);
        ws.tool(json!({"command": "similar", "path": "/memories/e.md"})).json["hits"][0]["path"]
            .clone()
    };
    assert_eq!(repeat("Invoices get settled when the month ends.\n"), "/memories/c.md");
    assert_eq!(repeat("Invoices need a purchase order number.\n"), Value::Null);

    assert_mentions(&ws.run(&["model", "remove"]).ok(), "Removed");
    assert_eq!(ws.status()["search"], json!({"mode": "words", "pending": 0}));
    assert_eq!(find(ws, QUESTION), [""; 0]);
}

fn vectors_outlast_a_restart_but_not_their_text(ws: &Workspace) {
    notes(ws);
    install(ws);
    embed_all(ws);
    let all = saved_vectors(ws);
    assert_eq!(all.len(), 3);
    ws.resume();
    wait_until("they are read", || ws.status()["search"]["pending"] == 0);
    assert!(!has_loaded_the_model(ws));
    assert_eq!(find(ws, QUESTION), ["a.md"]);
    assert_eq!(saved_vectors(ws), all);

    // Also with no model to embed what is new.
    ws.run(&["model", "remove"]).ok();
    ws.resume();
    ws.sh("cd memories; echo other > a.md; rm b.md; memmount redact a.md --yes");
    let files = ["store.db", "store.db-wal"]
        .map(|it| fs::read(ws.root.join(".memmount").join(it)).unwrap());
    let is_on_disk = |note: &&Vec<u8>| files.concat().windows(100).any(|it| it == &note[200..300]);
    assert_eq!(all.iter().filter(is_on_disk).count(), 1);
}

#[test]
fn an_edit_keeps_the_vectors_of_the_other_passages() {
    let ws = Workspace::mounted(Backend::Disk);
    let passage =
        |topic: &str| format!("{}\n", format!("{topic} is the subject here. ").repeat(12));
    ws.create("a.md", &(passage("Sailing") + &passage("Baking")));
    install(&ws);
    embed_all(&ws);
    let [note] = saved_vectors(&ws).try_into().unwrap();
    ws.run(&["model", "remove"]).ok();
    ws.resume();
    ws.create("a.md", &(passage("Sailing") + &passage("Chess")));
    ws.run(&["redact", "a.md", "--yes"]).ok();
    let [trimmed] = saved_vectors(&ws).try_into().unwrap();
    assert!(trimmed.len() < note.len() - 384);
    assert!(note.windows(300).any(|it| it == &trimmed[50..350]));
    install(&ws);
    ws.resume();
    embed_all(&ws);
    assert_mentions(&ws.run(&["search", "a board game"]).ok(), "a.md:2: Chess");
    assert_mentions(&ws.run(&["search", "boats"]).ok(), "a.md:1: Sailing");
}

#[test]
fn a_sealed_store_seals_its_vectors() {
    let [plain, sealed] = [Backend::Disk, Backend::Encrypted].map(|backend| {
        let ws = Workspace::mounted(backend);
        ws.create("a.md", "Their beagle puppy is walked at noon.\n");
        install(&ws);
        embed_all(&ws);
        saved_vectors(&ws).concat()
    });
    assert!(sealed.len() > 384 && !sealed.windows(16).any(|it| it == &plain[200..216]));
}

#[test]
fn the_setting_opts_out_and_drops_the_vectors() {
    let ws = Workspace::mounted(Backend::Disk);
    notes(&ws);
    install(&ws);
    embed_all(&ws);
    ws.unmount();
    ws.configure("search = \"words\"");
    ws.resume();
    assert_eq!((find(&ws, QUESTION).len(), &ws.status()["search"]["mode"]), (0, &json!("words")));
    assert_eq!(saved_vectors(&ws).len(), 0);
}

#[test]
fn a_spoilt_model_falls_back_to_words_and_says_why() {
    let ws = Workspace::mounted(Backend::Memory);
    notes(&ws);
    for (spoil, why) in [
        ("truncate -s 1000000", "cut short"),
        ("printf x | dd bs=1 seek=9999 conv=notrunc status=none of=", "SHA-256"),
        ("rm", "No such file"),
    ] {
        install(&ws);
        embed_all(&ws);
        ws.sh(&format!("{spoil}{}{WEIGHTS}", if spoil.ends_with('=') { "" } else { " " }));
        assert_eq!((find(&ws, QUESTION).len(), find(&ws, "beagle").len()), (0, 1));
        assert_eq!(ws.status()["search"]["mode"], "words");
        assert_mentions(&ws.run(&["status"]).ok(), why);
        assert_mentions(&ws.run(&["doctor"]).stdout, why);
    }
}

#[test]
fn the_personal_store_goes_by_meaning_too_wherever_the_cache_is() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.sh(&format!("XDG_CACHE_HOME=$HOME/other memmount model install {}", fetched_model()));
    ws.sh("memmount --personal serve --backend memory");
    ws.create("@user/a.md", "Their beagle puppy is walked at noon.\n");
    ws.create("b.md", "A cat and a rabbit live in the office as pets.\n");
    wait_until("both are found", || find(&ws, QUESTION).len() == 2);
    assert_eq!(find(&ws, "a young hound")[0], "@user/a.md");
    assert_eq!(find(&ws, "bunny")[0], "b.md");
    ws.sh("memmount --personal stop");
}

/// Serves the branch `main` over HTTP as `spoil` leaves it, also as a proxy. Returns its URL.
fn mirror(spoil: fn(&mut Vec<u8>)) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut lines =
                BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
            let mut request =
                || Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty())).remove(0);
            let mut first = request();
            if first.starts_with("CONNECT") {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                first = request();
            }
            let Some((_, path)) = first.split(' ').nth(1).unwrap().split_once("/resolve/main/")
            else {
                _ = stream.write_all(
                    b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
                );
                continue;
            };
            let mut body = fs::read(Path::new(fetched_model()).join(path)).unwrap();
            path.ends_with(".onnx").then(|| spoil(&mut body));
            let head = format!(
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}

/// Sends each request on to the place that `location` makes of its path. Returns its URL, and the
/// head of each request.
fn redirecting(
    location: impl Fn(&str) -> String + Send + 'static,
) -> (String, mpsc::Receiver<String>) {
    let (listener, (heard, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let to = location(head.split(' ').nth(1).unwrap());
            heard.send(head).unwrap();
            _ = write!(
                stream,
                "HTTP/1.1 302 Found\r\nLocation: {to}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
            );
        }
    });
    (url, heads)
}

#[test]
fn the_pinned_revision_is_asked_for_and_the_token_stays_with_the_endpoint() {
    let (ws, files) = (Workspace::new(Backend::Memory), mirror(|_| {}));
    let (other, at_other) = redirecting(move |path| {
        format!(
            "{files}/resolve/main/{}",
            path.split("/resolve/").nth(1).unwrap().split_once('/').unwrap().1
        )
    });
    let (hub, at_hub) = redirecting(move |path| match path.strip_prefix("/cache") {
        Some(path) => format!("{other}{path}"),
        None => format!("/cache{path}"),
    });
    ws.sh(&format!("HF_ENDPOINT={hub} HF_TOKEN=mine memmount model install"));
    let [at_hub, at_other] = [at_hub, at_other].map(|heads| Vec::from_iter(heads.try_iter()));
    assert_eq!((at_hub.len(), at_other.len()), (4, 2));
    assert!(at_hub.iter().all(|it| it.contains("Bearer mine") && it.contains("/resolve/751bff37")));
    assert!(at_other.iter().all(|it| !it.contains("mine")), "{at_other:?}");
}

#[test]
fn only_the_pinned_files_are_installed_from_a_mirror_or_through_a_proxy() {
    let ws = Workspace::new(Backend::Memory);
    let install = |variables: String| ws.try_sh(&format!("{variables} memmount model install"));
    let flipped = mirror(|body| body[5000] ^= 1);
    install(format!("HF_ENDPOINT={flipped}")).fails(1, "SHA-256");
    install(format!("HF_ENDPOINT={}", mirror(|body| body.truncate(9)))).fails(1, "cut short");
    ws.run(&["model", "install", "gpt-9"]).fails(1, "all-MiniLM-L6-v2");
    ws.run(&["model", "install", "."]).fails(1, "tokenizer.json");
    assert_eq!(ws.sh("find $HOME/.cache -type f"), "");

    let good = mirror(|_| {});
    assert_mentions(&install(format!("HF_ENDPOINT={good}/")).ok(), "Installed");
    assert_mentions(&install(format!("HF_ENDPOINT={flipped}")).ok(), "already");
    ws.run(&["model", "remove"]).ok();
    assert_mentions(&install(format!("HF_ENDPOINT={flipped} http_proxy={good}")).ok(), "Installed");
    assert!(!ws.root.join(".memmount").exists());
}

#[test]
fn a_question_finds_a_terse_note_and_the_quote_keeps_the_word_that_matched() {
    let ws = Workspace::mounted(Backend::Memory);
    notes(&ws);
    ws.create("deploy.md", "Deploys go through Argo.\n");
    let backups = "After an outage, restore the database from the nightly backup. ".repeat(6);
    ws.create("long.md", &format!("zebra {}\n{backups}\n", "stripes ".repeat(45)));
    ws.create("deploy-diagram.png", "");
    install(&ws);
    embed_all(&ws);
    assert_eq!(find(&ws, "how do we ship?")[0], "deploy.md");
    let quoted = ws.run(&["search", "-n1", "zebra disaster recovery db dump"]).ok();
    assert!(quoted.contains("zebra") && quoted.contains("restore"), "{quoted}");
}

#[test]
fn notes_in_another_script_are_no_repeats_for_being_in_it() {
    let ws = Workspace::mounted(Backend::Memory);
    install(&ws);
    ws.create("preferences/user-notes/a.md", "喜欢喝咖啡");
    embed_all(&ws);
    ws.create("preferences/user-notes/b.md", "讨厌开早会");
    let asked = json!({"command": "similar", "path": "/memories/preferences/user-notes/b.md"});
    assert_eq!(ws.tool(asked).json["hits"], json!([]));
}

#[test]
fn the_very_name_comes_first_with_the_model_too() {
    let ws = Workspace::mounted(Backend::Memory);
    install(&ws);
    crate::search::assert_first(&ws, crate::search::EXACT_NAMES);
    embed_all(&ws);
    crate::search::assert_first(&ws, crate::search::EXACT_NAMES);
}
