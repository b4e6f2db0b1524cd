//! The commits that make the branch equal to the memories: one for each actor.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use super::authorship::Authorship;
use super::branch::{Branch, sum_of};
use super::layout::{
    Facts, Header, Kind, Layout, MANIFEST, Manifest, Piece, ReviewMark, Role, objection,
};
use super::progress::Progress;
use super::unsent::Unsent;
use crate::git::bare::WRITTEN;
use crate::store::{Body, Content, Entry, MemPath, Store, Time, Tree, View};
use crate::text::{self, credential};

/// What is over this waits for the next push, so that RAM stays bounded.
const BYTES_PER_PUSH: u64 = 128 << 20;

/// A piece to write, or with None to remove.
type Update = (Role, MemPath, Option<(Header, Content)>);

/// By actor.
type Commits = BTreeMap<String, Vec<Update>>;

pub struct Outgoing<'a> {
    pub store: &'a Store,
    pub tree: &'a Tree,
    pub branch: &'a Branch,
    pub layout: &'a Layout,
    pub unsent: &'a Unsent,
    pub progress: &'a Progress,
}

pub const HOLDS_CREDENTIAL: &str = "it holds a credential";

#[derive(Default)]
pub struct Plan {
    pub commits: Commits,
    /// Each with the reason.
    pub withheld: BTreeMap<MemPath, &'static str>,
    pub held_renames: BTreeMap<MemPath, MemPath>,
    pub is_partial: bool,
}

impl Outgoing<'_> {
    fn objection(&self, path: &MemPath, entry: &Entry) -> anyhow::Result<Option<&'static str>> {
        let Some(content) = entry.content() else { return Ok(None) };
        let read = || self.store.contents.read_uncached(content);
        let target = matches!(entry.body, Body::Link(_)).then(read).transpose()?;
        let is_secret = !self.layout.is_sealed()
            && (credential::is_in(path.relative())
                || credential::is_in(&String::from_utf8_lossy(&read()?)));
        Ok(objection(path, target.as_deref()).or(is_secret.then_some(HOLDS_CREDENTIAL)))
    }

    /// What the branch should say of `path` besides its text, if that is not what it says.
    fn facts(
        &self,
        path: &MemPath,
        has_new_text: bool,
    ) -> anyhow::Result<Option<Option<(Header, Content)>>> {
        let (old, pinned) =
            (self.branch.facts(path), self.tree.memory(path).is_some_and(|it| it.pinned));
        let has_review_change = self.unsent.has_review_change(path);
        // Each machine marks an outsider's commit for itself, and no commit is made for that.
        if !has_new_text
            && !has_review_change
            && pinned == old.is_some_and(|(facts, _)| facts.pinned)
        {
            return Ok(None);
        }
        let mut waiting = self.tree.unreviewed().get(path).cloned();
        if let Some(waiting) = &mut waiting
            && let Some(accepted) = waiting.accepted
            && self.objection(path, &accepted)?.is_some()
        {
            waiting.accepted = None;
        }
        let content =
            waiting.as_ref().and_then(|it| it.accepted_content()).unwrap_or(Content::of(b""));
        let mut facts =
            Facts { pinned, unreviewed: waiting.as_ref().map(ReviewMark::of), reviewed: None };
        let is_unmarked =
            waiting.is_none() && old.is_none_or(|(facts, _)| facts.unreviewed.is_none());
        if is_unmarked && !has_new_text && self.unsent.is_accepted(path) {
            facts.reviewed = Some(Time::now());
        }
        let new = (facts != Facts::default()).then_some((facts, content));
        let is_same = new.as_ref().map(|(facts, content)| (facts, *content)) == old;
        Ok((!is_same).then(|| new.map(|(facts, content)| (Header::Facts(facts), content))))
    }

    pub fn plan(&self) -> anyhow::Result<Plan> {
        let mut live = self.tree.walk(&MemPath::root());
        live.retain(|(_, entry)| entry.is_memory());
        let mut paths = BTreeSet::from_iter(live.iter().map(|(path, _)| path));
        paths.extend(self.branch.pieces.keys().map(|(_, path)| path).chain(self.unsent.paths()));
        let (mut plan, mut updates, mut bytes) = (Plan::default(), Vec::new(), 0);
        for path in paths {
            let entry = self.tree.memory(path);
            let text = entry.and_then(|entry| Some((Kind::of(&entry), entry.content()?)));
            let has_new_text = text != self.branch.text(path);
            if bytes > BYTES_PER_PUSH {
                plan.is_partial = true;
                break;
            } else if let Some(entry) = entry.filter(|_| has_new_text)
                && let Some(why) = self.objection(path, &entry)?
            {
                plan.withheld.insert(path.clone(), why);
                continue;
            } else if has_new_text {
                bytes += text.map_or(0, |(_, content)| content.size);
                updates.push((
                    Role::Text,
                    path.clone(),
                    text.map(|(kind, it)| (Header::Text(kind), it)),
                ));
            }
            let facts = self.facts(path, has_new_text)?.filter(|_| objection(path, None).is_none());
            updates.extend(facts.map(|facts| (Role::Facts, path.clone(), facts)));
        }
        for (role, path, new) in updates {
            let last_name =
                self.unsent.last_name(self.progress.held_renames.get(&path).unwrap_or(&path));
            // Its old name stays until the new one can follow.
            if self.tree.memory(&path).is_none() && plan.withheld.contains_key(last_name) {
                plan.held_renames.insert(path.clone(), last_name.clone());
            } else {
                let actor =
                    self.unsent.actor(last_name).or(self.unsent.actor(&path)).unwrap_or("memmount");
                plan.commits.entry(actor.to_owned()).or_default().push((role, path, new));
            }
        }
        Ok(plan)
    }

    /// The script for `git fast-import`, unless there is nothing to commit.
    pub fn script(
        &self,
        mut plan: Commits,
        manifest: &Manifest,
        host: &str,
    ) -> anyhow::Result<Option<Vec<u8>>> {
        let mut manifest =
            Some(manifest).filter(|manifest| self.branch.manifest.as_ref() != Some(manifest));
        // An outsider's branch gets its manifest with the first change, and a sealed one at once.
        if plan.is_empty()
            && manifest.is_some()
            && (self.layout.is_sealed() || self.branch.commit.is_none())
        {
            plan.insert("memmount".into(), Vec::new());
        }
        let (mut script, mut sum, conflicts) =
            (Vec::new(), self.branch.sum, self.store.open_conflicts());
        let mut parent = self.branch.commit.as_ref();
        for (number, (actor, updates)) in (self.branch.number() + 1..).zip(&plan) {
            let mut files = Vec::new();
            let mut set = |name: &str, file: Option<(u32, Vec<u8>)>| {
                sum ^= self.branch.sum_at(name)
                    ^ file.as_ref().map_or(0, |(_, it)| sum_of(self.layout, name.as_bytes(), it));
                write_file(&mut files, name, file)
            };
            manifest
                .take()
                .map(|it| anyhow::Ok(set(MANIFEST, Some((0o100_644, serde_json::to_vec(it)?)))?))
                .transpose()?;
            for (role, path, new) in updates {
                let piece = |(head, content): &(Header, Content)| {
                    let bytes = self.store.contents.read_uncached(*content)?.into();
                    self.layout.encode(&Piece { path: path.clone(), head: head.clone(), bytes })
                };
                // A file that has become a folder goes as that is written. Removing it would take the folder.
                let is_folder = self.tree.get(path).is_some_and(|it| it.is_folder())
                    && written(&plan).any(|it| it.is_within(path));
                if !(is_folder && !self.layout.is_sealed() && *role == Role::Text) {
                    set(&self.layout.name(*role, path), new.as_ref().map(piece).transpose()?)?;
                }
            }
            let paths = BTreeSet::from_iter(updates.iter().map(|(_, path, _)| path));
            let authorship = Authorship {
                actor: actor.clone(),
                host: Some(host.to_owned()),
                conflicts: conflicts
                    .iter()
                    .map(|(it, _)| it)
                    .filter(|it| paths.contains(&it.path))
                    .cloned()
                    .collect(),
                proof: self.layout.0.as_ref().map(|_| (number, sum)),
                knows_until: self.progress.knows_until,
                is_foreign: false,
            };
            let subject = match paths.first() {
                Some(only) if paths.len() == 1 => only.relative().to_owned(),
                _ => text::count(paths.len(), "memory"),
            };
            write!(script, "commit {WRITTEN}\n{}", authorship.headers(&subject, self.layout)?)?;
            parent.take().map(|parent| writeln!(script, "from {parent}")).transpose()?;
            script.extend(files);
        }
        Ok((!plan.is_empty()).then(|| [script, b"done\n".into()].concat()))
    }
}

fn written(plan: &Commits) -> impl Iterator<Item = &MemPath> {
    plan.values()
        .flatten()
        .filter(|(role, _, new)| *role == Role::Text && new.is_some())
        .map(|(_, path, _)| path)
}

fn write_file(
    script: &mut Vec<u8>,
    name: &str,
    file: Option<(u32, Vec<u8>)>,
) -> std::io::Result<()> {
    let name = name.replace('\\', "\\\\").replace('"', "\\\"");
    let Some((mode, bytes)) = file else { return writeln!(script, "D \"{name}\"") };
    write!(script, "M {mode:o} inline \"{name}\"\ndata {}\n", bytes.len())?;
    script.extend(bytes);
    writeln!(script)
}
