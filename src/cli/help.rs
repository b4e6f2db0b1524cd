//! The list of commands in `memmount --help`, by task. clap can only list them all under one heading.

use std::fmt::Write;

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

pub fn grouped(mut cli: clap::Command) -> clap::Command {
    for (name, about) in WITHOUT_MOUNT.into_iter().filter(|_| !crate::os::HAS_MOUNT) {
        cli = cli.mut_subcommand(name, |command| command.about(about).long_about(None));
    }
    let (heading, literal) = (*cli.get_styles().get_header(), *cli.get_styles().get_literal());
    let mut list = String::new();
    for (title, names) in GROUPS {
        _ = writeln!(list, "{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            _ = writeln!(list, "  {literal}{:13}{literal:#}{about}", command.get_name());
        }
        list.push('\n');
    }
    cli.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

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
