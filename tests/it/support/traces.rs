//! Looking for a word in all that memmount leaves behind. `grep` does not see into the store's
//! compressed parts, across its cuts and pages, or into git's objects. Nothing sealed is opened.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Command;

use aho_corasick::AhoCorasick;
use rusqlite::Connection;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Workspace, sql, wait_until};

const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// The checksum at the end of each row. `docs/format.md` gives these bytes.
const ENVELOPE: usize = 16;
const PLAIN: u8 = 0;
const ZSTD: u8 = 1;
const LIST: u8 = 2;

/// The body of each row, by its key.
type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

/// As much of the frame at the start of `bytes` as can be read.
fn unpacked(bytes: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    _ = zstd::Decoder::with_buffer(bytes).unwrap().single_frame().read_to_end(&mut text);
    text
}

/// Also in a frame that lies anywhere in `bytes`, such as in a page that was freed.
fn holds(bytes: &[u8], word: &str) -> bool {
    let [word, magic] = [word.as_bytes(), ZSTD_MAGIC].map(|it| AhoCorasick::new([it]).unwrap());
    word.is_match(bytes)
        || magic.find_iter(bytes).any(|frame| word.is_match(&unpacked(&bytes[frame.start()..])))
}

/// The bytes that a row stands for, if it is a part of a content or a list of them.
fn joined(body: &[u8], rows: &Rows) -> Vec<u8> {
    match body[..body.len().saturating_sub(ENVELOPE)].split_first() {
        Some((&PLAIN, leaf)) => leaf.to_vec(),
        Some((&ZSTD, frame)) => unpacked(frame),
        Some((&LIST, list)) => {
            let parts: Vec<([u8; 32], u64)> = postcard::from_bytes(list).unwrap_or_default();
            let parts = parts.iter().filter_map(|(id, _)| rows.get(&id[..]));
            parts.flat_map(|part| joined(part, rows)).collect()
        }
        _ => Vec::new(),
    }
}

fn rows_hold(rows: &Rows, word: &str) -> bool {
    let all = rows.iter().flat_map(|(key, body)| [key.clone(), body.clone(), joined(body, rows)]);
    holds(&all.collect::<Vec<_>>().concat(), word)
}

/// From a copy, so that the store is not touched. It fails if the daemon wrote meanwhile.
fn sqlite_rows(database: &Path) -> rusqlite::Result<Rows> {
    let folder = TempDir::new().unwrap();
    for suffix in ["", "-wal"] {
        let copy = folder.path().join(format!("copy{suffix}"));
        _ = fs::copy(format!("{}{suffix}", database.display()), copy);
    }
    let copy = Connection::open(folder.path().join("copy"))?;
    let mut rows = copy.prepare(
        "SELECT id, body FROM blobs UNION ALL SELECT CAST(name AS BLOB), body FROM notes
         UNION ALL SELECT CAST(change AS BLOB), body FROM changes",
    )?;
    rows.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

fn file_holds(path: &Path, word: &str) -> bool {
    let mut rows = Ok(Rows::new());
    if path.ends_with("store.db") {
        wait_until("the store can be read", || {
            rows = sqlite_rows(path);
            rows.is_ok()
        });
    }
    holds(&fs::read(path).unwrap_or_default(), word) || rows_hold(&rows.unwrap(), word)
}

/// Also those that no branch reaches.
fn objects_hold(repository: &Path, word: &str) -> bool {
    let mut git = Command::new("git");
    git.arg("--git-dir").arg(repository).args(["cat-file", "--batch", "--batch-all-objects"]);
    let output = git.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    holds(&output.stdout, word)
}

/// The names, files, stores and repositories in `folder` that hold `word`, one on each line. A
/// mount below it is left out.
pub fn traces_in(folder: impl AsRef<Path>, word: &str) -> String {
    assert!(folder.as_ref().is_dir(), "{} is no folder", folder.as_ref().display());
    let has_trace = |entry: &walkdir::DirEntry| {
        let (path, kind) = (entry.path(), entry.file_type());
        let is_repository =
            || kind.is_dir() && path.join("objects").is_dir() && path.join("HEAD").is_file();
        entry.file_name().to_string_lossy().contains(word)
            || (kind.is_symlink()
                && fs::read_link(path).is_ok_and(|it| it.to_string_lossy().contains(word)))
            || (kind.is_file() && file_holds(path, word))
            || (is_repository() && objects_hold(path, word))
    };
    let entries = WalkDir::new(folder).same_file_system(true).sort_by_file_name();
    let found = entries.into_iter().flatten().filter(has_trace);
    found.map(|entry| format!("{}\n", entry.path().display())).collect()
}

/// Whether a row of the stores at `url` holds `word`.
pub fn is_on_server(url: &str, word: &str) -> bool {
    let keys = [
        ("blobs", "id"),
        ("changes", "int8send(change)"),
        ("shared_notes", "convert_to(name, 'UTF8')"),
    ];
    let select = |(table, key)| {
        format!("SELECT encode({key}, 'hex') || ' ' || encode(body, 'hex') FROM memmount_{table};")
    };
    let row = |line: &String| {
        let (key, body) = line.split_once(' ').unwrap();
        (hex::decode(key).unwrap(), hex::decode(body).unwrap())
    };
    let rows: Rows = sql(url, &keys.map(select).concat()).iter().map(row).collect();
    assert!(!rows.is_empty(), "the server has no store");
    rows_hold(&rows, word)
}

impl Workspace {
    /// Where `word` is in the project, its mount and its server, one place on each line.
    pub fn traces(&self, word: &str) -> String {
        let mut found = traces_in(&self.root, word);
        if self.is_mounted() {
            found += &traces_in(self.path(""), word);
        }
        if self.backend.is_shared() && is_on_server(&self.url, word) {
            found += "the server\n";
        }
        found
    }
}

/// A text that the store cuts into parts and compresses, with `word` where `grep` misses it.
pub fn buried(word: &str) -> String {
    // With each half just before it, the word is packed as two references.
    let (start, end) = word.split_at(word.len() / 2);
    let filler = |from: usize| -> String {
        (from..from + 600).map(|number| format!("line {number} of the filler\n")).collect()
    };
    format!("{}key: {start}!\n!{end} was it\nkey: {word} was it\n{}", filler(0), filler(600))
}
