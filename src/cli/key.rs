//! `memmount key`

use std::path::PathBuf;

use super::{Context, output, secrets};
use crate::keys::{NewKey, Secret};
use crate::text;
use crate::workspace::Config;

/// List, add and remove the keys of an encrypted store
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount key\n  memmount key add passphrase\n  memmount key remove 1"
)]
pub struct Key {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the keys (the default)
    #[command(after_help = "Example:\n  memmount key list")]
    List,
    /// Say whether a start would open the store, and ask for the passphrase if it needs one
    #[command(after_help = "Example:\n  memmount key check")]
    Check,
    /// Add a way to open the store
    #[command(subcommand, after_help = "Example:\n  memmount key add file ~/keys/memory.key")]
    Add(Kind),
    /// Remove a key, unless it is the last
    #[command(after_help = "Example:\n  memmount key remove 1")]
    Remove {
        /// Its number in the list
        number: u32,
    },
}

#[derive(clap::Subcommand)]
enum Kind {
    /// A random key in this machine's OS keyring
    #[command(after_help = "Example:\n  memmount key add keyring")]
    Keyring,
    /// A file of secret bytes that you made
    #[command(after_help = "Example:\n  memmount key add file ~/keys/memory.key")]
    File {
        /// The key file
        file: PathBuf,
    },
    /// A passphrase, from a prompt or MEMMOUNT_NEW_PASSPHRASE
    #[command(after_help = "Example:\n  memmount key add passphrase")]
    Passphrase,
    /// A random key to write down, which is shown once
    #[command(after_help = "Example:\n  memmount key add recovery")]
    Recovery,
}

impl Key {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut control = context.control()?;
        // This fails early on a store that has none.
        let slots = control.keys()?;
        match self.action.unwrap_or(Action::List) {
            Action::List => output::table(
                slots
                    .iter()
                    .map(|it| [it.number.to_string(), it.kind.to_string(), text::time(it.added)]),
            ),
            Action::Check => {
                secrets::unlocking(|passphrase| control.check_key(passphrase))?;
                output::line("That opens the store.")
            }
            Action::Remove { number } => {
                control.remove_key(number)?;
                output::line(format_args!(
                    "Removed key {number}. It still opens older copies of the store."
                ))
            }
            Action::Add(kind) => {
                let said = control.add_key(match &kind {
                    Kind::Keyring => NewKey::Keyring,
                    Kind::File { file } => NewKey::File(Secret::from_file(file)?),
                    Kind::Passphrase => NewKey::Passphrase(secrets::new_passphrase()?),
                    Kind::Recovery => NewKey::Recovery,
                })?;
                said.lines().try_for_each(output::line)?;
                if let Kind::File { file } = kind {
                    let key_file = Some(context.workspace.saved_form(&file)?);
                    Config { key_file, ..Config::load(&context.workspace)? }
                        .save(&context.workspace)?;
                }
                Ok(())
            }
        }
    }
}
