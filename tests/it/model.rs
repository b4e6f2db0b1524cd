//! Random operations through the tool and the mount must agree with a small model.
//!
//! The seed is fixed. `PROPTEST_RNG_SEED` picks another, and `PROPTEST_CASES` runs longer.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::{env, path::Path};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::support::*;

on_every_backend!(agrees_with_the_model);

#[derive(Clone, Debug)]
enum Op {
    ToolCreate(String),
    ToolInsert(String),
    ToolDelete,
    ToolRename(String),
    Write(String),
    Append(String),
    Truncate(usize),
    MakeFolder,
    Remove,
    Rename(String),
}

/// Few names, so that operations often meet.
const PATH: &str = "[ab]|[abc](/[ab])?";

fn op() -> impl Strategy<Value = Op> {
    let line = || "[a-z]{1,3}\n";
    prop_oneof![
        3 => line().prop_map(Op::ToolCreate),
        1 => line().prop_map(Op::ToolInsert),
        1 => Just(Op::ToolDelete),
        2 => PATH.prop_map(Op::ToolRename),
        2 => line().prop_map(Op::Write),
        2 => line().prop_map(Op::Append),
        1 => (0..6usize).prop_map(Op::Truncate),
        1 => Just(Op::MakeFolder),
        1 => Just(Op::Remove),
        2 => PATH.prop_map(Op::Rename),
    ]
}

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Folder,
    Text(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Model(BTreeMap<String, Node>);

fn is_inside(path: &str, folder: &str) -> bool {
    path.starts_with(&format!("{folder}/"))
}

impl Model {
    /// The state after `op` on `path`, or `None` if it must be refused.
    fn after(mut self, path: &str, op: &Op) -> Option<Self> {
        match op {
            Op::ToolCreate(text) => {
                self.make_parent(path);
                *self.open(path)? = text.clone();
            }
            Op::ToolInsert(line) => self.text(path)?.insert_str(0, line),
            Op::ToolDelete => self.take(path).map(drop)?,
            Op::ToolRename(to) => {
                (!self.0.contains_key(to)).then_some(())?;
                self.make_parent(to);
                self.rename(path, to)?;
            }
            Op::Write(text) => *self.open(path)? = text.clone(),
            Op::Append(text) => self.open(path)?.push_str(text),
            Op::Truncate(size) => {
                let text = self.text(path)?;
                *text = format!("{text:\0<size$.size$}");
            }
            Op::MakeFolder => {
                let is_new = self.0.insert(path.into(), Node::Folder).is_none();
                (is_new && self.has_parent(path)).then_some(())?;
            }
            Op::Remove => (self.take(path)?.len() == 1).then_some(())?,
            Op::Rename(to) => self.rename(path, to)?,
        }
        Some(self)
    }

    fn has_parent(&self, path: &str) -> bool {
        let is_folder = |(parent, _)| self.0.get::<str>(parent) == Some(&Node::Folder);
        path.rsplit_once('/').is_none_or(is_folder)
    }

    fn make_parent(&mut self, path: &str) {
        if let Some((parent, _)) = path.rsplit_once('/') {
            self.0.entry(parent.into()).or_insert(Node::Folder);
        }
    }

    fn text(&mut self, path: &str) -> Option<&mut String> {
        match self.0.get_mut(path)? {
            Node::Text(text) => Some(text),
            Node::Folder => None,
        }
    }

    fn open(&mut self, path: &str) -> Option<&mut String> {
        self.has_parent(path).then_some(())?;
        self.0.entry(path.into()).or_insert(Node::Text(String::new()));
        self.text(path)
    }

    /// Removes `path`, and returns it followed by all that was inside.
    fn take(&mut self, path: &str) -> Option<Vec<(String, Node)>> {
        let taken = self.0.extract_if(.., |name, _| name == path || is_inside(name, path));
        Some(Vec::from_iter(taken)).filter(|taken| !taken.is_empty())
    }

    fn rename(&mut self, from: &str, to: &str) -> Option<()> {
        (self.has_parent(to) && !is_inside(to, from) && !is_inside(from, to)).then_some(())?;
        let moved = self.take(from)?;
        if let Some(replaced) = self.take(to) {
            let same_kind = (replaced[0].1 == Node::Folder) == (moved[0].1 == Node::Folder);
            (same_kind && replaced.len() == 1).then_some(())?;
        }
        let renamed = |(name, node): (String, Node)| (name.replacen(from, to, 1), node);
        self.0.extend(moved.into_iter().map(renamed));
        Some(())
    }
}

/// Whether the real thing accepted `op` on `path`, both taken below the folder `base`.
fn perform(ws: &Workspace, base: &str, path: &str, op: &Op) -> bool {
    let in_tool = |path: &str| format!("/memories/{base}/{path}");
    let in_mount = |path: &str| ws.path(base).join(path);
    let tool = |request| !ws.tool(request).is_error;
    let file = in_mount(path);
    match op {
        Op::ToolCreate(text) => tool(create(&in_tool(path), text)),
        Op::ToolInsert(line) => tool(insert(&in_tool(path), 0, line)),
        Op::ToolDelete => tool(delete(&in_tool(path))),
        Op::ToolRename(to) => tool(rename(&in_tool(path), &in_tool(to))),
        Op::Write(text) => fs::write(file, text).is_ok(),
        Op::Append(text) => {
            let opened = File::options().append(true).create(true).open(file);
            opened.and_then(|mut file| file.write_all(text.as_bytes())).is_ok()
        }
        Op::Truncate(size) => {
            let opened = File::options().write(true).open(file);
            opened.and_then(|file| file.set_len(*size as u64).and(file.sync_all())).is_ok()
        }
        Op::MakeFolder => fs::create_dir(file).is_ok(),
        Op::Remove => fs::remove_file(&file).or_else(|_| fs::remove_dir(&file)).is_ok(),
        Op::Rename(to) => fs::rename(file, in_mount(to)).is_ok(),
    }
}

fn read_tree(base: &Path) -> Model {
    let (mut tree, mut folders) = (Model::default(), vec![base.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let name = path.strip_prefix(base).unwrap().display().to_string();
            if path.is_dir() {
                tree.0.insert(name, Node::Folder);
                folders.push(path);
            } else {
                tree.0.insert(name, Node::Text(fs::read_to_string(path).unwrap()));
            }
        }
    }
    tree
}

fn check(ws: &Workspace, base: &str, steps: &[(String, Op)]) -> Result<(), TestCaseError> {
    fs::create_dir(ws.path(base)).unwrap();
    let mut model = Model::default();
    for (path, op) in steps {
        let next = model.clone().after(path, op);
        prop_assert_eq!(perform(ws, base, path, op), next.is_some(), "{} {:?}", path, op);
        model = next.unwrap_or(model);

        // These also fill the kernel's caches, which the next step has to invalidate.
        let exists = model.0.contains_key(path);
        prop_assert_eq!(ws.path(base).join(path).exists(), exists);
        prop_assert_eq!(&read_tree(&ws.path(base)), &model);
        prop_assert_eq!(ws.has(&format!("{base}/{path}")), exists);
        for (name, node) in &model.0 {
            if let Node::Text(text) = node {
                prop_assert_eq!(&ws.view(&format!("{base}/{name}")), text);
            }
        }
    }
    Ok(())
}

fn agrees_with_the_model(ws: &Workspace) {
    let mut config =
        Config { failure_persistence: None, max_shrink_time: 30_000, ..Config::default() };
    if env::var_os("PROPTEST_RNG_SEED").is_none() {
        config.rng_seed = RngSeed::Fixed(1);
    }
    if env::var_os("PROPTEST_CASES").is_none() {
        config.cases = 32;
    }
    let case = Cell::new(0);
    let outcome = TestRunner::new(config)
        .run(&prop::collection::vec((PATH, op()), 1..60), |steps| {
            check(ws, &format!("case-{}", case.replace(case.get() + 1)), &steps)
        });
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
}
