//! A request line, and after it the text of the file that it edits.

#[path = "../../../src/doors/tool/fields.rs"]
mod fields;
#[path = "../../../src/doors/tool/refusal.rs"]
mod refusal;
#[path = "../../../src/doors/tool/request.rs"]
mod request;
#[path = "../../../src/doors/tool/strays.rs"]
mod strays;
#[path = "../../../src/doors/tool/text.rs"]
mod text;

use serde_json::{Map, Value};

use refusal::Refusal;
use request::{Command, Edit, EditKind, Fields, Target};

pub fn check_request(input: &[u8]) {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let line = parts.next().unwrap_or_default();
    let file = String::from_utf8_lossy(parts.next().unwrap_or_default());

    // Skipping the unknown fields must not change the known ones.
    if let Ok(whole) = serde_json::from_slice::<Map<String, Value>>(line) {
        let (known, _) = fields::read(line).unwrap();
        assert!(known.iter().all(|(name, value)| whole.get(name) == Some(value)));
    }
    let Ok(fields) = Fields::parse(line) else { return };
    _ = (fields.id(), fields.agent(), fields.subject());
    match fields.command() {
        Ok(Command::Edit(Edit { target, kind })) => match kind {
            EditKind::Replace { old, new } => check_replace(&target, &file, old, new),
            EditKind::Insert { line, text } => check_insert(&file, line, text),
            _ => {}
        },
        Ok(Command::View { range: Ok(Some((first, last))), .. }) => {
            let (mut shown, range) = (String::new(), first as usize..last as usize);
            text::push_numbered(&mut shown, &file, range.clone(), usize::MAX);
            let lines = (0..=crate::text::newlines(&*file)).filter(|index| range.contains(index));
            assert_eq!(crate::text::newlines(&shown), lines.count());
        }
        Ok(Command::Search { limit, .. }) => assert!(limit > 0),
        Ok(_) | Err(_) => {}
    }
}

fn check_replace(target: &Target<'_>, file: &str, old: &str, new: &str) {
    if file.contains("\r\n") && !old.contains('\r') {
        let (plain, bare) = (file.replace("\r\n", "\n"), |(text, _): (String, _)| text.replace('\r', ""));
        let [loose, exact] = [file, &plain].map(|file| text::replace(target, file, old, new).ok().map(bare));
        // Taking out one CR can bring another next to a line end.
        return assert!(loose == exact || plain.contains("\r\n"));
    }
    let matches = file.char_indices().filter(|(at, _)| file[*at..].starts_with(old)).count();
    let expected = (matches == 1 && !old.is_empty()).then(|| file.replacen(old, new, 1));
    assert_eq!(text::replace(target, file, old, new).ok().map(|(text, _)| text), expected);
}

fn check_insert(file: &str, line: i64, addition: &str) {
    let mut lines = Vec::from_iter(file.split_terminator('\n'));
    let shown = file.split('\n').count();
    let expected = usize::try_from(line).ok().filter(|line| *line <= shown).map(|line| {
        lines.insert(line.min(lines.len()), addition.strip_suffix('\n').unwrap_or(addition));
        lines.join("\n") + if file.is_empty() || file.ends_with('\n') { "\n" } else { "" }
    });
    let bare = |text: String| if file.contains("\r\n") { text.replace('\r', "") } else { text };
    assert_eq!(text::insert(file, line, addition).ok().map(bare), expected.map(bare));
}
