//! A bare repository of our own, and the one branch of a remote that it follows. Only plumbing is
//! used, so that no setting of the user's changes what is printed.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, bail};

use super::command;
use crate::os::child::{Limit, run};
use crate::text;

/// git has hung if it prints nothing for this long.
const SILENCE: Duration = Duration::from_secs(30);
/// Work on the disk prints no progress.
const LOCAL_SILENCE: Duration = Duration::from_secs(600);
const FETCHED: &str = "refs/heads/fetched";
pub const WRITTEN: &str = "refs/heads/written";
const SETTINGS: [(&str, &str); 9] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsync", "committed"),
    ("credential.interactive", "false"),
    // What is wrong in a tree is skipped and named, and must not stop the rest.
    ("fetch.fsckObjects", "false"),
    ("fetch.recurseSubmodules", "no"),
    ("gc.autoDetach", "false"),
    ("maintenance.auto", "false"),
    ("push.gpgSign", "false"),
    ("push.followTags", "false"),
];
const LOGIN_HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$MEMMOUNT_GIT_NAME" "$MEMMOUNT_GIT_PASSWORD"; }; f"#;
/// Variables that would lead git to another repository, or to a window that asks.
const MISLEADING: [&str; 6] = [
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
    "SSH_ASKPASS",
];

/// The name of a commit or a blob, in hex.
pub type ObjectId = String;

/// Our own repository has failed, and not the remote. It can be made anew.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Broken(String);

pub struct Bare<'a> {
    pub dir: PathBuf,
    /// Without its login, which git would pass on as an argument, for other users to read.
    pub url: String,
    /// A name and a password.
    pub login: Option<[String; 2]>,
    pub branch: &'a str,
    /// More settings, as names and values.
    pub settings: &'a [(String, String)],
    pub gives_up: &'a dyn Fn() -> bool,
}

/// What a commit does to one file. `new` has its mode and blob.
pub struct FileChange {
    pub name: Vec<u8>,
    pub new: Option<(u32, ObjectId)>,
}

impl Bare<'_> {
    fn git(&self, args: &[&str]) -> Command {
        let mut git = command(".".as_ref());
        git.arg("--git-dir").arg(&self.dir).args(args);
        git.env("GIT_ASKPASS", "").env("SSH_ASKPASS_REQUIRE", "never").env("LC_ALL", "C");
        MISLEADING.iter().for_each(|name| _ = git.env_remove(name));
        let more = self.settings.iter().map(|(name, value)| (&**name, &**value));
        let helpers = self.login.as_ref().map(|[name, password]| {
            git.env("MEMMOUNT_GIT_NAME", name).env("MEMMOUNT_GIT_PASSWORD", password);
            [("credential.helper", ""), ("credential.helper", LOGIN_HELPER)]
        });
        let inherited = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok());
        for (index, (name, value)) in (inherited.unwrap_or(0_u32)..).zip(
            more.chain(SETTINGS)
                .chain(helpers.into_iter().flatten())
                .chain([("remote.memories.url", &*self.url)]),
        ) {
            git.env(format!("GIT_CONFIG_KEY_{index}"), name)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
            git.env("GIT_CONFIG_COUNT", (index + 1).to_string());
        }
        git
    }

    /// What it printed, or else what it complained of.
    fn run(
        &self,
        args: &[&str],
        input: &[u8],
        silence: Duration,
    ) -> anyhow::Result<Result<Vec<u8>, String>> {
        let ended = run(self.git(args), input, Limit::Silence(silence), self.gives_up);
        let ended = ended.context("cannot run git; install it")?;
        match ended.status {
            None => bail!("git did not answer, and was ended"),
            Some(status) if status.success() => Ok(Ok(ended.output)),
            Some(_) => Ok(Err(complaint(&String::from_utf8_lossy(&ended.errors)))),
        }
    }

    fn local(&self, args: &[&str], input: &[u8]) -> anyhow::Result<Vec<u8>> {
        Ok(self.run(args, input, LOCAL_SILENCE)?.map_err(Broken)?)
    }

    fn local_text(&self, args: &[&str]) -> anyhow::Result<String> {
        Ok(String::from_utf8_lossy(&self.local(args, &[])?).into_owned())
    }

    fn remote(&self, args: &[&str]) -> anyhow::Result<Vec<u8>> {
        self.run(args, &[], SILENCE)?.map_err(anyhow::Error::msg)
    }

    /// Makes the repository if need be. Nobody else uses it, so a lock is left from a kill.
    pub fn prepare(&self) -> anyhow::Result<()> {
        [FETCHED, WRITTEN]
            .iter()
            .for_each(|name| _ = fs::remove_file(self.dir.join(format!("{name}.lock"))));
        if !self.dir.join("objects").exists() {
            self.discard()?;
            self.local(&["init", "--quiet", "--bare", "--template="], &[])?;
        }
        Ok(())
    }

    pub fn discard(&self) -> io::Result<()> {
        if self.dir.exists() { fs::remove_dir_all(&self.dir) } else { Ok(()) }
    }

    /// Where the remote's branch is, if it has one. That commit is then here too.
    pub fn fetch(&self) -> anyhow::Result<Option<ObjectId>> {
        let own = self.local_text(&["for-each-ref", "--format=%(objectname)"])?;
        let name = format!("refs/heads/{}", self.branch);
        let listed =
            String::from_utf8_lossy(&self.remote(&["ls-remote", "memories", &name])?).into_owned();
        let tip =
            listed.lines().filter_map(|line| line.split_once('\t')).find(|(_, it)| *it == name);
        match tip {
            Some((tip, _)) if !own.lines().any(|id| id == tip) => {
                let wanted = format!("+{name}:{FETCHED}");
                self.remote(&[
                    "fetch",
                    "--progress",
                    "--no-tags",
                    "--no-write-fetch-head",
                    "--update-head-ok",
                    "memories",
                    &wanted,
                ])?;
                Ok(Some(self.local_text(&["rev-parse", FETCHED])?.trim().to_owned()))
            }
            tip => Ok(tip.map(|(tip, _)| tip.to_owned())),
        }
    }

    /// It never forces.
    pub fn push(&self, commit: &str) -> anyhow::Result<()> {
        let update = format!("{commit}:refs/heads/{}", self.branch);
        self.remote(&["push", "--progress", "--no-verify", "memories", &update]).map(drop)
    }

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

    /// `tip` and its ancestors.
    pub fn commits(&self, tip: &str) -> anyhow::Result<Vec<ObjectId>> {
        Ok(self.local_text(&["rev-list", tip])?.lines().map(str::to_owned).collect())
    }

    pub fn pack(&self) -> anyhow::Result<()> {
        self.local(&["gc", "--auto", "--quiet"], &[]).map(drop)
    }

    /// One line of commits that leads from `base` to `tip`, oldest first, unless there is none. At
    /// a merge it takes the side with more commits by `committer`.
    pub fn line_of_commits(
        &self,
        base: &str,
        tip: &str,
        committer: &str,
    ) -> anyhow::Result<Option<Vec<ObjectId>>> {
        let listed = self.local_text(&[
            "rev-list",
            "--ignore-missing",
            "--topo-order",
            "--reverse",
            "--format=%H %P%x09%cn",
            tip,
            &format!("^{base}"),
        ])?;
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
        Ok(reached.contains_key(tip).then_some(line))
    }

    /// How `new` differs from `old`, or from nothing.
    pub fn changes(&self, old: Option<&str>, new: &str) -> anyhow::Result<Vec<FileChange>> {
        let empty = || self.local_text(&["hash-object", "-t", "tree", "--stdin"]);
        let old = old.map_or_else(empty, |old| Ok(old.to_owned()))?;
        let listed = self.local(
            &["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old.trim(), new],
            &[],
        )?;
        Ok(parse_changes(&listed).map(|(_, change)| change).collect())
    }

    /// All that `tip` and its ancestors did, newest first, but for merges.
    pub fn all_changes(&self, tip: &str) -> anyhow::Result<Vec<(ObjectId, FileChange)>> {
        let commits = self.local(&["rev-list", "--topo-order", tip], &[])?;
        let listed =
            self.local(&["diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames"], &commits)?;
        Ok(parse_changes(&listed).collect())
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

/// The lines that say what went wrong, without progress and advice.
fn complaint(errors: &str) -> String {
    let is_noise = |line: &&str| {
        line.contains('%')
            || ["hint:", "Enumerating", "Total ", "Delta ", "remote: Total"]
                .iter()
                .any(|it| line.starts_with(it))
    };
    let lines = errors.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let lines =
        Vec::from_iter(lines.filter(|line| line.starts_with("fatal") || !is_noise(line)).take(4));
    format!("git: {:.500}", text::one_line(&lines.join(" ")))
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
