//! Reading the command lines of `git`, `rm` and `mv`.

use std::ffi::{OsStr, OsString};

/// git's own options that take the next word.
const GIT_OPTIONS: [&str; 7] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

/// git's command and its arguments. For an alias, git starts another git with the real command.
pub fn git_command<'a>(
    program: &OsStr,
    args: &'a [OsString],
) -> Option<(&'a OsStr, &'a [OsString])> {
    let mut rest = (program == "git").then_some(args)?;
    loop {
        let (word, after) = rest.split_first()?;
        if !is_option(word) {
            return Some((word, after));
        }
        rest = after.get(usize::from(GIT_OPTIONS.iter().any(|option| word == option))..)?;
    }
}

/// Whether `git stash` was given no paths. With paths, it has `git add` and `git apply` remove the
/// files. They would still find the memories, so hiding those from `stash` would lose them.
pub fn stashes_everything(args: &[OsString]) -> bool {
    let args = Vec::from_iter(args.iter().map(|arg| arg.to_string_lossy()));
    let mut rest = args.iter().peekable();
    match rest.next_if(|word| !word.starts_with('-')).map(|word| &**word) {
        None | Some("push") => {}
        Some(other) => return other == "save",
    }
    while let Some(word) = rest.next() {
        let is_short = word.starts_with('-') && !word.starts_with("--");
        if word == "--message" || (is_short && word.find('m') == Some(word.len() - 1)) {
            rest.next();
        } else if !word.starts_with('-') || word.starts_with("--pathspec-from-file") {
            return false;
        }
    }
    true
}

/// What `rm` or `mv` was told to remove. Nothing for any other program.
pub fn removed_paths<'a>(program: &OsStr, args: &'a [OsString]) -> Vec<&'a OsStr> {
    let words = args.iter().map(OsString::as_os_str);
    let mut paths = Vec::from_iter(words.clone().filter(|word| !is_option(word)));
    if program == "mv" {
        let mut rest = words.skip_while(|word| *word != "-t" && *word != "--target-directory");
        let destination = rest.nth(1).or(paths.last().copied());
        paths.retain(|path| Some(*path) != destination);
    } else if program != "rm" {
        paths.clear();
    }
    paths
}

fn is_option(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}
