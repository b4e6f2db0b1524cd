//! A branch of format 1 and its machines' stores, as `tests/fixtures/branches/make` left them.

use super::*;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/branches/1");
const BACKENDS: [Backend; 2] = [Backend::Disk, Backend::Encrypted];

/// Once the changes of `unpushed` have arrived, and apart from the plain clone's.
const TEXTS: &str = "\
./.github/workflows/x.yml:jobs
./both.md:both 1 current
./both.md:both 2 unpushed
./changed.md:waits
./corrected.md:corrected 1
./corrected.md:right
./d/moved.md:moved 1
./d/moved.md:moved 2
./image.bin:\0b
./memories/both.md:inner
./name.md:renamed 1 current
./name.md:renamed 2
./new.md:waits
./pinned.md:pinned 1
./pinned.md:pinned 2
./run.sh:true
./token.md:token 1
./token.md:token 2
./unpinned.md:unpinned 1
./unpinned.md:unpinned 2
./unpushed.md:waits
";

struct Fixture(Host, Backend);

impl Fixture {
    fn new(backend: Backend) -> Self {
        let ws = Workspace::new(Backend::Disk);
        ws.sh(&format!("tar -xzof '{FIXTURES}/{}.tar.gz' -C ..", backend.name()));
        Self(Host(ws), backend)
    }

    /// One of its machines, before the first start of this release.
    fn stopped(&self, name: &str) -> Workspace {
        let (ws, top) = (Workspace::new(self.1), self.0.0.root.parent().unwrap().display());
        ws.sh(&format!(
            "mkdir -m 700 .memmount memories; cp -r '{top}/{name}/.memmount' .
            git config --global 'url.file://{top}/.insteadOf' file:///fixture/"
        ));
        ws
    }

    /// The machine after its first sync. `new` is one that joins.
    fn synced(&self, name: &str) -> Workspace {
        if name != "new" {
            return upgraded(self.stopped(name));
        }
        let ws = self.0.stranger(self.1, name);
        ws.run(&["remote", "add", &self.0.url()]).ok();
        ws
    }
}

fn upgraded(ws: Workspace) -> Workspace {
    ws.start(&["mount"]).ok();
    sync(&[&ws]);
    ws
}

#[track_caller]
fn assert_whole(ws: &Workspace, backend: Backend) {
    let mut waiting =
        vec!["changed changed.md", "deleted doomed.md", "new new.md", "new unpushed.md"];
    let mut texts = files(ws).replace(&format!("./token.md:{}\n", crate::secrets::token()), "");
    if !backend.is_sealed() {
        assert_eq!(ws.read("outsider.md"), "outside\n");
        texts = texts.replace("./outsider.md:outside\n", "");
        waiting.insert(3, "new outsider.md");
    }
    assert_eq!(texts, TEXTS);
    assert_eq!(ws.waiting(), waiting);
    assert_eq!(ws.sh("readlink memories/link; test -x memories/run.sh"), "both.md\n");
    assert_eq!(ws.tool(json!({"command": "pins"})).ok(), "/memories/both.md\n/memories/pinned.md");
    assert!(!warnings(ws).contains("conflict"), "{}", warnings(ws));
    ws.run(&["check"]).ok();
}

/// The first of the machines converts the branch.
fn nothing_is_lost_and_nothing_returns(order: &[&str]) {
    for backend in BACKENDS {
        let fixture = Fixture::new(backend);
        let machines = Vec::from_iter(order.iter().map(|name| fixture.synced(name)));
        let machines = Vec::from_iter(&machines);
        sync(&machines);
        let tip = fixture.0.tip();
        machines.iter().for_each(|ws| assert_whole(ws, backend));
        sync(&machines);
        assert_eq!(fixture.0.tip(), tip);
    }
}

#[test]
fn a_new_machine_converts_it() {
    nothing_is_lost_and_nothing_returns(&["new", "current", "unpushed", "behind"]);
}

#[test]
fn a_machine_that_is_behind_converts_it() {
    nothing_is_lost_and_nothing_returns(&["behind", "unpushed", "current", "new"]);
}

#[test]
fn a_machine_with_unpushed_changes_converts_it() {
    nothing_is_lost_and_nothing_returns(&["unpushed", "current", "behind"]);
}

#[test]
fn a_push_that_arrived_unnoticed_is_not_made_again() {
    nothing_is_lost_and_nothing_returns(&["current", "killed", "unpushed"]);
}

#[test]
fn a_machine_needs_no_copy_of_the_branch() {
    for backend in BACKENDS {
        let fixture = Fixture::new(backend);
        let ws = fixture.stopped("unpushed");
        ws.sh("rm -r .memmount/remote.git");
        assert_whole(&upgraded(ws), backend);
    }
}

#[test]
fn the_texts_move_below_memories_and_a_credential_stays_withheld() {
    let fixture = Fixture::new(Backend::Disk);
    let ws = fixture.synced("unpushed");
    assert_mentions(&ws.read("token.md"), &crate::secrets::token());
    assert_mentions(&warnings(&ws), "withheld from the remote: /memories/token.md");
    assert_eq!(traces_in(fixture.0.url(), &crate::secrets::token()), "");
    assert_eq!(
        fixture.0.in_clone(
            "git -C .. ls-tree --name-only HEAD; cat .github/workflows/x.yml memories/both.md"
        ),
        ".memmount\nmemories\njobs\ninner\n"
    );
    // It is by this that a daemon of format 1 stops.
    assert_eq!(fixture.0.in_clone("jq .version ../.memmount/branch.json"), "2\n");
}

#[test]
fn the_accepted_texts_survive() {
    for backend in BACKENDS {
        let fixture = Fixture::new(backend);
        let [current, new] = &["current", "new"].map(|name| fixture.synced(name));
        new.run(&["review", "reject", "changed.md", "doomed.md", "new.md"]).ok();
        sync(&[new, current]);
        assert_eq!(
            (current.sh("cat memories/{changed,doomed}.md"), current.has("new.md")),
            ("changed 1\nchanged 2\ndoomed 1\ndoomed 2\n".into(), false)
        );
    }
}

#[test]
fn a_squashed_branch_gets_nothing_back_from_a_machine_that_is_behind() {
    let fixture = Fixture::new(Backend::Disk);
    fixture.0.in_clone("git push -qf origin $(git commit-tree -m all HEAD^{tree}):memmount");
    let [current, behind] = &["current", "behind"].map(|name| fixture.synced(name));
    let before = files(current);
    sync(&[current]);
    assert_eq!([files(current), files(behind)], [before.clone(), before]);
}
