//! Fetching into our bare repository, and pushing from it.

use std::time::Duration;

use anyhow::{Context, anyhow};

use super::bare::{Bare, FETCHED, ObjectFormat, ObjectId};
use super::login::Login;
use super::run::{self, Error, succeeded};
use super::url;
use crate::os::child::{Ended, Limit};

/// git has hung if it prints nothing for this long.
const SILENCE: Duration = Duration::from_secs(30);
/// What our repository calls the remote.
pub const REMOTE: &str = "memories";
/// Stands for the URL. git rewrites a URL only once, so no rule of the user's can then put a token
/// back into it.
const ALIAS: &str = "memmount-remote:";
const LOGIN_HELPER: &str = r#"!f() { printf 'username=%s\npassword=%s\n' "$MEMMOUNT_GIT_NAME" "$MEMMOUNT_GIT_PASSWORD"; }; f"#;
/// git's exit code if it got no answer. A push that the host rejects ends with 1.
const FATAL: i32 = 128;

/// How `git push` would reach the remote now.
pub struct Route {
    /// Each gets every push. The branch is read from the first, since a mirror may lag behind it.
    pub urls: Vec<String>,
    pub settings: Vec<(String, String)>,
}

/// Who tells git the password for a URL that has a name.
#[derive(Clone, Copy)]
enum Password {
    FromUrl,
    FromHelpers,
}

impl Bare<'_> {
    /// Where the remote's branch is, if it has one. That commit is then here too.
    pub fn fetch(&self) -> anyhow::Result<Option<ObjectId>> {
        let name = self.branch_ref();
        let listed = self.connect(self.first_url()?, &["ls-remote", "--heads", REMOTE, &name])?;
        let heads = String::from_utf8_lossy(&listed.output);
        let mut heads = heads.lines().filter_map(|line| line.split_once('\t'));
        let tip = heads.find(|head| head.1 == name).map(|head| head.0);
        if let Some(format) = object_format(tip, &listed.errors) {
            self.ensure_format(format)?;
        }
        let Some(tip) = tip else { return Ok(None) };
        let own = self.local_text(&["for-each-ref", "--format=%(objectname)"])?;
        if own.lines().any(|id| id == tip) {
            return Ok(Some(tip.to_owned()));
        }
        // A first sync costs what the memories weigh, and not what their history does.
        self.fetch_branch(own.is_empty().then_some("--depth=1"))?;
        Ok(Some(self.local_text(&["rev-parse", FETCHED])?.trim().to_owned()))
    }

    /// Fetches that many more of the branch's older commits, or with None all of them.
    pub fn deepen(&self, commits: Option<u32>) -> anyhow::Result<()> {
        if commits == Some(0) || !self.is_shallow() {
            return Ok(());
        }
        let depth = commits.map_or("--unshallow".into(), |commits| format!("--deepen={commits}"));
        self.fetch_branch(Some(&depth))
    }

    fn fetch_branch(&self, depth: Option<&str>) -> anyhow::Result<()> {
        let wanted = format!("+{}:{FETCHED}", self.branch_ref());
        let fetch =
            ["fetch", "--progress", "--no-tags", "--no-write-fetch-head", "--update-head-ok"];
        let args = [&fetch, depth.as_slice(), &[REMOTE, &wanted]].concat();
        self.connect(self.first_url()?, &args).map(drop)
    }

    /// It never forces.
    pub fn push(&self, commit: &str) -> anyhow::Result<()> {
        let update = format!("{commit}:{}", self.branch_ref());
        for url in &self.route()?.urls {
            self.connect(url, &["push", "--progress", "--no-verify", REMOTE, &update])?;
        }
        Ok(())
    }

    fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    fn route(&self) -> anyhow::Result<&Route> {
        if let Some(route) = self.route.get() {
            return Ok(route);
        }
        let route = (self.find_route)()?;
        Ok(self.route.get_or_init(|| route))
    }

    /// It may hold a login.
    pub fn first_url(&self) -> anyhow::Result<&str> {
        Ok(self.route()?.urls.first().context("the remote has no URL; add it again")?)
    }

    /// Tries each login that this process knows, until one gets an answer.
    fn connect(&self, url: &str, args: &[&str]) -> anyhow::Result<Ended> {
        let (settings, logins) = (&self.route()?.settings, Login::known());
        let mut first_failure = None;
        for (index, login) in logins.iter().enumerate() {
            let attempt = |password| self.attempt(url, args, settings, login, password);
            // As in git, a name alone is tried as a token before the user's helpers are asked.
            let has_only_name = url::http_login(url).is_some_and(|[_, it]| it.is_empty());
            let outcome = match attempt(Password::FromUrl) {
                Err(Error::Login(_)) if has_only_name => attempt(Password::FromHelpers),
                outcome => outcome,
            };
            match outcome {
                Ok(ended) => {
                    login.note_success(&logins[..index]);
                    return Ok(ended);
                }
                Err(error @ (Error::Login(_) | Error::Failed { code: Some(FATAL), .. })) => {
                    first_failure = first_failure.or(Some(error));
                }
                Err(error) => {
                    first_failure = Some(error);
                    break;
                }
            }
        }
        Err(first_failure.map_or(anyhow!("there is no login"), |it| hide_login(url, it).into()))
    }

    fn attempt(
        &self,
        url: &str,
        args: &[&str],
        settings: &[(String, String)],
        login: &Login,
        password: Password,
    ) -> run::Result<Ended> {
        // git would pass a login in the URL on as an argument, for other users to read.
        let in_url = url::http_login(url);
        let url = if in_url.is_some() { url::without_login(url) } else { url.to_owned() };
        let mut settings = settings.to_vec();
        settings.push((format!("remote.{REMOTE}.url"), ALIAS.into()));
        settings.push((format!("url.{url}.insteadOf"), ALIAS.into()));
        let site = Vec::from_iter(url.split('/').take(3)).join("/");
        let key = |name| format!("credential.{site}.{name}");
        match (&in_url, password) {
            (None, _) => {}
            (Some(_), Password::FromUrl) => {
                settings.extend(["", LOGIN_HELPER].map(|helper| (key("helper"), helper.into())));
            }
            (Some([name, _]), Password::FromHelpers) => {
                settings.push((key("username"), name.clone()));
            }
        }
        let mut git = self.git_with(args, &settings);
        login.apply(&mut git.command);
        if let Some([name, password]) = &in_url {
            git = git.env("MEMMOUNT_GIT_NAME", name).env("MEMMOUNT_GIT_PASSWORD", password);
        }
        // These would open a window. `credential.interactive` would turn GIT_ASKPASS off too.
        git.command.env_remove("SSH_ASKPASS");
        git = git.env("SSH_ASKPASS_REQUIRE", "never").env("GCM_INTERACTIVE", "never");
        if args[0] == "ls-remote" {
            // For `object_format`.
            git = git.env("GIT_TRACE_PACKET", "2").env("GIT_TRACE_BARE", "1");
        }
        succeeded(git.finish_detached(Limit::Silence(SILENCE), self.gives_up)?)
    }
}

/// Without a branch, only the capabilities that the host announces tell it.
fn object_format(tip: Option<&str>, packets: &[u8]) -> Option<ObjectFormat> {
    let is_sha256 = match tip {
        Some(id) => id.len() == 64,
        None => {
            let packets = String::from_utf8_lossy(packets);
            let mut received = packets.lines().filter(|line| line.contains("< "));
            received.find_map(|line| line.split_once("object-format="))?.1.starts_with("sha256")
        }
    };
    Some(if is_sha256 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 })
}

fn hide_login(url: &str, mut error: Error) -> Error {
    if let Error::Login(said) | Error::Failed { said, .. } = &mut error {
        *said = url::hide_login(url, said);
    }
    error
}

#[cfg(test)]
mod tests {
    use std::cell::OnceCell;

    use parking_lot::Mutex;

    use super::super::run::Git;
    use super::*;

    #[test]
    fn a_first_fetch_is_shallow_and_a_new_repository_can_delete_the_branch() {
        let temp = tempfile::tempdir().unwrap();
        let host = temp.path().join("host.git").display().to_string();
        Git::new("/", &["init", "--bare", "--object-format=sha256", &host]).output().unwrap();
        let commit =
            |from: &str| format!("commit refs/heads/m\ncommitter a <a> 1 +0000\ndata 0\n{from}");
        let import = |script: String| {
            Git::new(&host, &["--git-dir=.", "fast-import"])
                .input(script.as_bytes())
                .output()
                .unwrap()
        };
        import(commit("").repeat(5));
        let bare = Bare {
            project: temp.path(),
            dir: temp.path().join("own.git"),
            branch: "m",
            format: &Mutex::default(),
            find_route: Box::new(|| Ok(Route { urls: vec![host.clone()], settings: Vec::new() })),
            route: OnceCell::new(),
            gives_up: &|| false,
        };
        let fetched = || {
            let tip = bare.fetch().unwrap().unwrap();
            bare.local_text(&["rev-list", &tip]).unwrap().lines().count()
        };
        bare.prepare().unwrap();
        assert_eq!(fetched(), 1);
        import(commit("from refs/heads/m^0\n") + &commit(""));
        assert_eq!(fetched(), 3);
        for (more, expected) in [(Some(2), 5), (None, 7), (None, 7), (Some(1), 7)] {
            bare.deepen(more).unwrap();
            assert_eq!(fetched(), expected);
        }

        bare.discard().unwrap();
        bare.prepare().unwrap();
        bare.local(&["push", &host, "--delete", "m"], &[]).unwrap();
        assert_eq!(bare.fetch().unwrap(), None);
    }
}
