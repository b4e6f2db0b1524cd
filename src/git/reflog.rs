//! What the lines of HEAD's reflog mean. git never translates them.

use super::Id;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// `git commit`, which records what the working tree held.
    Commit,
    /// `git revert`.
    Revert,
    /// Commits that git made or fetched: a pull, a merge, a cherry-pick or a reset.
    Receive,
    /// The end of a rebase, which is back on this branch.
    Rebased(String),
    /// The start of a rebase. Until it ends, HEAD is on no branch.
    Rebasing,
    /// To this branch or commit, also as a rebase is aborted.
    Checkout(String),
    Other,
}

/// HEAD went to `commit`.
#[derive(Clone, Debug)]
pub struct Move {
    pub commit: Id,
    pub action: Action,
    /// The whole line, with its time, to find it again by.
    pub line: String,
}

impl Move {
    /// Reads `COMMIT SELECTOR MESSAGE`.
    pub(super) fn parse(line: &str) -> Option<Self> {
        let mut parts = line.splitn(3, ' ');
        let (commit, message) = (parts.next()?, parts.nth(1).unwrap_or_default());
        Some(Self { commit: commit.into(), action: action(message), line: line.into() })
    }
}

fn action(message: &str) -> Action {
    let (command, detail) = message.split_once(": ").unwrap_or((message, ""));
    let target = || {
        let last = detail.rsplit(' ').next().unwrap_or_default();
        last.strip_prefix("refs/heads/").unwrap_or(last).to_owned()
    };
    let step = command.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map(|it| it.1);
    match (command.split(' ').next().unwrap_or_default(), step) {
        (_, Some("finish")) => Action::Rebased(target()),
        (_, Some("start")) => Action::Rebasing,
        (_, Some("abort")) | ("checkout" | "rebase", None) => Action::Checkout(target()),
        ("commit", None | Some("initial" | "amend")) => Action::Commit,
        ("revert", None) => Action::Revert,
        ("commit", _) | ("pull" | "merge" | "reset" | "cherry-pick" | "am" | "initial", None) => {
            Action::Receive
        }
        _ => Action::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_understood() {
        for (message, expected) in [
            ("commit: checkout: a subject (finish)", Action::Commit),
            ("commit (merge): Merge branch 'a'", Action::Receive),
            ("pull --ff-only ../b main: Fast-forward", Action::Receive),
            ("checkout: moving from main to a/b", Action::Checkout("a/b".into())),
            ("rebase (start): checkout main", Action::Rebasing),
            ("pull --rebase (pick): a subject", Action::Other),
            ("pull --rebase (finish): returning to refs/heads/a", Action::Rebased("a".into())),
            ("rebase (abort): returning to refs/heads/a", Action::Checkout("a".into())),
            ("clone: from ../a", Action::Other),
        ] {
            assert_eq!(action(message), expected, "{message}");
        }
    }
}
