//! `memmount brief`

use super::handoff::{self, switch};
use super::{Context, notices, output};
use crate::protocol::BriefOptions;
use crate::recall::brief::{DEFAULT_BUDGET, MIN_BUDGET};

/// Print what an agent should know as a conversation starts
///
/// That is how to use the memory, the pinned memories and MEMORY.md in full, and an index of the
/// rest with the rules first. `memmount connect` has agents start with it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  memmount brief --budget 4000")]
pub struct Brief {
    /// The most bytes to print
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_BUDGET, value_parser = budget)]
    budget: usize,
}

fn budget(text: &str) -> Result<usize, String> {
    let bytes = text.parse().ok().filter(|bytes| *bytes >= MIN_BUDGET);
    bytes.ok_or_else(|| format!("it must be a number of at least {MIN_BUDGET}"))
}

impl Brief {
    pub fn run(self, context: &Context) -> anyhow::Result<()> {
        let mut hint = notices::for_brief(&context.workspace, self.budget);
        let brief = match context.empty_store()? {
            Some(empty) => {
                empty.recall().brief(&BriefOptions::within(self.budget - hint.len()), None)
            }
            None => {
                let mut control = context.control()?;
                let mention =
                    switch::is_on(context).then(|| handoff::mention(context, &mut control, None));
                hint.extend(
                    mention
                        .flatten()
                        .filter(|it| hint.len() + it.len() + MIN_BUDGET <= self.budget),
                );
                control.brief(BriefOptions::within(self.budget - hint.len()))?
            }
        };
        output::bytes((brief + &hint).as_bytes())
    }
}
