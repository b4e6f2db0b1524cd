//! Several machines and one git remote, over a path.

mod clones;
mod connection;
mod deletes;
mod format1;
mod hostile;
mod lineage;
mod network;
mod ownership;
mod recall;
mod sealed;

use crate::support::*;

const NONE: [&str; 0] = [];

/// A workspace whose parent holds the bare repository, and a plain clone once there is a branch.
struct Host(Workspace);

impl Host {
    fn new() -> Self {
        let ws = Workspace::new(Backend::Disk);
        ws.sh("git init -q --bare ../remote.git");
        Self(ws)
    }

    fn url(&self) -> String {
        self.0.root.with_file_name("remote.git").display().to_string()
    }

    /// A machine that has not added the remote yet.
    fn stranger(&self, backend: Backend, name: &str) -> Workspace {
        let ws = Workspace::new(backend);
        ws.sh(&format!("mkdir -m 700 .memmount; echo 'host = \"{name}\"' > .memmount/config.toml"));
        ws.start(&["mount"]).ok();
        ws
    }

    fn machines<const N: usize>(&self, backend: Backend) -> [Workspace; N] {
        std::array::from_fn(|index| {
            let ws = self.stranger(backend, ["laptop", "desk", "cloud"][index]);
            ws.run(&["remote", "add", &self.url()]).ok();
            ws
        })
    }

    /// Runs a script among the memories of a new plain clone of the branch.
    #[track_caller]
    fn in_clone(&self, script: &str) -> String {
        self.0.sh(&format!(
            "rm -rf clone; git clone -q --no-local -b memmount ../remote.git clone; mkdir -p clone/memories; cd clone/memories; {script}"
        ))
    }

    fn tip(&self) -> String {
        self.0.sh("git -C ../remote.git rev-parse memmount")
    }

    /// Runs `work` while no machine can reach the remote.
    fn offline(&self, work: impl FnOnce()) {
        self.0.sh("mv ../remote.git ../away.git");
        work();
        self.0.sh("mv ../away.git ../remote.git");
    }
}

#[track_caller]
fn sync(machines: &[&Workspace]) {
    machines.iter().for_each(|ws| drop(ws.run(&["sync"]).ok()));
}

fn files(ws: &Workspace) -> String {
    ws.sh("cd memories; grep -ra '' . | sort -s -t: -k1,1 || true")
}

fn warnings(ws: &Workspace) -> String {
    ws.status()["warnings"].to_string()
}

fn merges_every_kind_of_change(backend: Backend) {
    let host = Host::new();
    let [one, two] = &host.machines(backend);
    one.sh("cd memories; for name in both same moved beaten gone; do seq -f \"$name %g\" 3 > $name.md; done
        printf '\\0a' > image.bin; ln -s both.md link; echo x > run.sh; chmod +x run.sh; memmount pin moved.md");
    sync(&[one, two]);
    assert_eq!(
        (files(two), two.sh("readlink memories/link; test -x memories/run.sh")),
        (files(one), "both.md\n".into())
    );
    host.offline(|| {
        one.sh("cd memories; sed -i '1s/$/ one/' both.md same.md; mkdir d; mv moved.md d; rm beaten.md gone.md
            printf '\\0b' > image.bin; echo file > taken");
        two.sh("cd memories; sed -i '3s/$/ two/' both.md moved.md; sed -i '1s/$/ two/' same.md; sed -i 2d beaten.md
            printf '\\0c' > image.bin; mkdir taken; echo inside > taken/a.md");
    });
    sync(&[one, two, one]);
    let tip = host.tip();
    assert_eq!(files(one), files(two));
    assert_eq!(one.read("both.md"), "both 1 one\nboth 2\nboth 3 two\n");
    assert_eq!(one.read("same.md"), "same 1 two\nsame 1 one\nsame 2\nsame 3\n");
    assert_eq!(one.read("d/moved.md"), "moved 1\nmoved 2\nmoved 3 two\n");
    assert_eq!((one.read("beaten.md"), one.has("gone.md")), ("beaten 1\nbeaten 3\n".into(), false));
    assert_eq!([one.read("image.bin"), one.read("image.conflict-1.bin")], ["\0c", "\0b"]);
    assert_eq!([one.read("taken/a.md"), one.read("taken.conflict-1")], ["inside\n", "file\n"]);
    for ws in [one, two] {
        assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/d/moved.md");
        assert_mentions(&warnings(ws), "/memories/same.md:1");
        assert_mentions(&crate::tidy::findings(ws).join("\n"), "conflict same.md");
    }
    sync(&[two, one]);
    assert_eq!((host.tip(), &one.status()["remote"]["ahead"]), (tip, &json!(0)));
    one.sh("sed -i 1d memories/same.md");
    sync(&[one, two]);
    assert!(!warnings(two).contains("same.md"));
}

#[test]
fn plain_machines_merge_every_kind_of_change() {
    merges_every_kind_of_change(Backend::Disk);
}

#[test]
fn sealed_machines_merge_every_kind_of_change() {
    merges_every_kind_of_change(Backend::Encrypted);
}

#[test]
fn a_second_machine_joins_with_what_it_has_and_sees_who_wrote_what() {
    let host = Host::new();
    let [one] = &host.machines(Backend::Disk);
    one.tool(by("codex", create("/memories/a.md", "# Notes\nfrom one\n"))).ok();
    one.write("mine.md", "a person's\n");
    sync(&[one]);
    assert_mentions(
        &host.in_clone("git log --format='%an <%ae>'; cat a.md"),
        "codex <test@example.invalid>",
    );

    let two = &host.stranger(Backend::Memory, "desk");
    two.write("a.md", "# Notes\nfrom two\n");
    assert_mentions(&two.run(&["remote", "add", &host.url()]).stderr, "can read the memories");
    sync(&[one]);
    assert_eq!(
        (one.read("a.md"), files(one)),
        ("# Notes\nfrom two\nfrom one\n".into(), files(two))
    );
    let newest = &two.rows(&["history", "a.md"])[0];
    assert_eq!(
        json!([newest["actor"], newest["host"], newest["via"]]),
        json!(["codex", "laptop", "remote"])
    );
    assert_eq!(
        (one.waiting(), two.waiting()),
        (vec!["changed a.md".into()], vec!["changed a.md".into()])
    );
    two.run(&["review", "accept", "a.md"]).ok();
    sync(&[two, one]);
    assert_eq!(one.waiting(), NONE);

    two.run(&["remote", "add", "/"]).fails(1, "remote remove");
    two.sh("memmount remote remove; test ! -e .memmount/remote.git");
    assert_eq!((&two.status()["remote"], files(two)), (&Value::Null, files(one)));
}

#[test]
fn a_commit_from_a_plain_clone_has_its_author_and_waits_for_review() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.write("a.md", "one\n");
    sync(&[one, two]);
    host.in_clone("echo planted >> a.md; echo new > b.md; git add .; git commit -qm edit --author 'Ada <a@example.invalid>'; git push -q");
    let tip = host.tip();
    two.restart_with("review = \"required\"");
    sync(&[one, two]);
    assert_eq!(
        (two.read("a.md"), &*two.history("a.md")[0].actor, host.tip()),
        ("one\nplanted\n".into(), "Ada", tip)
    );
    let late = &host.stranger(Backend::Disk, "cloud");
    late.run(&["remote", "add", &host.url()]).ok();
    assert_eq!(
        (two.waiting(), late.waiting().len()),
        (vec!["changed a.md".into(), "new b.md".into()], 2)
    );
    assert!(!two.run(&["brief"]).ok().contains(": new"));
    one.run(&["review", "accept", "--all"]).ok();
    sync(&[one, two, late]);
    assert_eq!((two.waiting().len(), late.waiting().len()), (0, 0));
}

#[test]
fn the_daemon_pushes_and_fetches_by_itself() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    let tip = host.tip();
    one.create("a.md", "soon after");
    wait_until("it is pushed", || host.tip() != tip);
    two.sh("echo '{\"hook_event_name\":\"SessionStart\"}' | memmount hook");
    wait_until("the hook has fetched it", || two.has("a.md"));
    two.unmount();
    one.create("b.md", "at the last moment");
    one.unmount();
    two.resume();
    wait_until("the start has fetched it", || two.has("b.md"));
}

#[test]
fn the_projects_own_origin_takes_a_branch_and_nothing_else_changes() {
    let host = Host::new();
    let ws = &host.0;
    ws.sh("git init -q; echo code > main.c; git add .; git commit -qm code; git remote add origin ../remote.git
        git push -q origin main; memmount mount; echo note > memories/a.md
        git config --global core.hooksPath ~/hooks; mkdir ~/hooks; printf '#!/bin/sh\\nexit 1' > ~/hooks/pre-push; chmod +x ~/hooks/*");
    let project = || ws.sh("find .git -type f -exec sha256sum {} + | sort; git status --porcelain");
    let before = project();
    ws.run(&["remote", "add", "."]).fails(1, "own repository");
    ws.run(&["remote", "add", "origin", "--branch", "main", "--yes"]).fails(1, "code");
    ws.run(&["remote", "add", "orign"]).fails(1, "git init --bare");
    ws.sh("cd memories; memmount remote add origin --yes");
    assert_eq!((host.in_clone("ls; cd ../..; rm -rf clone"), project()), ("a.md\n".into(), before));

    ws.run(&["--personal", "remote", "add", "--yes", &host.url()]).fails(1, "a project's memories");
    ws.run(&["--personal", "remote", "add", "--yes", &host.url(), "--branch", "me"]).ok();
    ws.create("@user/me.md", "personal");
    ws.sh("memmount sync; memmount --personal sync");
    assert_eq!(
        ws.sh("cd ../remote.git; git ls-tree --name-only memmount:memories; git show me:memories/me.md"),
        "a.md\npersonal"
    );
}

#[test]
fn a_credential_is_withheld_and_a_redaction_says_how_to_purge() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.write("a.md", "hunter2-4f9a1c\n");
    sync(&[one]);
    one.write("a.md", format!("hunter2-4f9a1c\n{}\n", crate::secrets::token()));
    sync(&[one, two]);
    assert_mentions(&warnings(one), "withheld from the remote: /memories/a.md");
    assert_eq!(two.read("a.md"), "hunter2-4f9a1c\n");

    one.sh("sed -i 2d memories/a.md");
    let redact = "echo hunter2-4f9a1c | memmount redact --text - --yes";
    let said = one.sh(redact);
    two.sh(redact);
    one.sh(said
        .split('`')
        .find(|it| it.starts_with("git --git-dir"))
        .map(str::to_owned)
        .as_deref()
        .unwrap());
    sync(&[one, two, two]);
    let log = "git cat-file --batch --batch-all-objects";
    for history in [host.in_clone(log), two.sh(&format!("cd .memmount/remote.git; {log}"))] {
        assert!(history.contains("[redacted]") && !history.contains("hunter2"), "{history}");
    }
}

#[test]
fn postgres_takes_no_remote() {
    Workspace::mounted(Backend::Postgres)
        .run(&["remote", "add", &Host::new().url()])
        .fails(1, "shares it already");
}

#[test]
fn a_withheld_memory_keeps_its_old_name_elsewhere_until_it_can_follow() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.sh(&format!(
        "cd memories; echo text > a.md; memmount sync; echo {} >> a.md; mv a.md b.md; memmount sync",
        crate::secrets::token()
    ));
    one.sh("memmount unmount; memmount mount");
    sync(&[one, two]);
    assert_eq!(files(two), "./a.md:text\n");
    one.sh("sed -i 2d memories/b.md");
    sync(&[one, two]);
    assert_eq!(files(two), "./b.md:text\n");
}

#[test]
fn a_committed_mirror_brings_back_nothing_that_the_remote_has_taken_further() {
    let host = Host::new();
    let [one, two] = &host.machines(Backend::Disk);
    one.sh(&format!("git init -q; git commit -q --allow-empty -m start; git remote add origin {}; git push -q origin main", host.url()));
    two.sh(&format!("git init -q; git remote add origin {}; git pull -q origin main", host.url()));
    [one, two]
        .iter()
        .for_each(|ws| drop(ws.sh("memmount unmount; memmount mount --mirror AGENTS.md")));
    one.sh("echo 'port 2' > memories/a.md; echo t > memories/t.md; memmount sync; git add AGENTS.md; git commit -qm notes; git push -q origin main");
    sync(&[two]);
    one.sh("echo 'port 3' > memories/a.md; rm memories/t.md; memmount sync");
    two.sh(
        "memmount sync; git fetch -q origin main; git reset -q --hard FETCH_HEAD; memmount sync",
    );
    sync(&[one]);
    assert_eq!([files(one), files(two)], ["./a.md:port 3\n"; 2]);
}

#[test]
fn a_shallow_clones_own_branch_is_refused() {
    let host = Host::new();
    host.0.sh("git init -q; for n in 1 2; do echo $n > main.c; git add .; git commit -qm $n; done; git push -q ../remote.git main");
    let ws = Workspace::new(Backend::Disk);
    ws.sh(&format!("git clone -q --depth 1 file://{} .", host.url()));
    ws.run(&["remote", "add", "origin", "--branch", "main", "--yes"]).fails(1, "code");
}
