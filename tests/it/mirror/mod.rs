//! The mirror file, both ways.

use std::fs;

use crate::support::*;

/// Runs each named `fn(&Workspace)` on a fresh mount with `--mirror AGENTS.md`.
macro_rules! with_a_mirror {
    ($($scenario:ident),+ $(,)?) => {
        $(mod $scenario {
            #[test]
            fn disk() {
                super::$scenario(&$crate::mirror::mirrored(&[]));
            }
        })+
    };
}

mod clones;
mod edits;
mod files;
mod git;
mod hand_edits;
mod limits;
mod project;
mod settling;

fn mirrored(flags: &[&str]) -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.start(&[&["mount", "--mirror", "AGENTS.md"], flags].concat()).ok();
    ws
}

fn block(name: &str, text: &str) -> String {
    format!("<memory path=\"/memories/{name}\">\n{text}\n</memory>\n")
}

/// `page` with one more block.
fn with_block(page: &str, name: &str, text: &str) -> String {
    page.replace("<!-- memmount keeps", &format!("{}<!-- memmount keeps", block(name, text)))
}

impl Workspace {
    fn page(&self) -> String {
        fs::read_to_string(self.root.join("AGENTS.md")).unwrap_or_default()
    }

    fn save(&self, page: impl AsRef<[u8]>) {
        fs::write(self.root.join("AGENTS.md"), page).unwrap();
    }

    /// The file after a round.
    #[track_caller]
    fn synced(&self) -> String {
        self.run(&["sync"]).ok();
        self.page()
    }

    #[track_caller]
    fn wait_for_page(&self, text: &str) -> String {
        wait_until("the mirror shows the change", || self.page().contains(text));
        self.page()
    }

    #[track_caller]
    fn wait_for_memory(&self, name: &str, text: &str) {
        wait_until("the memory has the edit", || self.has(name) && self.view(name) == text);
    }

    fn mirror_status(&self) -> String {
        self.status()["mirror"].to_string()
    }
}

on_every_backend!(works_at_any_path_and_under_serve);

fn works_at_any_path_and_under_serve(ws: &Workspace) {
    let name = ".github/copilot/memory.instructions.md";
    let page = || fs::read_to_string(ws.root.join(name)).unwrap();
    ws.unmount();
    ws.start(&[&["serve", "--mirror", name], ws.backend.mirror_flags()].concat()).ok();
    assert!(page().starts_with("---\napplyTo: '**'\n---\n\n<!-- prettier-ignore-start -->\n"));
    assert_mentions(&page(), "(No memory files yet)");
    ws.create("a.md", "one");
    wait_until("it shows", || page().contains("one"));
    ws.sh(&format!("sed -i s/^one/two/ {name}"));
    ws.wait_for_memory("a.md", "two");
    assert_eq!(ws.actions("a.md")[0], "edit via mirror");

    ws.sh(&format!(
        "cp {name} copy; rm -r .github; mkdir -p .github/copilot; sed s/^two/three/ copy > {name}"
    ));
    ws.wait_for_memory("a.md", "three");
    assert_eq!(page().matches("applyTo").count(), 1);
    let status = ws.status()["mirror"].clone();
    assert_eq!([&status["path"], &status["state"]], [&json!(ws.root.join(name)), &json!("ok")]);

    ws.unmount();
    ws.run(&["serve", "--no-mirror"]).ok();
    assert_eq!(ws.status()["mirror"], Value::Null);
    ws.run(&["sync"]).fails(1, "--mirror");
    assert_mentions(&page(), "three");
}

#[test]
fn looks_like_this() {
    let ws = Workspace::new(Backend::Disk);
    ws.save("# The user's own text");
    ws.start(&["mount", "--mirror", "AGENTS.md"]).ok();
    ws.create("b \"&\" c.md", "- with a final newline\n");
    ws.create("a.txt", "a < b && </memories>\r\n<<<<<<< not a conflict");
    ws.create(".hidden/c.md", "hidden");
    ws.write("binary", b"\xff");
    ws.write("a.txt~", "scratch");
    insta::assert_snapshot!(ws.synced());
}
