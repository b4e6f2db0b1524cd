//! Journal records, one after another. Any that decodes must apply without a panic. While they
//! describe a tree, the tree must equal a plain map.

use std::collections::BTreeMap;

use super::tree::{Tree, View};
use super::{Body, ChangeNo, Entry, MemPath, Record};

type Model = BTreeMap<MemPath, Entry>;

pub fn check_record(mut input: &[u8]) {
    let mut tree = Tree::new(ChangeNo(0), []);
    let mut model = Some(Model::from([(MemPath::root(), tree.root())]));
    while let Ok((record, rest)) = postcard::take_from_bytes::<Record>(input) {
        input = rest;
        let encoded = postcard::to_stdvec(&record).unwrap();
        assert_eq!(postcard::from_bytes::<Record>(&encoded).unwrap(), record);

        model = model.and_then(|model| applied(model, &record));
        tree.apply(&Record { change: ChangeNo(tree.head().0 + 1), ..record });
        let found = Model::from_iter(tree.walk(&MemPath::root()));
        if let Some(model) = &model {
            compare(&tree, &found, model);
        }
    }
}

/// `None` if no transaction could have written this record.
fn applied(mut model: Model, record: &Record) -> Option<Model> {
    for step in &record.steps {
        match step.after {
            Some(entry) => model.insert(step.path.clone(), entry),
            None => model.remove(&step.path),
        };
    }
    let is_folder = |path: MemPath| model.get(&path).is_some_and(Entry::is_folder);
    let is_tree = is_folder(MemPath::root())
        && model.keys().all(|path| path.parent().is_none_or(is_folder))
        && record.steps.is_sorted_by(|a, b| a.path < b.path);
    is_tree.then_some(model)
}

fn compare(tree: &Tree, found: &Model, model: &Model) {
    let versions = |model: &Model| {
        Vec::from_iter(model.iter().map(|(path, it)| (path.clone(), it.ino, it.version())))
    };
    assert_eq!(versions(found), versions(model));

    let memories = || model.iter().filter(|(_, it)| it.body != Body::Folder && !it.scratch);
    assert_eq!(tree.totals().files, memories().count() as u64);
    assert_eq!(tree.totals().bytes, memories().fold(0, |sum, (_, it)| it.size().wrapping_add(sum)));
    assert!(tree.pinned().eq(memories().filter(|(_, it)| it.pinned).map(|(path, _)| path)));
}
