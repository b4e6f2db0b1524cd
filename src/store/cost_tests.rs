//! What work reads of the journal. Unlike its time, that is the same in every run.

use super::tests::{Watched, change, change_via, journal, noise, open, path, text};
use super::*;

const SECRET: &str = "plum-7731";
const AGENTS: [&str; 2] = ["codex", "gemini-cli"];

/// It does not compress, so that the bytes read follow the text read.
fn entry(number: usize) -> String {
    format!("{number} {}\n", hex::encode(&noise(100 + number)[..100]))
}

fn save(store: &Store, actor: &str, log: &str) {
    let write = |txn: &mut Txn<'_>| txn.write(&path("log"), log.as_bytes());
    store.transact(&Author::new(actor, Via::Tool), "test", write).unwrap();
}

fn start() -> String {
    format!("{SECRET}\n{}", hex::encode(noise(100_000)).replace("00", "\n") + "\n")
}

/// A store in which two agents have appended to a large log by turns, and that log.
fn appended(count: usize) -> (Arc<Store>, String) {
    let (store, mut log) = (open(&Watched::new().as_journal()), start());
    save(&store, "me", &log);
    for number in 0..count {
        log += &entry(number);
        save(&store, AGENTS[number % 2], &log);
    }
    (store, log)
}

/// Fails if `work` reads a third of the log for each of its versions.
fn reads_little(work: impl FnOnce(&Store, &str)) {
    const VERSIONS: usize = 100;
    let (store, log) = appended(VERSIONS);
    let read = Watched::bytes_read_by(|| work(&store, &log));
    let stored = zstd::bulk::compress(log.as_bytes(), 1).unwrap().len();
    assert!(read < VERSIONS * stored / 3, "{read} bytes, for a log of {stored}");
}

#[test]
fn an_append_does_not_read_the_parts_before_it() {
    let (store, mut log) = (open(&Watched::new().as_journal()), hex::encode(noise(70_000)));
    save(&store, "me", &log);
    log += "one more line\n";
    let read = Watched::bytes_read_by(|| save(&store, "me", &log));
    assert!(read < 10_000, "{read}");
}

#[test]
fn blame_reads_what_each_version_has_changed() {
    reads_little(|store, log| {
        let (tree, history) = (store.tree(), store.history().unwrap());
        let lines = history.blame(&path("log"), Content::of(log.as_bytes()), tree.head()).unwrap();
        let actors = Vec::from_iter(lines.iter().map(|line| line.actor.as_deref().unwrap()));
        assert_eq!(actors, [vec!["me"; start().lines().count()], AGENTS.repeat(50)].concat());
    });
}

#[test]
fn a_text_that_is_appended_again_is_blamed_at_the_end() {
    let store = open(&Watched::new().as_journal());
    let once = String::from_iter((0..200).map(entry));
    save(&store, "me", &once);
    save(&store, "codex", &once.repeat(2));
    let content = Content::of(once.repeat(2).as_bytes());
    let lines = store.history().unwrap().blame(&path("log"), content, ChangeNo(2)).unwrap();
    let actors = Vec::from_iter(lines.iter().map(|line| line.actor.as_deref().unwrap()));
    assert_eq!(actors, [["me"; 200], ["codex"; 200]].concat());
}

#[test]
fn the_undo_of_an_actor_reads_what_each_version_has_changed() {
    reads_little(|store, _| {
        change(store, |txn| txn.undo_matching(&|it| it.author.actor == AGENTS[0]).map(drop));
        let others = String::from_iter((1..100).step_by(2).map(entry));
        assert_eq!(text(store, "log").unwrap(), start() + &others);
    });
}

#[test]
fn the_redaction_of_a_text_reads_what_each_version_has_changed() {
    reads_little(|store, _| {
        let secret = SecretText::new(SECRET).unwrap();
        let report = store.redact_text(&Author::new("me", Via::Cli), &secret, || {}).unwrap();
        assert_eq!(report.versions, 101);
        let middle = store.entry_as_of(&path("log"), ChangeNo(51)).unwrap().unwrap();
        let expected =
            start().replace(SECRET, PLACEHOLDER) + &String::from_iter((0..50).map(entry));
        assert_eq!(middle.content(), Some(Content::of(expected.as_bytes())));
        assert_eq!(*store.contents.read(middle.file().unwrap()).unwrap(), *expected.as_bytes());
    });
}

#[test]
fn a_copy_of_the_store_reads_what_each_version_has_changed() {
    reads_little(|store, log| {
        let target = journal();
        store.copy_to(&target, |_, _| {}).unwrap();
        let copy = open(&target);
        assert_eq!(copy.check().unwrap().faults, [""; 0]);
        assert_eq!(text(&copy, "log").unwrap(), log);
    });
}

#[test]
fn the_histories_of_an_imports_files_read_it_only_a_few_times() {
    let (store, names) = (open(&Watched::new().as_journal()), (0..300).map(|it| format!("d/{it}")));
    let names = Vec::from_iter(names.map(|name| path(&name)));
    let import =
        change(&store, |txn| names.iter().try_for_each(|it| txn.write(it, *b"a").map(drop)));
    let accept = |txn: &mut Txn<'_>| {
        names.iter().for_each(|it| txn.set_review_state(it, None));
        Ok(())
    };
    change_via(Via::Cli, &store, accept);
    let once = Watched::bytes_read_by(|| drop(store.typed_journal.record(import)));
    let read = Watched::bytes_read_by(|| {
        for name in &names {
            let changes = store.history().unwrap().changes(name, 10).unwrap();
            assert_eq!(changes.last().unwrap().path, name.to_string());
        }
    });
    assert!(read < 50 * once, "{read} bytes, for an import of {once}");
}
