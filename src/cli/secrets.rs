//! Getting a passphrase from the user. It is never an argument, which other users could read.

use std::io::IsTerminal;
use std::os::unix::ffi::OsStringExt;

use anyhow::ensure;

use super::output;
use crate::keys::PASSPHRASE_VARIABLE;
use crate::keys::{Locked, Secret};

const ATTEMPTS: usize = 3;

fn from_variable(name: &str) -> Option<Secret> {
    std::env::var_os(name).map(|text| Secret::new(text.into_vec())).filter(|it| !it.is_empty())
}

pub fn has_passphrase() -> bool {
    from_variable(PASSPHRASE_VARIABLE).is_some()
}

fn prompt(text: &str) -> anyhow::Result<Secret> {
    Ok(Secret::new(rpassword::prompt_password(text)?))
}

pub fn new_passphrase() -> anyhow::Result<Secret> {
    if let Some(passphrase) = from_variable("MEMMOUNT_NEW_PASSPHRASE") {
        return Ok(passphrase);
    }
    ensure!(
        std::io::stdin().is_terminal(),
        "there is no terminal to ask on; set MEMMOUNT_NEW_PASSPHRASE"
    );
    let passphrase = prompt("New passphrase: ")?;
    ensure!(!passphrase.is_empty(), "the passphrase is empty; try again");
    ensure!(prompt("The same again: ")? == passphrase, "the two differ; try again");
    Ok(passphrase)
}

/// Runs `open` with the passphrase from the environment, and asks for one while it is [`Locked`].
pub fn unlocking<T>(
    mut open: impl FnMut(Option<Secret>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let mut outcome = open(from_variable(PASSPHRASE_VARIABLE));
    for _ in 0..ATTEMPTS {
        match outcome.as_ref().err().and_then(|error| error.downcast_ref()) {
            Some(Locked(why)) if std::io::stdin().is_terminal() => {
                output::say(format_args!("memmount: {}", why.lines().next().unwrap_or_default()));
                outcome = open(Some(prompt("Passphrase or recovery key: ")?));
            }
            _ => break,
        }
    }
    outcome
}
