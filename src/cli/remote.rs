//! `memmount remote`

use std::path::{Path, PathBuf};

use super::{Context, output, secrets};
use crate::keys::Credentials;
use crate::os::places::absolute;
use crate::text;
use crate::workspace::{Address, Backend, Config, DEFAULT_BRANCH};

/// Share the memories with your other machines, through a git remote
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount remote add git@host:me/memory.git")]
pub struct Remote {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    Add(Add),
    /// Stop syncing. The memories and the branch stay as they are
    #[command(after_help = "Example:\n  memmount remote remove")]
    Remove,
}

/// Join the memories here with those on a branch, and keep the two in sync
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount remote add origin\n  memmount --personal remote add git@host:me/memory.git"
)]
struct Add {
    /// A git URL, a path, or the name of one of the project's remotes
    url: String,
    /// The branch for the memories
    #[arg(long, value_name = "NAME", default_value = DEFAULT_BRANCH)]
    branch: String,
    /// Open an encrypted branch with this file, if this store has another key
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Do not ask before plain memories go to one of the project's own remotes
    #[arg(long, short)]
    yes: bool,
}

impl Remote {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        match self.action {
            Action::Add(add) => add.run(context),
            Action::Remove => {
                context.control()?.remove_remote()?;
                output::line("Removed the remote. The memories here and on its branch stay.")
            }
        }
    }
}

/// `remote add`, for a user who has agreed to push there.
pub fn join(context: &Context, remote: &str) -> anyhow::Result<()> {
    Add { url: remote.into(), branch: DEFAULT_BRANCH.into(), key_file: None, yes: true }
        .run(context)
}

impl Add {
    fn run(self, context: &Context) -> anyhow::Result<()> {
        let workspace = &context.workspace;
        let project = Some(&*workspace.root).filter(|root| root.exists()).unwrap_or("/".as_ref());
        let address = Address::new(&self.url, &self.branch, project)?;
        let key_file = self.key_file.as_deref().map(absolute).transpose()?;
        // Whoever brings a key means an encrypted store.
        let has_key = key_file.is_some() || secrets::has_passphrase();
        let is_encrypted =
            if workspace.exists() { context.control()?.keys().is_ok() } else { has_key };
        if !is_encrypted {
            self.confirm_publishing(context, &address, project)?;
        }
        if !workspace.exists() {
            context.create_workspace()?;
            if has_key {
                Config {
                    backend: Backend::Encrypted,
                    key_file: key_file.clone(),
                    ..Config::default()
                }
                .save(workspace)?;
            }
        }
        let mut control = context.control()?;
        let progress = output::spinner("Syncing");
        let added = secrets::unlocking(|passphrase| {
            let credentials = Credentials {
                key_file: key_file.clone(),
                insist_on_file: key_file.is_some(),
                passphrase,
            };
            control
                .add_remote(address.clone(), credentials)
                .inspect_err(|_| progress.finish_and_clear())
        });
        drop(progress);
        added.map_err(|error| {
            anyhow::anyhow!(
                "the remote was not added: {error:#}\nIf any memories came from it, they stay, and `memmount log` lists them."
            )
        })?;
        let status = control.status()?;
        let memories = text::count(status.files.unwrap_or(0), "memory");
        output::line(format_args!(
            "Synced {memories} with the branch {} of {}.",
            address.branch,
            address.shown_url()
        ))?;
        output::say(match is_encrypted {
            true => {
                "They are encrypted there. Another machine opens them with the passphrase, the key file or the recovery key."
            }
            false => "Whoever can read that remote can read the memories.",
        });
        status.warnings.iter().for_each(|warning| output::say(format_args!("Warning: {warning}")));
        Ok(())
    }

    /// A project's remote often has more readers than the memories should have.
    fn confirm_publishing(
        &self,
        context: &Context,
        address: &Address,
        project: &Path,
    ) -> anyhow::Result<()> {
        let current = Config::load(&context.workspace)?.remote_address();
        if self.yes || current.is_some_and(|current| current.is_same_place(address)) {
            return Ok(());
        }
        // The personal store is in no project, so the one around the command counts too.
        if !address.is_remote_of(project)? && !address.is_remote_of(".".as_ref())? {
            return Ok(());
        }
        output::say(format_args!(
            "{} is a remote of this project. The memories are not encrypted, so whoever can read the code there could read them.",
            address.shown_url()
        ));
        output::confirm(false, "Push them there?")
    }
}
