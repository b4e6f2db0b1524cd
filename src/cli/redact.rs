//! `memmount redact`

use std::io::{self, IsTerminal, Read};

use anyhow::ensure;

use super::{Context, output};
use crate::keys::Secret;
use crate::protocol::Erased;
use crate::store::MemPath;
use crate::text;

/// More than any secret that can be redacted.
const MAX_INPUT: u64 = 1 << 20;

/// Erase a secret, or the past versions of a memory, for good
///
/// With --text, the secret is replaced in every memory and version, and the rest of each stays.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  memmount redact --text - --yes < token.txt\n  rm memories/keys.md && memmount redact keys.md --yes"
)]
pub struct Redact {
    /// A memory or a folder, which may have been deleted
    #[arg(required_unless_present = "text")]
    path: Option<String>,
    /// Read the secret from stdin. It is never an argument, which the shell's history would keep
    #[arg(long, value_name = "-", conflicts_with = "path", allow_hyphen_values = true)]
    text: Option<String>,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Redact {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        match &self.path {
            Some(path) => self.erase_past(context, context.path(path)?),
            None if self.text.as_deref() == Some("-") => self.erase_text(context),
            None => {
                output::say(
                    "memmount: --text takes only `-`, and reads the secret from stdin\nOthers can see an argument, and your shell's history may now have this one.",
                );
                Err(output::Exit(output::WRONG_USAGE).into())
            }
        }
    }

    fn erase_past(&self, context: &Context, path: MemPath) -> anyhow::Result<()> {
        let mut control = context.control_for(&path)?;
        output::confirm(self.yes, &format!("Erase the past of {path}? This cannot be undone."))?;
        let redaction = control.redact(path.clone())?;
        output::line(format_args!(
            "Erased {} of {path}.",
            text::count(redaction.erased, "past version")
        ))?;
        control
            .remote_advice()?
            .map(|place| output::line(format_args!("It cannot reach {place}.")))
            .transpose()?;
        if !redaction.still_held.is_empty() {
            output::line(
                "The present text of these is kept. If it holds the secret, change it and redact again:",
            )?;
        }
        redaction.still_held.iter().try_for_each(|path| output::line(format_args!("  {path}")))
    }

    fn erase_text(&self, context: &Context) -> anyhow::Result<()> {
        let ((mut control, status), secret) = (context.start_existing()?, read_secret()?);
        output::confirm(
            self.yes,
            "Erase that text from every memory and version? This cannot be undone.",
        )?;
        let Erased { redaction, trails, failed, mut out_of_reach } = control.redact_text(secret)?;
        let versions = text::count(redaction.versions, "version");
        output::line(match (&redaction.memories[..], redaction.in_names) {
            ([], false) if redaction.versions == 0 => {
                "No memory or version holds that text.".into()
            }
            ([], false) => format!("Erased it from {versions}."),
            ([], true) => format!("Erased it from {versions}, and from names."),
            (memories, _) => {
                format!("Erased it from {versions}, and from {}.", text::some(memories))
            }
        })?;
        if trails > 0 {
            output::line(format_args!("Erased it from {}.", text::count(trails, "trail")))?;
        }
        out_of_reach.extend(
            redaction
                .in_git_files
                .iter()
                .map(|path| format!("{path}, which is git's own and still holds it")),
        );
        let personal = "the personal store, until you repeat this with --personal";
        out_of_reach.extend(status.personal.map(|_| personal.to_owned()));
        output::line("memmount cannot reach these, so revoke the secret too:")?;
        out_of_reach.iter().try_for_each(|place| output::line(format_args!("  {place}")))?;
        ensure!(
            failed.is_empty(),
            "it may still be in {}\nMend that, and repeat this.",
            failed.join(", and in ")
        );
        Ok(())
    }
}

fn read_secret() -> anyhow::Result<Secret> {
    if io::stdin().is_terminal() {
        return Ok(Secret::new(rpassword::prompt_password("The secret: ")?));
    }
    let mut bytes = Vec::new();
    io::stdin().take(MAX_INPUT).read_to_end(&mut bytes)?;
    Ok(Secret::new(bytes))
}
