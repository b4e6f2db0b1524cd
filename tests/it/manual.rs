//! What a new user reads is true: the README, the help, the man pages and the reference.

use std::fs;

use regex::Regex;

use crate::support::*;

fn page(name: &str) -> String {
    fs::read_to_string(format!("{}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Runs the commands of a page's `console` blocks in one new project, and compares what they print.
fn check_examples(name: &str) {
    let page = page(name);
    let blocks = page.split("```console\n").skip(1);
    let shown: String = blocks.filter_map(|rest| rest.split("```").next()).collect();
    let ws = Workspace::new(Backend::Disk);
    let run = |command: &str| format!("$ {command}\n{}", ws.sh(&format!("{{ {command}\n}} 2>&1")));
    let printed: String =
        shown.lines().filter_map(|line| line.strip_prefix("$ ")).map(run).collect();
    let printed = printed.replace(ws.root.to_str().unwrap(), "/home/me/app").replace("owner", "me");
    let varying = Regex::new(r"\d{4}-\d\d-\d\d [\d:]{8}| +").unwrap();
    let [steady, shown] = [&printed, &shown].map(|text| varying.replace_all(text, " "));
    assert!(steady == shown, "the examples of {name} print this:\n{printed}");
}

#[test]
fn the_examples_print_what_the_manual_shows() {
    let docs = fs::read_dir(format!("{}/docs", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let names = docs.map(|it| format!("docs/{}", it.unwrap().file_name().display()));
    let names = names.chain(["README.md".into()]).filter(|name| name.ends_with(".md"));
    let names = Vec::from_iter(names.filter(|name| page(name).contains("```console")));
    assert!(names.len() > 5);
    std::thread::scope(|scope| {
        names.iter().for_each(|name| _ = scope.spawn(|| check_examples(name)));
    });
}

/// Each command's words and its `--help`, from `words` down.
fn helps(ws: &Workspace, words: &[&str]) -> Vec<(String, String)> {
    let flags: &[&str] = if words.is_empty() { &["help", "--all"] } else { &["--help"] };
    let help = ws.run(&[words, flags].concat()).ok();
    let is_list =
        |part: &&str| part.starts_with("Commands:") || (words.is_empty() && part.contains(":\n  "));
    let lists = help.split("\n\n").take_while(|part| !part.starts_with("Options:")).filter(is_list);
    let names = lists
        .flat_map(|list| list.lines().skip(1))
        .filter_map(|line| line.split_whitespace().next());
    let names = names.filter(|it| *it != "help");
    let below = names.flat_map(|name| helps(ws, &[words, &[name]].concat()));
    below.chain([(words.join(" "), help.clone())]).collect()
}

#[test]
fn every_command_has_an_example_and_a_man_page() {
    let ws = Workspace::new(Backend::Disk);
    ws.run(&["man", "--to", "man/man1"]).ok();
    let all = helps(&ws, &[]);
    assert!(all.iter().any(|(command, _)| command == "key add file"));
    for (command, help) in all {
        let example = help.split("Example:\n").nth(1).unwrap_or_default();
        assert_mentions(example, &format!("memmount {command}"));
        let name = format!("memmount {command}").trim().replace(' ', "-");
        assert!(ws.root.join(format!("man/man1/{name}.1")).exists(), "{name}");
    }
    assert_mentions(&ws.sh("man -M man memmount-mount"), "--mirror-budget");
    assert_mentions(&ws.sh("memmount man | man -l -"), "memmount-undo(1)");
}

#[test]
fn real_shells_complete_commands_and_flags() {
    let ws = Workspace::new(Backend::Disk);
    let bash = "source <(memmount completions bash); COMP_WORDS=(memmount mount --backend p)
                COMP_CWORD=3; _memmount memmount p --backend; echo ${COMPREPLY[*]}";
    assert_eq!(ws.execute("bash", &["-c", bash]).ok(), "postgres\n");
    let fish = "memmount completions fish | source; complete -C 'memmount d' | cut -f1";
    assert_eq!(ws.execute("fish", &["-c", fish]).ok(), "diff\ndisconnect\ndoctor\n");
    ws.sh("memmount completions zsh > _memmount");
    let zsh = r#"zmodload zsh/zpty; zpty shell TERM=xterm zsh -f
        zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; PS1=rea""dy'
        zpty -r shell seen '*ready*'; zpty -wn shell $'memmount mount --no-m\t'
        zpty -r shell seen '*irror*'; echo $seen"#;
    assert_mentions(&ws.execute("zsh", &["-c", zsh]).ok(), "--no-mirror");
}

#[test]
fn the_reference_has_every_setting() {
    let ws = Workspace::mounted(Backend::Memory);
    ws.unmount();
    ws.configure("mistyped = 1");
    let (said, reference) = (ws.run(&["mount"]).stderr, page("docs/reference.md"));
    let settings = said.split_once("expected one of ").unwrap().1.lines().next().unwrap();
    settings.split(", ").for_each(|name| assert_mentions(&reference, &format!("\n| {name} |")));
}

#[test]
fn the_systemd_unit_takes_over_mounts_and_stops() {
    let ws = Workspace::mounted(Backend::Disk);
    let (unit, first) = (page("docs/memmount@.service"), ws.daemon());
    let command = |key: &str| {
        let line = unit.lines().find_map(|line| line.strip_prefix(key)).unwrap();
        line.replace("%h/.cargo/bin/", "").replace("%f", "$PWD")
    };
    ws.sh(&format!(
        "{}; {} & until memmount status; do sleep 0.05; done
         findmnt memories; echo text > memories/a.md; kill $!; wait $!",
        command("ExecStartPre=-"),
        command("ExecStart=")
    ));
    assert!(first.has_ended() && !ws.is_mounted());
    assert_eq!(ws.read("a.md"), "text\n");
}

#[test]
fn another_tools_memories_are_pointed_out_and_adopted() {
    for dir in [".vscode/memory", ".shipit_workspace/memories", "memory/memories"] {
        let ws = Workspace::new(Backend::Disk);
        ws.sh(&format!("mkdir -p {dir}; echo theirs > {dir}/a.md"));
        if dir.starts_with("memory") {
            ws.run(&["mount", "memory"]).fails(1, "`memmount mount memory/memories`");
        }
        assert_mentions(&ws.start(&["mount"]).stderr, &format!("`memmount mount {dir}`"));
        ws.sh(&format!("memmount unmount; memmount mount {dir}"));
        assert_eq!(ws.view("a.md"), "theirs\n");
        ws.sh("memmount unmount; rm -r .memmount");
        assert_mentions(&ws.start(&["mount", dir]).stderr, "Adopted 1 memory");
    }
}

#[test]
fn every_package_has_the_crates_version() {
    let version = env!("CARGO_PKG_VERSION");
    assert_mentions(&page("clients/python/pyproject.toml"), &format!("\nversion = \"{version}\""));
    for client in ["typescript", "vscode"] {
        let package: Value =
            serde_json::from_str(&page(&format!("clients/{client}/package.json"))).unwrap();
        assert_eq!(package["version"], version);
    }
}

#[test]
fn the_help_fits_one_screen() {
    let help = Workspace::new(Backend::Disk).run(&["--help"]).ok();
    assert!(help.lines().count() <= 24 && help.lines().all(|line| line.len() <= 80), "{help}");
    assert_mentions(&help, "help --all");
}

#[test]
fn without_the_variable_the_users_name_is_the_systems() {
    let ws = Workspace::new(Backend::Disk);
    let name =
        ws.sh("unset USER; memmount serve; echo text | memmount write a.md > /dev/null; id -un");
    assert_eq!(ws.history("a.md")[0].actor, name.lines().last().unwrap());
}

/// As a git host makes it of a heading.
fn anchor(heading: &str) -> String {
    let kept = |c: &char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
    String::from_iter(heading.trim().to_lowercase().chars().filter(kept)).replace(' ', "-")
}

#[test]
fn every_link_leads_somewhere_and_no_page_for_users_speaks_of_the_internals() {
    let (link, jargon) = (
        Regex::new(r"\]\(([^):#]*)(#[^)]+)?\)"),
        Regex::new(r"(?i)\b(door|round|stamp|lineage|journal)s?\b"),
    );
    let (link, jargon) = (link.unwrap(), jargon.unwrap());
    let docs = fs::read_dir(format!("{}/docs", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let docs = docs.map(|it| ("docs/", it.unwrap().file_name().into_string().unwrap()));
    let others = [("", "README.md"), ("", "CHANGELOG.md"), ("tests/stress/", "README.md")];
    for (folder, name) in docs.chain(others.map(|(folder, name)| (folder, name.into()))) {
        let text = if name.ends_with(".md") { page(&format!("{folder}{name}")) } else { continue };
        for found in link.captures_iter(&text) {
            let target = format!("{folder}{}", if found[1].is_empty() { &name } else { &found[1] });
            let bytes = fs::read(format!("{}/{target}", env!("CARGO_MANIFEST_DIR")));
            let target =
                String::from_utf8_lossy(&bytes.unwrap_or_else(|_| panic!("{name}: {}", &found[0])))
                    .into_owned();
            let mut headings = target
                .lines()
                .filter_map(|it| Some(anchor(it.strip_prefix('#')?.trim_start_matches('#'))));
            assert!(
                found.get(2).is_none_or(|to| headings.any(|it| it == to.as_str()[1..])),
                "{name}: {}",
                &found[0]
            );
        }
        let is_for_users =
            folder != "tests/stress/" && !["architecture.md", "format.md"].contains(&&*name);
        assert_eq!(
            jargon.find(&text).filter(|_| is_for_users).map(|it| it.as_str()),
            None,
            "{name}"
        );
    }
}
