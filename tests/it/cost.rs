//! What a change takes on disk and in RAM follows the change, and has a limit.

use std::fs::{self, File};
use std::io::Write;

use crate::support::*;

on_persistent_backends!(appends_to_a_large_file_store_little);

fn appends_to_a_large_file_store_little(ws: &Workspace) {
    let text = incompressible(MIB);
    ws.write("log.md", &text);
    let first = ws.history("log.md")[0].change;
    ws.sh("for n in {1..40}; do echo $n >> memories/log.md; done");
    ws.unmount();
    let size = fs::metadata(ws.root.join(".memmount/store.db")).unwrap().len();
    assert!(size < 3 * MIB as u64, "41 versions take {size} bytes");
    ws.resume();
    assert_eq!(ws.show("log.md", first), text);
    assert_eq!(ws.read("log.md"), text + &ws.sh("seq 40"));
}

#[test]
fn large_drafts_are_refused_before_they_cost_a_note() {
    let ws = Workspace::mounted(Backend::Memory);
    let mut note = File::create(ws.path("note.md")).unwrap();
    let large = [0, 1, 2, 3, 4].map(|name| File::create(ws.path(name.to_string())).unwrap());
    large[..4].iter().for_each(|file| file.set_len(60 * MIB as u64).unwrap());
    assert_eq!(errno(large[4].set_len(60 * MIB as u64)), Errno::NOSPC);
    assert_mentions(&ws.run(&["log"]).ok(), "close some");
    note.write_all(b"kept").unwrap();
    drop(note);
    assert_eq!(ws.view("note.md"), "kept");
    large[0].set_len(0).unwrap();
    large[4].set_len(60 * MIB as u64).unwrap();
    large.iter().for_each(|file| file.set_len(0).unwrap());
}
