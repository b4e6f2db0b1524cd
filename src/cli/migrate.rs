//! `memmount migrate`

use std::path::PathBuf;

use anyhow::ensure;

use super::{Context, NotRunning, output, secrets};
use crate::daemon::{self, Flags, Migration};
use crate::doors::control::Access;
use crate::store::Author;
use crate::workspace::Backend;

/// Move the store to another backend, with its history and pins
///
/// From encrypted to encrypted, this makes a new master key.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount migrate --to encrypted\n  memmount migrate --to postgres --store team --key-file ~/team.key"
)]
pub struct Migrate {
    /// The new backend
    #[arg(long, value_name = "BACKEND")]
    to: Backend,
    /// The new store's name on PostgreSQL [default: default]
    #[arg(long, value_name = "NAME")]
    store: Option<String>,
    /// Encrypt the new store with this file of secret bytes
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// Ask for a passphrase for the new store
    #[arg(long)]
    passphrase: bool,
    /// Keep the mirror on, though it is not encrypted
    #[arg(long)]
    allow_plaintext_mirror: bool,
}

impl Migrate {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let workspace = &context.workspace;
        Access::MIGRATE.check(&Author::of_this_command())?;
        ensure!(workspace.exists(), NotRunning);
        let mut migration = Migration {
            to: self.to,
            name: self.store,
            passphrase: None,
            new_passphrase: self.passphrase.then(secrets::new_passphrase).transpose()?,
            new_key_file: self.key_file.map(|path| workspace.saved_form(&path)).transpose()?,
            allow_plaintext_mirror: self.allow_plaintext_mirror,
        };
        migration.check(workspace)?;
        let (mut control, status) = context.running()?.unzip();
        // Before the daemon stops, or a lacking passphrase would leave the store locked.
        let mut checked = None;
        if let Some(control) = &mut control
            && status.as_ref().is_some_and(|it| it.encrypted == Some(true))
        {
            checked = secrets::unlocking(|it| control.check_key(it.clone()).map(|()| it))?;
        }
        let was_running = control.map(|control| control.stop()).transpose()?;
        if let Some(Some(why)) = &was_running {
            output::say(format_args!("Warning: the last push to the remote failed: {why}"));
        }
        let migrated = secrets::unlocking(|passphrase| {
            migration.passphrase = checked.take().or(passphrase);
            let bar = output::progress("Migrating", 0);
            let progress = |done, all| {
                bar.set_length(all);
                bar.set_position(done);
            };
            migration.run(workspace, &mut |notice| bar.suspend(|| output::say(notice)), progress)
        });
        let passphrase =
            migration.new_passphrase.filter(|_| migrated.is_ok()).or(migration.passphrase);
        let flags = Flags { secret: passphrase, ..Flags::default() };
        let restarted = was_running.map(|_| daemon::launch(workspace, &flags, &mut output::say));
        if let (Some(replaced), Ok(Some((mut control, _)))) = (status, context.running()) {
            control.stay_like(&replaced);
        }
        migrated.and(restarted.unwrap_or(Ok(())))
    }
}
