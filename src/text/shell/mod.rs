//! Which commands a shell script runs, as far as its text tells.

mod lexer;

/// A program and its arguments.
pub type Words = Vec<String>;

/// Words of the shell's own that a command may follow.
const KEYWORDS: [&str; 10] = ["if", "then", "else", "elif", "while", "until", "do", "!", "{", "}"];
/// These run the command in their arguments. Each has its options that take a value.
const RUNNERS: [(&str, &[&str]); 11] = [
    ("command", &[]),
    ("env", &["-u", "-C"]),
    ("exec", &[]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("npx", &["-p"]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("sudo", &["-u", "-g"]),
    ("time", &["-f", "-o"]),
    ("timeout", &["-k", "-s"]),
    ("xargs", &["-I", "-n", "-P", "-L", "-d"]),
];
/// These do so after a word of their own.
const PROJECT_RUNNERS: [(&str, &str); 8] = [
    ("bundle", "exec"),
    ("npm", "exec"),
    ("pipenv", "run"),
    ("pnpm", "exec"),
    ("poetry", "run"),
    ("python", "-m"),
    ("python3", "-m"),
    ("uv", "run"),
];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];
/// How many runners and shells may be around a command.
const MAX_DEPTH: usize = 8;

#[derive(Default, PartialEq)]
pub struct Command {
    pub words: Words,
    /// The files after `<` and `>`.
    pub redirections: Vec<String>,
}

impl Command {
    /// Without its folder.
    pub fn program(&self) -> &str {
        self.words.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
    }

    pub fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    /// What it runs in turn, as `sudo` and `sh -c` do.
    fn inner(&self) -> Vec<Self> {
        let (program, mut rest) = (self.program(), self.arguments());
        let first = rest.first().map_or("", String::as_str);
        if program == "command" && first.eq_ignore_ascii_case("-v") {
            return Vec::new();
        } else if program == "eval" {
            return lexer::simple_commands(&rest.join(" "));
        } else if SHELLS.contains(&program) {
            let is_flag = |it: &String| it.starts_with('-') && !it.starts_with("--");
            if let Some(pair) = rest.windows(2).find(|it| is_flag(&it[0]) && it[0].contains('c')) {
                return lexer::simple_commands(&pair[1]);
            }
        }
        let runner = RUNNERS.iter().find(|(name, _)| *name == program);
        let with_value = match runner {
            Some((_, with_value)) => *with_value,
            None if SHELLS.contains(&program) => &["-o"],
            None if PROJECT_RUNNERS.contains(&(program, first)) => {
                rest = &rest[1..];
                &["--with"]
            }
            None => return Vec::new(),
        };
        // A number is the duration of `timeout`.
        while let [first, after @ ..] = rest
            && first.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        {
            let skipped = usize::from(with_value.contains(&first.as_str()));
            rest = after.get(skipped..).unwrap_or_default();
        }
        vec![Self { words: rest.to_vec(), redirections: Vec::new() }]
    }
}

/// In the order in which they run. A runner is followed by the command that it runs.
pub fn commands(script: &str) -> Vec<Command> {
    let mut all = Vec::new();
    add_each(lexer::simple_commands(script), 0, &mut all);
    all
}

fn add_each(commands: Vec<Command>, depth: usize, all: &mut Vec<Command>) {
    for mut command in commands {
        let is_prefix = |word: &&String| KEYWORDS.contains(&word.as_str()) || is_assignment(word);
        command.words.drain(..command.words.iter().take_while(is_prefix).count());
        let inner = if depth < MAX_DEPTH { command.inner() } else { Vec::new() };
        all.push(command);
        add_each(inner, depth + 1, all);
    }
}

fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

#[cfg(test)]
mod tests {
    use super::commands;

    fn pushes(script: &str) -> bool {
        commands(script).iter().any(|it| it.words == ["git", "push"])
    }

    #[test]
    fn a_command_is_found_wherever_it_runs() {
        for script in [
            "cd app&&git push 2>&1|tail",
            "make # it's fast\r\nA=1 git \\\n 'push' &>log",
            "if true; then git push; fi",
            "echo \"said $(git push)\"",
            "out=`git push`",
            "(cd app; git push) > log",
            "sudo -u me timeout -k 5 60 env A=1 git push",
            "bash -lc 'make; git push'",
            "bash <<EOF\ngit push\nEOF",
            "echo $((1<<2))\nuv run --with x git push",
            "cat <<-'END' > a\n\tdon't\n\tEND\ngit push",
            "git commit -m \"$(cat <<'EOF'\nIt's (done)\nEOF\n)\" && git push",
        ] {
            assert!(pushes(script), "{script}");
        }
    }

    #[test]
    fn words_in_text_are_no_command() {
        for script in [
            "echo git push",
            "echo 'a; git push' \"b && git push\" \\; git push",
            "make # ; git push",
            "cat > a.sh <<EOF\ngit push\nEOF",
            "git commit -m \"$(cat <<'EOF'\ngit push\nEOF\n)\"",
            "grep x <<< 'git push'",
            "sudo echo git push",
            "command -v git push",
            "steps=(git push)",
            "echo \"\\`git push\\`\"",
            &"(".repeat(100_000),
        ] {
            assert!(!pushes(script), "{script:.100}");
        }
    }
}
