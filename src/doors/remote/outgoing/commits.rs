//! Writing what is outgoing into our repository, as one commit for each actor.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use super::Outgoing;
use crate::doors::remote::branch::authorship::{Authorship, Identity};
use crate::doors::remote::branch::files::{File, Reader, sum_of};
use crate::doors::remote::branch::layout::{
    FILE, HAND_EDITS, Layout, MANIFEST, Manifest, NewFile, is_own,
};
use crate::doors::remote::branch::{Branch, Stored};
use crate::doors::remote::ledger::{Ledger, Row};
use crate::doors::remote::lineage::Lineage;
use crate::git::bare::{ObjectId, WRITTEN};
use crate::store::{Conflict, MemPath, Store};
use crate::text;

/// A commit is held in RAM as a whole.
const BYTES_PER_COMMIT: u64 = 32 << 20;
/// The actor of what nobody here has changed.
const OWN_ACTOR: &str = "memmount";

#[derive(Clone, Copy)]
enum Update<'a> {
    Row(&'a Row),
    Repair(&'a Stored),
}

impl<'a> Update<'a> {
    fn lineage(self) -> &'a Lineage {
        match self {
            Self::Row(row) => &row.lineage,
            Self::Repair(stored) => &stored.lineage,
        }
    }

    fn size(self) -> u64 {
        let bodies = match self {
            Self::Row(row) => row.bodies,
            Self::Repair(stored) => stored.sources.bodies(),
        };
        bodies.each().into_iter().flatten().map(|body| body.size()).max().unwrap_or(0)
    }
}

pub struct Commits<'a> {
    pub store: &'a Store,
    pub ledger: &'a Ledger,
    pub branch: &'a Branch,
    /// Of the new commits, which may not be the branch's.
    pub layout: &'a Layout,
    pub manifest: &'a Manifest,
    pub user: Option<Identity>,
}

impl Commits<'_> {
    /// Returns the last one.
    pub fn write(&self, outgoing: &Outgoing, reader: &mut Reader<'_>) -> anyhow::Result<ObjectId> {
        let rows = outgoing.ids.iter().filter_map(|id| self.ledger.get(*id)).map(Update::Row);
        let repairs = outgoing.repairs(self.ledger, self.branch).into_iter().map(Update::Repair);
        let updates = Vec::from_iter(repairs.chain(rows));
        let written = BTreeSet::from_iter(updates.iter().flat_map(|it| self.names(it.lineage())));
        let conflicts = Vec::from_iter(self.store.open_conflicts().into_iter().map(|(it, _)| it));
        let (mut parent, mut sum, mut script) =
            (self.branch.files.commit.clone(), self.branch.files.sum, Vec::new());
        let (groups, mut removed) = (groups(updates, self.branch), BTreeSet::new());

        for (index, (actor, updates)) in groups.iter().enumerate() {
            let replaced = updates.iter().flat_map(|it| self.branch.versions_of(it.lineage()));
            let mut old = Vec::from_iter(replaced.flat_map(|it| self.names(&it.lineage)));
            let mut files = Vec::new();
            if index == 0 {
                old.extend(self.leftovers());
                files.push((MANIFEST.to_owned(), FILE, serde_json::to_vec(self.manifest)?));
                if outgoing.hand_edits != self.branch.hand_edits {
                    files.push(self.layout.encode_hand_edits(&outgoing.hand_edits)?);
                }
            }
            for update in updates {
                files.extend(self.files(*update, &conflicts, reader)?);
            }
            // To remove a file that has become a folder would take the folder.
            old.retain(|name| !is_at_or_above(name, &written) && removed.insert(name.clone()));
            let sum_at =
                |name: &[u8]| self.branch.files.by_name.get(name).map_or(0, |file| file.sum);
            sum = old.iter().fold(sum, |sum, name| sum ^ sum_at(name));
            for (name, _, bytes) in &files {
                sum ^= sum_at(name.as_bytes()) ^ sum_of(self.layout, name.as_bytes(), bytes);
            }
            write!(script, "commit {WRITTEN}\nmark :1\n{}", self.headers(actor, updates, sum)?)?;
            if let Some(parent) = parent.take() {
                writeln!(script, "from {parent}")?;
            }
            write_files(&mut script, &old, files)?;
            if script.len() as u64 > BYTES_PER_COMMIT || index + 1 == groups.len() {
                parent = Some(reader.git.import(std::mem::take(&mut script))?);
            }
        }
        Ok(parent.unwrap_or_default())
    }

    fn names(&self, lineage: &Lineage) -> impl Iterator<Item = Vec<u8>> + use<> {
        let text = lineage
            .file()
            .filter(|_| !self.layout.is_encrypted())
            .map(|it| self.layout.text_name(it));
        text.into_iter().chain([self.layout.piece_name(lineage.id())]).map(String::into_bytes)
    }

    /// The files that belong to no memory, in our own folder or anywhere on a branch of format 1.
    fn leftovers(&self) -> Vec<Vec<u8>> {
        let Branch { files, is_format1, memories, .. } = self.branch;
        let is_fixed = |name: &[u8]| [MANIFEST, HAND_EDITS].map(str::as_bytes).contains(&name);
        let own = files
            .by_name
            .iter()
            .filter(|(name, _)| (*is_format1 || is_own(name)) && !is_fixed(name));
        let is_piece =
            |file: &File| file.piece().is_some_and(|it| memories.contains_key(&it.lineage.id()));
        own.filter(|(_, file)| !is_piece(file)).map(|(name, _)| name.clone()).collect()
    }

    fn files(
        &self,
        update: Update<'_>,
        open: &[Conflict],
        reader: &mut Reader<'_>,
    ) -> anyhow::Result<Vec<NewFile>> {
        let memory = match update {
            Update::Row(row) => row.memory(self.store)?,
            Update::Repair(stored) => stored.memory(reader)?,
        };
        // A conflict has hashes of two lines, so it goes only with a text that has those.
        let is_live = |path: &&MemPath| {
            self.ledger.at(path).is_some_and(|row| row.lineage.traces == memory.lineage.traces)
        };
        let path = memory.lineage.file().filter(is_live);
        let conflicts =
            open.iter().filter(|conflict| Some(&conflict.path) == path).cloned().collect();
        self.layout.encode(memory, conflicts)
    }

    fn headers(&self, actor: &str, updates: &[Update<'_>], sum: u128) -> anyhow::Result<String> {
        let only =
            updates.first().filter(|_| updates.len() == 1).and_then(|it| it.lineage().path());
        let subject =
            only.map_or_else(|| text::count(updates.len(), "memory"), |it| it.relative().into());
        let authorship = Authorship {
            actor: actor.to_owned(),
            host: self.ledger.credit.host.clone(),
            proof: self.layout.is_encrypted().then_some((0, sum)),
            ..Authorship::default()
        };
        authorship.headers(&subject, self.user.as_ref(), self.layout)
    }
}

/// The updates of each commit, with its actor. There is at least one, and the repairs come first.
fn groups<'a>(updates: Vec<Update<'a>>, branch: &Branch) -> Vec<(&'a str, Vec<Update<'a>>)> {
    let mut by_actor = BTreeMap::<Option<&str>, Vec<Update<'_>>>::new();
    for update in updates {
        let credit = update
            .lineage()
            .credit(branch.versions_of(update.lineage()).next().map(|it| &*it.lineage));
        let actor = matches!(update, Update::Row(_)).then_some(&*credit.actor);
        by_actor.entry(actor).or_default().push(update);
    }
    let mut groups = Vec::<(&str, Vec<_>)>::new();
    for (actor, updates) in by_actor {
        let mut bytes = u64::MAX;
        for update in updates {
            if bytes > BYTES_PER_COMMIT {
                groups.push((actor.unwrap_or(OWN_ACTOR), Vec::new()));
                bytes = 0;
            }
            bytes += update.size();
            if let Some((_, group)) = groups.last_mut() {
                group.push(update);
            }
        }
    }
    if groups.is_empty() { vec![(OWN_ACTOR, Vec::new())] } else { groups }
}

fn is_at_or_above(name: &[u8], names: &BTreeSet<Vec<u8>>) -> bool {
    let folder = [name, b"/"].concat();
    names.contains(name)
        || names.range(folder.clone()..).next().is_some_and(|it| it.starts_with(&folder))
}

/// As `git fast-import` reads any bytes.
fn quoted(name: &[u8]) -> String {
    let escaped = name.iter().map(|byte| match byte {
        b' '..=b'~' if !b"\\\"".contains(byte) => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

fn write_files(
    script: &mut Vec<u8>,
    removed: &[Vec<u8>],
    files: Vec<NewFile>,
) -> std::io::Result<()> {
    removed.iter().try_for_each(|name| writeln!(script, "D {}", quoted(name)))?;
    for (name, mode, bytes) in files {
        write!(script, "M {mode:o} inline {}\ndata {}\n", quoted(name.as_bytes()), bytes.len())?;
        script.extend(bytes);
        writeln!(script)?;
    }
    Ok(())
}
