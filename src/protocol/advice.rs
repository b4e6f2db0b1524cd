//! Adds the command that helps to what the store reports. The store names no command.

use crate::store::{Diff, Error, Mark, Store};
use crate::text;

/// The message for a user or a model: `error` with its causes, and advice if the store's is the last.
pub fn explain(error: impl Into<anyhow::Error>) -> String {
    let error = error.into();
    let advice = match error.root_cause().downcast_ref() {
        Some(Error::Personal(_)) => {
            ". Write it with the memory tool or `memmount write`. If there is no personal store \
             yet, `memmount --personal mount` makes one"
        }
        Some(Error::Redacted) => " by `memmount redact`",
        Some(Error::NoMemories(_)) => "; `memmount history /memories` lists those that did",
        _ => "",
    };
    format!("{error:#}{advice}")
}

/// Says how to see each file that `diff` has left out.
pub fn explain_diff(mut diff: Diff) -> Diff {
    for (mark, line) in &mut diff.lines {
        if *mark == Mark::TooLarge {
            line.push_str("; ask for it alone, or use `memmount show --at`");
        }
    }
    diff
}

/// Says so if the history is over its budget, with nothing old enough to prune.
pub fn history_warning(store: &Store) -> Option<String> {
    let (bytes, budget) = (store.history_bytes(), store.options.history_budget);
    (bytes > budget).then(|| {
        format!(
            "the history takes {}, over its budget of {}, because the last 7 days are never \
             pruned; `memmount log` shows who writes, and `history_budget` is the setting",
            text::size(bytes),
            text::size(budget)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{ChangeNo, MemPath};

    #[test]
    fn advice_follows_the_stores_error_also_below_a_context() {
        assert_eq!(
            explain(anyhow::Error::from(Error::Redacted).context("cannot read a.md")),
            "cannot read a.md: that version was erased by `memmount redact`"
        );
        assert_eq!(
            explain(Error::NoMemories(ChangeNo(3))),
            "change 3 changed no memory; `memmount history /memories` lists those that did"
        );
        let personal = explain(Error::Personal(MemPath::root().child("@user")));
        assert!(personal.contains("in a project. Write it with"), "{personal}");
        assert_eq!(explain(Error::NoHistory), "there are no changes yet");
    }
}
