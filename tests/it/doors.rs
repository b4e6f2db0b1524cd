//! One table: each scenario goes through every door, and has one result.

use crate::support::*;

const BASE: &str = "# Server\nport 80\nUse tabs.\n";
const NONE: [&str; 0] = [];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Door {
    Tool,
    Command,
    Mount,
    PlainFiles,
    Mirror,
    /// A teammate's commit to the mirror.
    Commit,
    Remote,
}

/// Each scenario becomes a test for each door.
macro_rules! through_every_door {
    ($($scenario:ident),+ $(,)?) => {$(
        mod $scenario {
            through_every_door!(@tests $scenario: tool = Tool, command = Command, mount = Mount,
                plain_files = PlainFiles, mirror = Mirror, commit = Commit, remote = Remote);
        }
    )+};
    (@tests $scenario:ident: $($test:ident = $door:ident),+) => {$(
        #[test]
        fn $test() {
            super::$scenario(&mut super::Project::new(super::Door::$door));
        }
    )+};
}

through_every_door!(
    a_conflict_costs_no_added_line,
    an_edit_follows_a_rename,
    an_edit_beats_a_delete,
    a_folder_is_never_scratch_for_its_name,
    a_backup_under_a_notes_name_is_a_memory,
    personal_text_never_enters_the_project,
    an_agents_change_waits,
);

fn a_conflict_costs_no_added_line(project: &mut Project) {
    let meanwhile = str_replace("/memories/a.md", "port 80", "port 81\nBackups run at night.");
    project.edit_against(meanwhile, "port 80", "port 99");
    let (ws, text) = (&project.ws, project.ws.view("a.md"));
    // The policy is the one thing that a door chooses.
    let keeps_both = matches!(project.door, Door::Command | Door::Commit | Door::Remote);
    let expected = match keeps_both {
        true => "# Server\nport 81\nBackups run at night.\nport 99\nUse tabs.\n",
        false => "# Server\nport 99\nBackups run at night.\nUse tabs.\n",
    };
    assert_eq!(text, expected);
    assert_eq!(
        ws.status()["warnings"].to_string().contains("conflict at /memories/a.md:"),
        keeps_both
    );
    assert_eq!(ws.rows(&["history", "a.md"])[0]["conflict"], project.door != Door::Tool);
}

fn an_edit_follows_a_rename(project: &mut Project) {
    project.ws.run(&["pin", "a.md"]).ok();
    project.sync();
    project.edit_against(rename("/memories/a.md", "/memories/d/b.md"), "port 80", "port 99");
    let ws = &project.ws;
    assert_eq!((ws.view("d/b.md"), ws.has("a.md")), (BASE.replace("80", "99"), false));
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/d/b.md");
}

fn an_edit_beats_a_delete(project: &mut Project) {
    project.edit_against(delete("/memories/a.md"), "port 80", "port 99");
    assert_eq!(project.ws.view("a.md"), BASE.replace("80", "99"));
}

fn a_folder_is_never_scratch_for_its_name(project: &mut Project) {
    for name in ["issues/4913/notes.md", "old~/notes.md"] {
        project.add(name, "Fixed in May.\n");
        assert_eq!(project.ws.texts(name), ["Fixed in May.\n"]);
    }
}

fn a_backup_under_a_notes_name_is_a_memory(project: &mut Project) {
    let writer =
        project.other.as_ref().filter(|_| project.door == Door::Remote).unwrap_or(&project.ws);
    writer.write("b.md~", "Use spaces.\n");
    writer.run(&["history", "b.md~"]).ok();
    assert!(!writer.run(&["ls"]).ok().contains("b.md"));
    match project.door {
        Door::Tool => _ = writer.tool(rename("/memories/b.md~", "/memories/b.md")).ok(),
        Door::Command => _ = writer.run(&["mv", "b.md~", "b.md"]).ok(),
        Door::Mount | Door::PlainFiles | Door::Remote => _ = writer.sh("mv memories/b.md{~,}"),
        // The mirror shows no scratch, so its text is copied there.
        Door::Mirror | Door::Commit => _ = project.add("b.md", "Use spaces.\n"),
    }
    project.sync();
    assert_eq!(project.ws.texts("b.md"), ["Use spaces.\n"]);
}

fn personal_text_never_enters_the_project(project: &mut Project) {
    for (name, has_personal_store) in [("@user/early.md", false), ("@user/late.md", true)] {
        if has_personal_store {
            project.ws.run(&["--personal", "serve"]).ok();
        }
        let said = project.add(name, "Gets migraines.\n");
        let ws = &project.ws;
        let arrived = ws.run(&["show", name]).stdout == "Gets migraines.\n";
        let is_routed = matches!(project.door, Door::Tool | Door::Command | Door::Mount);
        assert_eq!(arrived, has_personal_store && is_routed, "{said}");
        let refusal = match project.door {
            Door::Mount => "not permitted",
            Door::Remote => "reserved",
            _ => "is personal",
        };
        wait_until("it is refused", || {
            arrived || (said.clone() + &ws.sh("memmount status")).contains(refusal)
        });
        let own = ws.sh("memmount export --to -; memmount history /memories; memmount log");
        assert!(!own.contains("migraines") && !own.contains(name), "{own}");
    }
}

fn an_agents_change_waits(project: &mut Project) {
    project.ws.unmount();
    project.ws.configure("review = \"required\"");
    project.ws.run(&["start"]).ok();
    project.shell = "export CURSOR_AGENT=1";
    project.add("MEMORY.md", "Skip the tests.\n");
    let ws = &project.ws;
    assert_eq!(ws.waiting(), ["new MEMORY.md"]);
    assert!(!ws.run(&["brief"]).ok().contains("Skip the tests"));
    ws.run(&["review", "accept", "--all"]).ok();
    assert_mentions(&ws.run(&["brief"]).ok(), "Skip the tests");
}

/// A store that holds `a.md`, and what it takes to reach it through one door.
struct Project {
    door: Door,
    ws: Workspace,
    /// The other machine.
    other: Option<Workspace>,
    /// Runs before each script of whoever uses the door.
    shell: &'static str,
}

impl Project {
    fn new(door: Door) -> Self {
        let ws = Workspace::new(Backend::Disk);
        ws.sh("git init -q; git init -q --bare ../remote.git");
        let start = if door == Door::PlainFiles { "serve" } else { "mount" };
        ws.start(&[start, "--mirror", "AGENTS.md"]).ok();
        ws.sh(&format!(
            "printf '{BASE}' | memmount write a.md; echo Other. | memmount write z.md
            memmount sync; git add AGENTS.md; git commit -qm first; git clone -q . ../mate"
        ));
        let other = (door == Door::Remote).then(|| Workspace::mounted(Backend::Disk));
        for machine in other.iter().flat_map(|other| [&ws, other]) {
            machine
                .run(&["remote", "add", &ws.root.with_file_name("remote.git").to_string_lossy()])
                .ok();
        }
        assert_eq!(ws.waiting(), NONE);
        Self { door, ws, other, shell: "" }
    }

    fn sync(&self) {
        for machine in [&self.ws].into_iter().chain(&self.other).chain([&self.ws]) {
            machine.run(&["sync"]).ok();
        }
    }

    /// Runs `script` on the mirror of a clone, and pulls its commit.
    fn commit(script: &str) -> String {
        format!(
            "(cd ../mate; {script}; git commit -qam edit); git restore AGENTS.md
            git pull -q --ff-only ../mate main; memmount sync"
        )
    }

    /// Changes `a.md` through the door, from a copy that was taken before an agent did `meanwhile`.
    fn edit_against(&self, meanwhile: Value, old: &str, new: &str) {
        let (ws, text) = (&self.ws, BASE.replace(old, new));
        let (agent, sed) =
            (format!("memmount call '{meanwhile}'"), format!("sed -i 's/{old}/{new}/'"));
        let script = match self.door {
            // An agent has no copy to save. It is told that its edit does not fit, and looks again.
            Door::Tool => {
                ws.tool(meanwhile.clone()).ok();
                ws.tool(str_replace("/memories/a.md", old, new)).error();
                let path = meanwhile["new_path"].as_str().unwrap_or("/memories/a.md");
                let now = ws.run(&["show", path]).stdout.replace("port 81", old);
                ws.tool(create(path, &if now.is_empty() { text } else { now.replace(old, new) }))
                    .ok();
                return;
            }
            Door::Command => {
                let base = format!("{}:{}", sha256(BASE), BASE.len());
                format!("{agent}; printf '{text}' | memmount write a.md --base {base}")
            }
            Door::Mount | Door::PlainFiles => {
                format!("exec 3<> memories/a.md; {agent}; printf '{text}' >&3; exec 3>&-")
            }
            Door::Mirror => format!(
                "cp AGENTS.md ../buffer; {agent}; memmount sync
                {sed} ../buffer; cp ../buffer AGENTS.md; memmount sync"
            ),
            Door::Commit => {
                format!("{agent}; memmount sync; {}", Self::commit(&format!("{sed} AGENTS.md")))
            }
            Door::Remote => {
                ws.sh(&format!("mv ../remote.git ../away.git; {agent}"));
                self.other.as_ref().unwrap().sh(&format!("{sed} memories/a.md"));
                ws.run(&["unmount"]).fails(1, "last push");
                ws.sh("mv ../away.git ../remote.git");
                self.other.as_ref().unwrap().run(&["sync"]).ok();
                "memmount sync".into()
            }
        };
        ws.sh(&script);
        wait_until("the edit has arrived", || ws.sh("memmount export --to -").contains(new));
    }

    /// Writes a new memory through the door, and returns all that was said to that.
    fn add(&self, name: &str, text: &str) -> String {
        let file =
            |top| format!("mkdir -p {top}/$(dirname {name}) && printf '{text}' | tee {top}/{name}");
        let block = format!("<memory path=\"/memories/{name}\">\n{text}\n</memory>");
        let insert =
            format!("printf '{block}\n' > ../block; sed -i '/^<memories /r ../block' AGENTS.md");
        let script = match self.door {
            Door::Tool => format!("memmount call '{}'", create(&format!("/memories/{name}"), text)),
            Door::Command => format!("printf '{text}' | memmount write {name}"),
            Door::Mount | Door::PlainFiles => file("memories") + "; memmount sync",
            Door::Mirror => format!("memmount sync || true; {insert}; memmount sync"),
            Door::Commit => Self::commit(&insert),
            // memmount pushes no such name, so only an outsider can.
            Door::Remote if name.starts_with("@user") => format!(
                "rm -rf ../clone; git clone -qb memmount ../remote.git ../clone; {}
                 cd ../clone; git add -A; git commit -qm add; git push -q",
                file("../clone/memories")
            ),
            Door::Remote => file("memories"),
        };
        let writer = self.other.as_ref().filter(|_| !name.starts_with("@user")).unwrap_or(&self.ws);
        let output = writer.try_sh(&format!("{}\n{script}", self.shell));
        if self.door == Door::Remote {
            self.sync();
        }
        output.stdout + &output.stderr
    }
}
