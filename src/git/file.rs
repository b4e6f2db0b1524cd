//! What a repository knows of one file in its working tree, tracked yet or not.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, bail};

use super::{Git, Move, Result, git_dir, tracks};

/// The name of a commit or a blob, in hex.
pub type Id = String;

/// An `index.lock` older than this belongs to a command that waits for a person, or has crashed.
const LOCK_SPAN: Duration = Duration::from_secs(2);
const OPERATION_FOLDERS: [&str; 3] = ["rebase-merge", "rebase-apply", "sequencer"];
/// In a reftable repository these are not all files, so git is asked for them.
const OPERATION_REFS: [&str; 4] =
    ["MERGE_HEAD", "MERGE_AUTOSTASH", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
const MAX_MOVES: &str = "--max-count=500";

pub struct TrackedFile {
    /// The nearest folder above it that exists, and its path from there.
    pub(super) folder: PathBuf,
    pub(super) name: String,
    pub(super) git_dir: PathBuf,
    /// Why a question got no answer. All that can fail does so from then on, so that nothing is
    /// built on what looked like a "no".
    failure: OnceLock<String>,
}

pub struct Head {
    /// None before the first commit.
    pub commit: Option<Id>,
    /// The file in that commit.
    pub blob: Option<Id>,
    pub branch: Option<String>,
    /// A merge, rebase or the like has begun, and can still be aborted.
    pub in_operation: bool,
}

/// What the index says of the file. It changes whenever git writes or stages that.
#[derive(Default, PartialEq)]
pub struct Staged {
    pub entry: String,
    /// The blob that git saw in the working tree. None after a pop or a mixed reset, which leave
    /// an entry without times.
    pub seen: Option<Id>,
}

/// A commit that changed the file, with the nearest such commits before it.
pub struct Version {
    pub commit: Id,
    pub parents: Vec<Id>,
}

pub(super) fn lines(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).lines().map(str::to_owned).collect()
}

fn range(tips: &[Id], without: &[Id]) -> Vec<String> {
    tips.iter().cloned().chain(without.iter().map(|commit| format!("^{commit}"))).collect()
}

impl TrackedFile {
    /// None outside a repository. The file and its folder need not exist.
    pub fn find(path: &Path) -> Option<Self> {
        let folder = path.ancestors().skip(1).find(|folder| folder.is_dir())?;
        let name = path.strip_prefix(folder).ok()?.to_str()?.to_owned();
        let (git_dir, failure) = match git_dir(folder) {
            Ok(found) => (found?, OnceLock::new()),
            Err(error) => (folder.join(".git"), error.to_string().into()),
        };
        Some(Self { git_dir, folder: folder.to_owned(), name, failure })
    }

    pub fn path(&self) -> String {
        self.folder.join(&self.name).to_string_lossy().into_owned()
    }

    /// Fails if any question so far has got no answer.
    pub fn check(&self) -> anyhow::Result<()> {
        match self.failure.get() {
            Some(failure) => bail!("{failure}"),
            None => Ok(()),
        }
    }

    fn noting_failure<T: Default>(&self, answer: Result<T>) -> T {
        answer.unwrap_or_else(|error| {
            _ = self.failure.set(error.to_string());
            T::default()
        })
    }

    pub(super) fn ask(&self, args: &[&str]) -> Option<Vec<String>> {
        self.check().ok()?;
        self.noting_failure(Git::new(&self.folder, args).answer()).map(|output| lines(&output))
    }

    /// For a command that only fails if something is wrong. Its input is the lines of `input`.
    pub(super) fn run(&self, args: &[&str], input: &[String]) -> anyhow::Result<Vec<u8>> {
        self.check()?;
        let input = String::from_iter(input.iter().flat_map(|line| [line, "\n"]));
        let output = Git::new(&self.folder, args).input(input.as_bytes()).output();
        output.with_context(|| format!("`git {}` failed", args[0]))
    }

    /// The object that each name stands for, if there is one.
    pub fn resolve(&self, names: &[String]) -> anyhow::Result<Vec<Option<Id>>> {
        let found = lines(&self.run(&["cat-file", "--batch-check=%(objectname)"], names)?);
        Ok(found.into_iter().map(|line| (!line.contains(' ')).then_some(line)).collect())
    }

    fn name_in(&self, commit: &str) -> String {
        format!("{commit}:./{}", self.name)
    }

    /// The file's blob in each commit.
    pub fn blobs<'a>(
        &self,
        commits: impl Iterator<Item = &'a Id>,
    ) -> anyhow::Result<Vec<Option<Id>>> {
        self.resolve(&Vec::from_iter(commits.map(|commit| self.name_in(commit))))
    }

    /// The file as a checkout of `commit` would write it.
    pub fn read(&self, commit: &Id) -> anyhow::Result<Option<Vec<u8>>> {
        let read = |_| self.run(&["cat-file", "--filters", &self.name_in(commit)], &[]);
        self.blobs([commit].into_iter())?.pop().flatten().map(read).transpose()
    }

    /// The file as each commit stores it, in one go.
    pub fn read_all<'a>(
        &self,
        commits: impl Iterator<Item = &'a Id>,
    ) -> anyhow::Result<Vec<Vec<u8>>> {
        self.read_objects(&Vec::from_iter(commits.map(|commit| self.name_in(commit))))
    }

    /// The bytes of each object, which are none if it is missing.
    pub fn read_objects(&self, names: &[String]) -> anyhow::Result<Vec<Vec<u8>>> {
        let output = self.run(&["cat-file", "--batch=%(objectsize)"], names)?;
        let (mut rest, mut texts) = (&*output, Vec::new());
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let size = str::from_utf8(&rest[..end]).ok().and_then(|it| it.parse::<usize>().ok());
            rest = &rest[end + 1..];
            texts.push(rest.get(..size.unwrap_or(0)).unwrap_or_default().to_vec());
            rest = rest.get(size.map_or(0, |size| size + 1)..).unwrap_or_default();
        }
        Ok(texts)
    }

    pub fn head(&self) -> anyhow::Result<Head> {
        let names = ["HEAD".into(), self.name_in("HEAD")];
        let names = Vec::from_iter(names.into_iter().chain(OPERATION_REFS.map(String::from)));
        let mut found = self.resolve(&names)?.into_iter();
        let (commit, blob) = (found.next().flatten(), found.next().flatten());
        let in_operation = found.any(|it| it.is_some())
            || OPERATION_FOLDERS.iter().any(|name| self.git_dir.join(name).exists());
        let branch = self.ask(&["branch", "--show-current"]).and_then(|mut lines| lines.pop());
        self.check()?;
        Ok(Head { commit, blob, branch, in_operation })
    }

    /// Where HEAD has been, oldest first.
    pub fn moves(&self) -> Vec<Move> {
        let format = ["--no-show-signature", "--format=%H %gd %gs", "--date=unix"];
        let walk = ["log", "--walk-reflogs", MAX_MOVES, "--ignore-missing"];
        let log = self.ask(&[&walk[..], &format, &["HEAD", "--"]].concat());
        log.unwrap_or_default().iter().rev().filter_map(|line| Move::parse(line)).collect()
    }

    /// Whether `branch` is a local branch that holds `commit`.
    pub fn is_on_branch(&self, commit: &Id, branch: &str) -> bool {
        let branch = format!("refs/heads/{branch}");
        let check = Git::new(&self.folder, &["merge-base", "--is-ancestor", commit, &branch]);
        match check.answer() {
            // git fails on a name that is gone.
            Err(_)
                if self.resolve(&[commit.clone(), branch]).is_ok_and(|it| it.contains(&None)) =>
            {
                false
            }
            answer => self.noting_failure(answer).is_some(),
        }
    }

    /// The best common ancestors of `commit` and a merge of all the `others`.
    pub fn merge_bases(&self, commit: &Id, others: &[Id]) -> anyhow::Result<Vec<Id>> {
        if others.is_empty() {
            return Ok(Vec::new());
        }
        let commits = [commit].into_iter().chain(others).map(String::as_str);
        let args = Vec::from_iter(["merge-base", "--all"].into_iter().chain(commits));
        let bases = self.ask(&args).unwrap_or_default();
        self.check().map(|()| bases)
    }

    /// Those of `commits` that no other of them descends from.
    pub fn tips(&self, commits: &[Id]) -> anyhow::Result<Vec<Id>> {
        let commits = commits.iter().map(String::as_str);
        let args = Vec::from_iter(["merge-base", "--independent"].into_iter().chain(commits));
        Ok(lines(&self.run(&args, &[])?))
    }

    /// The commits that `tips` have and `without` lack.
    pub fn commits(&self, tips: &[Id], without: &[Id]) -> anyhow::Result<Vec<Id>> {
        Ok(lines(&self.run(&["rev-list", "--stdin"], &range(tips, without))?))
    }

    /// The tips of the local and remote branches that changed last.
    pub fn recent_branches(&self) -> Vec<Id> {
        let options = ["--count=20", "--sort=-committerdate", "--format=%(objectname)"];
        let args = [&["for-each-ref"], &options[..], &["refs/heads", "refs/remotes"]].concat();
        self.ask(&args).unwrap_or_default()
    }

    /// The newest `limit` versions that `tips` have and `without` lack, oldest first. This walks
    /// all of that history.
    pub fn versions(
        &self,
        tips: &[Id],
        without: &[Id],
        limit: usize,
    ) -> anyhow::Result<Vec<Version>> {
        let limit = format!("--max-count={limit}");
        let order = ["--parents", "--simplify-merges", "--date-order", "--reverse"];
        let args = [&["rev-list", "--stdin", &limit], &order[..], &["--", &self.name]].concat();
        let version = |line: String| {
            let mut ids = line.split(' ').map(Id::from);
            Version { commit: ids.next().unwrap_or_default(), parents: ids.collect() }
        };
        Ok(lines(&self.run(&args, &range(tips, without))?).into_iter().map(version).collect())
    }

    /// Newest first.
    pub fn stashes(&self, limit: usize) -> Vec<Id> {
        let limit = format!("--max-count={limit}");
        let args = ["rev-list", "--walk-reflogs", &limit, "--ignore-missing", "refs/stash", "--"];
        self.ask(&args).unwrap_or_default()
    }

    /// The blob that is equal to the file as it is now, if git has ever stored one.
    pub fn stored_blob(&self) -> anyhow::Result<Option<Id>> {
        let id = match self.run(&["hash-object", "--", &self.name], &[]) {
            Err(_) if !self.folder.join(&self.name).exists() => return Ok(None),
            id => lines(&id?),
        };
        Ok(self.resolve(&id)?.pop().flatten())
    }

    /// Whether the file is this blob in a commit on any branch.
    pub fn is_committed(&self, blob: &Id) -> bool {
        let find = format!("--find-object={blob}");
        let options = ["--exclude=refs/stash", "--all", "--full-history", "-m", "--no-patch", "-1"];
        let args = [&["log", "--format=%H", &find], &options[..], &["--", &self.name]].concat();
        self.ask(&args).is_some_and(|commits| !commits.is_empty())
    }

    /// Whether the file is as git last wrote or staged it. Saving it again ends that, even with
    /// the same bytes, because `diff-files` compares times and inodes.
    pub fn is_untouched(&self) -> bool {
        self.ask(&["diff-files", "--quiet", "--", &self.name]).is_some()
            && self.noting_failure(tracks(&self.folder, OsStr::new(&self.name)))
    }

    pub fn staged(&self) -> Staged {
        let lines = self.ask(&["ls-files", "--stage", "--debug", "--", &self.name]);
        let lines = lines.unwrap_or_default();
        let time = lines.iter().find_map(|line| line.trim().strip_prefix("mtime: "));
        let (Some(first), Some(time)) = (lines.first(), time) else { return Staged::default() };
        let seen = first.split(' ').nth(1).filter(|_| time != "0:0").map(Id::from);
        Staged { entry: format!("{first} {time}"), seen }
    }

    /// Whether a git command is changing the working tree right now.
    pub fn is_busy(&self) -> bool {
        let since = self.git_dir.join("index.lock").metadata().and_then(|lock| lock.modified());
        since.is_ok_and(|since| since.elapsed().is_ok_and(|age| age < LOCK_SPAN))
    }

    /// The files that change when HEAD moves or an operation ends.
    pub fn signals(&self) -> Vec<PathBuf> {
        let names = ["HEAD", "logs", "logs/HEAD", "reftable/tables.list"].into_iter();
        names
            .chain(OPERATION_FOLDERS)
            .chain(OPERATION_REFS)
            .map(|it| self.git_dir.join(it))
            .collect()
    }
}
