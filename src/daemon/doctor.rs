//! What would keep the daemon from starting or working. It starts and mends nothing.

use anyhow::{Context, anyhow, bail, ensure};

use super::{Flags, mountpoint, setup};
use crate::doors::tool::Protection;
use crate::doors::{mirror, mount};
use crate::git;
use crate::journal::Sqlite;
use crate::journal::postgres::{self, Address};
use crate::keys::{self, Secret};
use crate::os::HAS_MOUNT;
use crate::protocol::Status;
use crate::recall::model;
use crate::workspace::{Backend, CONFIG, Config, DATABASE, SearchMode, Workspace};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Good,
    /// It does not work, and this workspace can do without.
    Unneeded,
    Fault,
}

pub struct Finding {
    pub subject: &'static str,
    pub verdict: Verdict,
    /// What is so, or the cause and the remedy.
    pub text: String,
}

fn finding(subject: &'static str, needed: bool, outcome: anyhow::Result<&str>) -> Finding {
    let (verdict, text) = match outcome {
        Ok(text) => (Verdict::Good, text.to_owned()),
        Err(error) => {
            (if needed { Verdict::Fault } else { Verdict::Unneeded }, format!("{error:#}"))
        }
    };
    Finding { subject, verdict, text }
}

/// `status` is the daemon's, if one runs.
pub fn diagnose(workspace: &Workspace, status: Option<&Status>) -> Vec<Finding> {
    let config = Config::load(workspace);
    let fuse = config.as_ref().map_or(true, |config| config.fuse);
    let mut findings = Vec::new();
    if HAS_MOUNT {
        let helper = mount::check_helper().map(|()| "it is installed");
        findings.push(finding("FUSE", fuse, mount::check_device().map(|()| "/dev/fuse opens")));
        findings.push(finding("fusermount3", fuse && mount::needs_helper(), helper));
    }
    let has_fuse = findings.iter().all(|it| it.verdict != Verdict::Fault);
    match config {
        Ok(config) => findings.extend(diagnose_set_up(workspace, config, status, has_fuse)),
        Err(error) => findings.push(finding("config", true, Err(error))),
    }
    findings
}

fn diagnose_set_up(
    workspace: &Workspace,
    config: Config,
    status: Option<&Status>,
    has_fuse: bool,
) -> Vec<Finding> {
    let dead = mount::is_dead(&workspace.path(&config.mountpoint));
    let valid = check_config(workspace, &config, dead);
    let wants_trial = config.fuse && has_fuse && valid.is_ok();
    let mut findings = vec![
        finding("config", true, valid),
        finding("mount", true, check_mount(workspace, &config, dead, wants_trial, status)),
        check_keyring(workspace, &config, status.is_some()),
        check_model(&config),
        finding("mirror", true, check_mirror(&config, status)),
    ];
    if let Err(error) = git::check_version() {
        findings.push(finding("git", config.remote.is_some(), Err(error.into())));
    }
    if let Some(path) = config.key_file.as_ref().filter(|_| config.backend.takes_keys()) {
        let read = Secret::from_file(&workspace.path(path)).map_err(|error| {
            anyhow!(
                "{error:#}\nPut it back, or name another with `memmount mount --key-file FILE`."
            )
        });
        findings.push(finding("key file", true, read.map(|_| "it can be read")));
    }
    if config.backend == Backend::Postgres {
        let reached = Address::from_environment().and_then(|address| postgres::probe(&address));
        findings.push(finding(
            "PostgreSQL",
            true,
            reached.map(|()| "it answers").map_err(Into::into),
        ));
    }
    let warnings = status.into_iter().flat_map(|status| &status.warnings);
    let warnings =
        Vec::from_iter(warnings.filter(|new| findings.iter().all(|it| it.text != **new)));
    findings.extend(
        warnings.into_iter().map(|warning| finding("daemon", true, Err(anyhow!("{warning}")))),
    );
    findings
}

fn check_config(
    workspace: &Workspace,
    config: &Config,
    dead_mount: bool,
) -> anyhow::Result<&'static str> {
    Flags::default().apply(config)?;
    Protection::new(&config.protect)?;
    if !dead_mount {
        setup::check_places(workspace, config)?;
    }
    Ok(if workspace.path(CONFIG).exists() { "it is valid" } else { "there is none yet" })
}

fn check_mount(
    workspace: &Workspace,
    config: &Config,
    dead: bool,
    wants_trial: bool,
    status: Option<&Status>,
) -> anyhow::Result<&'static str> {
    ensure!(
        !dead,
        "{} is a dead mount\nRun `memmount mount`, or `{}`.",
        config.mountpoint.display(),
        mount::clearing_command(&config.mountpoint)
    );
    Ok(match status.map(|status| status.mountpoint.is_some()) {
        _ if !HAS_MOUNT => "this platform has none, and the daemon needs none",
        Some(true) => "it is mounted",
        Some(false) => "the daemon serves without one",
        None if wants_trial => {
            mountpoint::try_out(workspace, &workspace.path(&config.mountpoint))?;
            "the daemon is not running, and a trial mount works"
        }
        None => "the daemon is not running, and no dead mount is left",
    })
}

fn check_keyring(workspace: &Workspace, config: &Config, running: bool) -> Finding {
    // A daemon that runs has its key, and keeps the store to itself.
    let encrypted = config.backend.takes_keys() && !running && workspace.path(DATABASE).exists();
    let store = encrypted.then(|| Sqlite::open(&workspace.path(DATABASE)).ok()).flatten();
    match store.and_then(|store| keys::check_keyring_slot(&store)) {
        Some(outcome) => {
            let remedy = "Start or unlock it. If the key is lost, mount with the recovery key, and \
                          run `memmount key add keyring`.";
            let outcome = outcome.map_err(|error| anyhow!("{error}\n{remedy}"));
            finding(
                "keyring",
                config.key_file.is_none(),
                outcome.map(|()| "its key opens the store"),
            )
        }
        None => {
            let remedy = "Only a new encrypted store needs one, such as gnome-keyring or the Keychain; \
                          --key-file and --passphrase do without.";
            let outcome = keys::check_keyring().map_err(|error| anyhow!("{error}\n{remedy}"));
            finding("keyring", false, outcome.map(|()| "it keeps a key"))
        }
    }
}

fn check_model(config: &Config) -> Finding {
    match model::Installed::find() {
        _ if config.search == SearchMode::Words => {
            finding("model", false, Ok("the setting `search` says to go by words alone"))
        }
        Some(model) => {
            finding("model", true, model.verify().map(|()| "search goes by meaning too"))
        }
        None => finding(
            "model",
            false,
            Err(anyhow!("there is none, so search goes by words\n{}", model::ADVICE)),
        ),
    }
}

fn check_mirror(config: &Config, status: Option<&Status>) -> anyhow::Result<&'static str> {
    let Some(path) = &config.mirror else { return Ok("there is none") };
    match status.and_then(|status| status.mirror.as_ref()).map(|mirror| &mirror.problem) {
        Some(Some(problem)) => bail!("it is paused: {problem}"),
        Some(None) => Ok("it is being kept in sync"),
        None => {
            let checked = mirror::check_file(path).with_context(|| path.display().to_string());
            checked.map(|()| "a start can sync it")
        }
    }
}
