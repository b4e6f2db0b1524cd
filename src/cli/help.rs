//! The lists of commands: one screen for `--help`, and all by task for `help --all`. clap can only
//! list them all under one heading.

/// What most people need, each in words that fit 80 columns.
const USUAL: [(&str, &str); 9] = [
    ("connect", "Have your agents start with the memory, and write to it"),
    ("status", "Say whether it runs, and what needs you"),
    ("review", "Accept or reject what agents have changed"),
    ("ui", "Watch agents work, and tidy up after them"),
    ("search", "Find the memories that match some words, or a question"),
    ("undo", "Reverse one change, or all of one agent's"),
    ("mount", "Start it, with the memories as files in memories/"),
    ("unmount", "Stop it"),
    ("doctor", "Find out why something fails"),
];
const MORE: &str = "`memmount help --all` lists every command, and `help COMMAND` explains one.";

const GROUPS: [(&str, &[&str]); 7] = [
    ("Start here", &["connect", "status", "ui", "review", "undo"]),
    (
        "Read and edit",
        &["ls", "search", "model", "show", "write", "mv", "rm", "pin", "unpin", "import", "export"],
    ),
    (
        "Look back and clean up",
        &["log", "history", "diff", "blame", "restore", "tidy", "redact", "clear"],
    ),
    ("Several machines and encryption", &["remote", "sync", "migrate", "key"]),
    ("Run and repair", &["mount", "serve", "unmount", "projects", "doctor", "check", "disconnect"]),
    ("For agents", &["brief", "handoff", "call", "mcp", "hook", "start"]),
    ("For your shell", &["completions", "man"]),
];

/// What these commands do on a platform with no mount.
const WITHOUT_MOUNT: [(&str, &str); 4] = [
    ("mount", "The same as `serve`, since this platform has no mount"),
    ("serve", "Start the daemon, which keeps the memories as plain files. The flags are saved"),
    ("unmount", "Save, and stop the daemon"),
    ("start", "Find, make and start the store as an agent's first write does, for programs"),
];

fn list<'a>(
    cli: &clap::Command,
    title: &str,
    rows: impl Iterator<Item = (&'a str, String)>,
) -> String {
    let (heading, literal) = (*cli.get_styles().get_header(), *cli.get_styles().get_literal());
    let rows = rows.map(|(name, about)| format!("  {literal}{name:13}{literal:#}{about}\n"));
    format!("{heading}{title}:{heading:#}\n{}\n", String::from_iter(rows))
}

fn listing(cli: clap::Command, lists: &str) -> clap::Command {
    let heading = *cli.get_styles().get_header();
    cli.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}

fn for_this_platform(mut cli: clap::Command) -> clap::Command {
    for (name, about) in WITHOUT_MOUNT.into_iter().filter(|_| !crate::os::HAS_MOUNT) {
        cli = cli.mut_subcommand(name, |command| command.about(about).long_about(None));
    }
    cli
}

pub fn with_usual_commands(cli: clap::Command) -> clap::Command {
    let usual = list(&cli, "Commands", USUAL.into_iter().map(|(name, about)| (name, about.into())));
    listing(for_this_platform(cli), &usual)
        .after_help(format!("Example:\n  memmount connect\n{MORE}"))
}

/// clap's own `help` takes no flags.
pub fn asks_for_all() -> bool {
    let words = Vec::from_iter(std::env::args_os().skip(1));
    matches!(&*words, [.., help, all] if (help == "help" || help == "--help") && all == "--all")
}

pub fn print_all(cli: clap::Command) -> anyhow::Result<()> {
    let cli = for_this_platform(cli);
    let row =
        |name: &'static str| Some((name, cli.find_subcommand(name)?.get_about()?.to_string()));
    let groups = GROUPS
        .map(|(title, names)| list(&cli, title, names.iter().filter_map(|it| row(it))))
        .concat();
    super::output::styled(&listing(cli, &groups).render_help().ansi().to_string())
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use clap::CommandFactory;

    #[test]
    fn a_short_flag_means_one_thing() {
        fn note(command: &clap::Command, meanings: &mut HashMap<char, String>) {
            for flag in command.get_arguments() {
                let Some(short) = flag.get_short() else { continue };
                let meaning = flag.get_id().as_str();
                assert_eq!(meanings.entry(short).or_insert(meaning.into()), meaning, "-{short}");
            }
            command.get_subcommands().for_each(|inner| note(inner, meanings));
        }
        note(&crate::cli::Cli::command(), &mut HashMap::new());
    }

    #[test]
    fn every_command_is_in_one_group() {
        let cli = crate::cli::Cli::command();
        let mut all = Vec::from_iter(cli.get_subcommands().map(clap::Command::get_name));
        let mut listed = super::GROUPS.map(|(_, names)| names).concat();
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, all);
    }
}
