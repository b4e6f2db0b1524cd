//! Reading and writing the objects of our own bare repository. Only plumbing is used, so that no
//! setting of the user's changes what is printed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Stdio};

use anyhow::Context;

use super::bare::{Bare, Broken, LOCAL_SILENCE, ObjectId};
use crate::os::child::TimedPipe;

const DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
/// Two batches of 65-byte lines fit the smallest pipe, of 4,096, so git and we never both wait to write.
const IDS_PER_BATCH: usize = 30;

pub struct Commit {
    pub id: ObjectId,
    pub parents: Vec<ObjectId>,
}

/// What a commit does to one file. `new` has its mode and blob.
pub struct FileChange {
    pub name: Vec<u8>,
    pub new: Option<(u32, ObjectId)>,
}

impl Bare<'_> {
    /// Runs a script of `git fast-import` and returns the commit that it has marked `:1` last.
    pub fn import(&self, mut script: Vec<u8>) -> anyhow::Result<ObjectId> {
        script.extend(b"get-mark :1\ndone\n");
        let commit = self.local(&["fast-import", "--quiet", "--force", "--done"], &script)?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }

    /// The file `name` in `commit`, if that has one of at most `limit` bytes.
    pub fn file_at(&self, commit: &str, name: &str, limit: u64) -> anyhow::Result<Option<Vec<u8>>> {
        let listed = self.local_text(&["ls-tree", commit, "--", name])?;
        match Vec::from_iter(listed.split_whitespace())[..] {
            [_, "blob", id, ..] => self.objects()?.read(id, limit),
            _ => Ok(None),
        }
    }

    pub fn has(&self, commit: &str) -> bool {
        self.local(&["cat-file", "-e", commit], &[]).is_ok()
    }

    pub fn pack_count(&self) -> usize {
        let files =
            std::fs::read_dir(self.dir.join("objects/pack")).into_iter().flatten().flatten();
        files.filter(|file| file.path().extension().is_some_and(|it| it == "pack")).count()
    }

    pub fn is_shallow(&self) -> bool {
        self.dir.join("shallow").exists()
    }

    pub fn is_ancestor(&self, old: &str, new: &str) -> anyhow::Result<bool> {
        Ok(self.local(&["rev-list", "-1", old, &format!("^{new}")], &[])?.is_empty())
    }

    /// The newest ancestor of `tip` whose message has a line that starts with the word `start`.
    pub fn last_commit_with_line(
        &self,
        tip: &str,
        start: &str,
    ) -> anyhow::Result<Option<ObjectId>> {
        let found =
            self.local_text(&["rev-list", "-1", "--topo-order", &format!("--grep=^{start}"), tip])?;
        Ok(found.lines().next().map(str::to_owned))
    }

    /// The commits that lead to `tip` from `base`, or from nothing, each after its parents. Of its
    /// parents on such a way, the one with the most commits by `committer` behind it comes first.
    pub fn commits_since(
        &self,
        base: Option<&str>,
        tip: &str,
        committer: &str,
    ) -> anyhow::Result<Vec<Commit>> {
        let range = base.map_or_else(|| tip.to_owned(), |base| format!("{base}..{tip}"));
        let listed = self.local_text(&[
            "rev-list",
            "--topo-order",
            "--reverse",
            "--format=%H %P%x09%cn",
            &range,
        ])?;
        let (mut counts, mut commits) =
            (HashMap::<&str, usize>::from_iter(base.map(|it| (it, 0))), Vec::new());
        for (ids, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            let (id, parents) = ids.split_once(' ').unwrap_or_default();
            let mut parents =
                Vec::from_iter(parents.split(' ').filter(|it| counts.contains_key(it)));
            parents.sort_by_key(|parent| Reverse(counts[parent]));
            if !parents.is_empty() || base.is_none() {
                counts.insert(
                    id,
                    parents.first().map_or(0, |it| counts[it]) + usize::from(name == committer),
                );
                commits.push(Commit {
                    id: id.to_owned(),
                    parents: parents.into_iter().map(str::to_owned).collect(),
                });
            }
        }
        Ok(commits)
    }

    /// How `new` differs from `old`, or from nothing.
    pub fn changes(&self, old: Option<&str>, new: &str) -> anyhow::Result<Vec<FileChange>> {
        let empty = || self.local_text(&["hash-object", "-t", "tree", "--stdin"]);
        let old = old.map_or_else(empty, |old| Ok(old.to_owned()))?;
        let listed = self.local(&[&DIFF[..], &[old.trim(), new]].concat(), &[])?;
        Ok(parse_changes(&listed).map(|(_, change)| change).collect())
    }

    /// How each of `commits` differs from its first parent.
    pub fn changes_of(
        &self,
        commits: &[Commit],
    ) -> anyhow::Result<HashMap<ObjectId, Vec<FileChange>>> {
        let (mut pairs, mut by_commit) = (String::new(), HashMap::new());
        for Commit { id, parents } in commits {
            match parents.first() {
                Some(parent) => pairs += &format!("{id} {parent}\n"),
                None => _ = by_commit.insert(id.clone(), self.changes(None, id)?),
            }
        }
        let listed = self.local(&[&DIFF[..], &["--stdin"]].concat(), pairs.as_bytes())?;
        for (commit, change) in parse_changes(&listed) {
            by_commit.entry(commit).or_default().push(change);
        }
        Ok(by_commit)
    }

    pub fn objects(&self) -> anyhow::Result<Objects> {
        let mut git = self.git(&["cat-file", "--batch"]);
        let mut child =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (questions, answers) =
            child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
        let answers = TimedPipe::new(answers, LOCAL_SILENCE);
        Ok(Objects { child, questions, answers: BufReader::with_capacity(64 << 10, answers) })
    }
}

/// Reads git's raw format, in which a commit's id may precede its changes.
fn parse_changes(listed: &[u8]) -> impl Iterator<Item = (ObjectId, FileChange)> {
    let (mut fields, mut commit) = (listed.split(|byte| *byte == 0), String::new());
    std::iter::from_fn(move || {
        loop {
            let field = String::from_utf8_lossy(fields.next()?);
            if let [_, mode, _, blob, status] = Vec::from_iter(field.split(' '))[..] {
                let new = (status != "D")
                    .then(|| (u32::from_str_radix(mode, 8).unwrap_or(0), blob.to_owned()));
                return Some((commit.clone(), FileChange { name: fields.next()?.to_vec(), new }));
            }
            commit = field.into_owned();
        }
    })
}

/// Reads objects, through one process.
pub struct Objects {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<TimedPipe>,
}

impl Objects {
    /// None if it has more than `limit` bytes.
    pub fn read(&mut self, id: &str, limit: u64) -> anyhow::Result<Option<Vec<u8>>> {
        self.ask(&[id])?;
        self.answer(id, limit)
    }

    /// The same for many. Git is asked a batch ahead, since to wake it for each takes longer than the
    /// reading. Whoever stops before the end must drop these `Objects`, whose answers are still to come.
    pub fn read_each(
        &mut self,
        ids: &[&str],
        limit: u64,
    ) -> impl Iterator<Item = anyhow::Result<Option<Vec<u8>>>> {
        let mut batches = ids.chunks(IDS_PER_BATCH);
        ids.iter().enumerate().map(move |(index, id)| {
            let due = if index == 0 { 2 } else { usize::from(index % IDS_PER_BATCH == 0) };
            batches.by_ref().take(due).try_for_each(|batch| self.ask(batch))?;
            self.answer(id, limit)
        })
    }

    fn ask(&mut self, ids: &[&str]) -> anyhow::Result<()> {
        let asked = self.questions.write_all((ids.join("\n") + "\n").as_bytes());
        Ok(asked.map_err(|error| Broken(format!("git cannot read objects: {error}")))?)
    }

    fn answer(&mut self, id: &str, limit: u64) -> anyhow::Result<Option<Vec<u8>>> {
        let mut read = || {
            let mut head = String::new();
            self.answers.read_line(&mut head)?;
            let size: u64 = head.split_whitespace().nth(2).context("it is missing")?.parse()?;
            let mut bytes = vec![0; if size > limit { 0 } else { size as usize }];
            self.answers.read_exact(&mut bytes)?;
            io::copy(
                &mut (&mut self.answers).take(size + 1 - bytes.len() as u64),
                &mut io::sink(),
            )?;
            anyhow::Ok((size <= limit).then_some(bytes))
        };
        Ok(read().map_err(|error| Broken(format!("git cannot read the object {id}: {error}")))?)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
