//! `memmount remote`

use std::path::PathBuf;

use super::{Context, output, secrets};
use crate::daemon::{Backend, Config};
use crate::keys::Offer;
use crate::os::places::absolute;
use crate::remote::{Address, DEFAULT_BRANCH};
use crate::text;

/// What git and ssh say where they would have asked.
const LOGIN_FAILURES: [&str; 5] = [
    "could not read Username",
    "could not read Password",
    "unable to get password",
    "Permission denied",
    "Host key",
];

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

impl Add {
    fn run(self, context: &Context) -> anyhow::Result<()> {
        let workspace = &context.workspace;
        let project = Some(&*workspace.root).filter(|root| root.exists()).unwrap_or("/".as_ref());
        let address = Address::new(&self.url, &self.branch, project)?;
        let key_file = self.key_file.as_deref().map(absolute).transpose()?;
        if !workspace.exists() {
            context.create_workspace()?;
            // Whoever brings a key means an encrypted store.
            if key_file.is_some() || secrets::has_passphrase() {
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
            let offer = Offer {
                key_file: key_file.clone(),
                insist_on_file: key_file.is_some(),
                passphrase,
            };
            control.add_remote(address.clone(), offer).inspect_err(|_| progress.finish_and_clear())
        });
        drop(progress);
        added.map_err(|error| {
            let lacks_login = LOGIN_FAILURES.iter().any(|words| error.to_string().contains(words));
            let advice = match lacks_login {
                true => "\nmemmount cannot ask for a password, so `git ls-remote` must work on that URL without one.",
                false => "\nIf any memories came from it, they stay, and `memmount log` lists them.",
            };
            anyhow::anyhow!("the remote was not added: {error:#}{advice}")
        })?;
        let status = control.status()?;
        let memories = text::count(status.files.unwrap_or(0), "memory");
        output::line(format_args!(
            "Synced {memories} with the branch {} of {}.",
            address.branch,
            address.shown_url()
        ))?;
        output::say(match control.keys().is_ok() {
            true => {
                "They are encrypted there. Another machine opens them with the passphrase, the key file or the recovery key."
            }
            false => "Whoever can read that remote can read the memories.",
        });
        status.warnings.iter().for_each(|warning| output::say(format_args!("Warning: {warning}")));
        Ok(())
    }
}
