//! Reading and writing the objects of our own bare repository. Only plumbing is used, so that no
//! setting of the user's changes what is printed.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::Context;

use super::bare::{Bare, Broken, ObjectId, WRITTEN};

const DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];

/// What a commit does to one file. `new` has its mode and blob.
pub struct FileChange {
    pub name: Vec<u8>,
    pub new: Option<(u32, ObjectId)>,
}

impl Bare<'_> {
    /// Runs a script of `git fast-import` that writes to [`WRITTEN`], and returns its last commit.
    pub fn import(&self, script: &[u8]) -> anyhow::Result<ObjectId> {
        self.local(&["fast-import", "--quiet", "--force", "--done"], script)?;
        Ok(self.local_text(&["rev-parse", WRITTEN])?.trim().to_owned())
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

    /// One line of commits that leads to `tip` from `base`, or from nothing, oldest first. At a merge
    /// it takes the side with more commits by `committer`.
    pub fn line_of_commits(
        &self,
        base: Option<&str>,
        tip: &str,
        committer: &str,
    ) -> anyhow::Result<Vec<ObjectId>> {
        let range = base.map_or_else(|| tip.to_owned(), |base| format!("{base}..{tip}"));
        let listed = self.local_text(&[
            "rev-list",
            "--topo-order",
            "--reverse",
            "--format=%H %P%x09%cn",
            &range,
        ])?;
        // A first commit has the empty string for its parent.
        let base = base.unwrap_or_default();
        // Each commit that leads back to the base: with how many of those, and through which parent.
        let mut reached = HashMap::from([(base, (0, ""))]);
        for (ids, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            let (commit, parents) = ids.split_once(' ').unwrap_or_default();
            let ways =
                parents.rsplit(' ').filter_map(|parent| Some((reached.get(parent)?.0, parent)));
            if let Some((count, parent)) = ways.max_by_key(|(count, _)| *count) {
                reached.insert(commit, (count + usize::from(name == committer), parent));
            }
        }
        let back = std::iter::successors(Some(tip), |commit| Some(reached.get(commit)?.1));
        let mut line = Vec::from_iter(back.take_while(|it| *it != base).map(str::to_owned));
        line.reverse();
        Ok(line)
    }

    /// How `new` differs from `old`, or from nothing.
    pub fn changes(&self, old: Option<&str>, new: &str) -> anyhow::Result<Vec<FileChange>> {
        let empty = || self.local_text(&["hash-object", "-t", "tree", "--stdin"]);
        let old = old.map_or_else(empty, |old| Ok(old.to_owned()))?;
        let listed = self.local(&[&DIFF[..], &[old.trim(), new]].concat(), &[])?;
        Ok(parse_changes(&listed).map(|(_, change)| change).collect())
    }

    /// How each of `commits` differs from the one before, and the first from `base`.
    pub fn changes_along(
        &self,
        base: Option<&str>,
        commits: &[ObjectId],
    ) -> anyhow::Result<Vec<Vec<FileChange>>> {
        let Some(first) = commits.first() else { return Ok(Vec::new()) };
        let pairs =
            String::from_iter(commits.windows(2).map(|it| format!("{} {}\n", it[1], it[0])));
        let listed = self.local(&[&DIFF[..], &["--stdin"]].concat(), pairs.as_bytes())?;
        let mut by_commit = HashMap::from([(first.clone(), self.changes(base, first)?)]);
        parse_changes(&listed)
            .for_each(|(commit, change)| by_commit.entry(commit).or_default().push(change));
        Ok(commits.iter().map(|commit| by_commit.remove(commit).unwrap_or_default()).collect())
    }

    pub fn objects(&self) -> anyhow::Result<Objects> {
        let mut git = self.git(&["cat-file", "--batch"]);
        let mut child =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (questions, answers) =
            child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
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
    answers: BufReader<ChildStdout>,
}

impl Objects {
    /// None if it has more than `limit` bytes.
    pub fn read(&mut self, id: &str, limit: u64) -> anyhow::Result<Option<Vec<u8>>> {
        let mut read = || {
            let mut head = String::new();
            self.questions.write_all(format!("{id}\n").as_bytes())?;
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
