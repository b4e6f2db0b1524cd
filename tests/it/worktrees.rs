//! One store for a repository, whichever worktree or subfolder a command runs in.

use std::thread;

use crate::support::*;

/// A repository with one commit, and a linked worktree at `../tree`.
fn repository() -> Workspace {
    let ws = Workspace::new(Backend::Disk);
    ws.sh("git init -q; mkdir sub; echo 1 > sub/code; git add -A; git commit -qm first
           git worktree add -q ../tree");
    ws
}

/// A script that has a new MCP server create one memory.
pub fn create_over_mcp(path: &str, text: &str) -> String {
    let client = json!({"name": "an-agent", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let call = json!({"name": "memory", "arguments": create(path, text)});
    let [hello, call] = [("initialize", hello), ("tools/call", call)]
        .map(|(method, params)| json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params}));
    format!(
        "coproc memmount mcp; printf '%s\\n' '{hello}' '{call}' >&${{COPROC[1]}}
         reply=$(head -n 2 <&${{COPROC[0]}}); echo \"$reply\" >&2; [[ $reply == *'created successfully'* ]]"
    )
}

#[test]
fn a_note_from_a_worktrees_subfolder_outlives_the_worktree() {
    let ws = repository();
    ws.sh(&format!("cd ../tree/sub; {}", create_over_mcp("/memories/a.md", "kept")));
    assert_mentions(&ws.sh("cd ../tree/sub; memmount status"), "/project (the main worktree's");
    ws.sh("cd ../tree; memmount unmount; memmount mount --tracked; echo more >> memories/a.md; memmount pin a.md");
    ws.write("b.md", "from main");
    assert_eq!(
        ws.sh("git -C ../tree status --short; git add -A; git ls-files"),
        "memories/a.md\nmemories/b.md\nsub/code\n"
    );
    ws.sh("git worktree remove ../tree; memmount unmount");
    assert_eq!(ws.read("a.md"), "keptmore\n");

    let history: Value = serde_json::from_str(&ws.sh("memmount history /memories --json")).unwrap();
    let worktrees =
        Vec::from_iter(history.as_array().unwrap().iter().map(|it| it["worktree"].clone()));
    let tree = json!(ws.root.with_file_name("tree"));
    assert_eq!(worktrees, [Value::Null, tree.clone(), tree.clone(), tree]);
    assert_mentions(&ws.sh("memmount history a.md"), "/tree)");
}

#[test]
fn an_agent_makes_a_store_at_the_top_and_a_person_where_they_are() {
    let ws = repository();
    ws.sh(&format!("cd sub; {}", create_over_mcp("/memories/a.md", "text")));
    assert_eq!(ws.read("a.md"), "text");
    ws.sh("memmount unmount; rm -r .memmount memories; cd sub; memmount serve; memmount unmount");
    let workspace = |place: &str| ws.sh(&format!("cd {place}; memmount status --json || true"));
    assert_mentions(
        &workspace("../tree/sub"),
        "/project/sub\",\"workspace_reason\":\"main_worktree",
    );
    ws.sh("cd ../tree; memmount -C . serve; memmount unmount");
    assert_mentions(&workspace("../tree/sub"), "/tree\",\"workspace_reason\":\"nearest");
}

#[test]
fn a_path_through_the_link_names_the_memory() {
    let ws = repository();
    ws.sh("memmount --personal serve; cd ../tree; memmount mount; echo text > memories/a.md");
    for path in ["../memories/a.md", "$PWD/../memories/a.md"] {
        assert_eq!(ws.sh(&format!("cd ../tree/sub; memmount show {path}")), "text\n");
    }
    ws.sh("cd ../tree; memmount import sub --into memories/@user");
    assert_eq!((ws.list(""), ws.read("@user/code")), (vec!["a.md".into()], "1\n".into()));
}

#[test]
fn a_tracked_name_gets_no_link() {
    let ws = repository();
    ws.sh(
        "cd ../tree; mkdir memories; echo theirs > memories/a.md; git add -A; git commit -qm notes",
    );
    assert_mentions(&ws.sh("cd ../tree; memmount mount 2>&1; test ! -L memories"), "git tracks");
    assert!(ws.is_mounted() && ws.list("").is_empty());
}

#[test]
fn a_worktrees_mirror_counts_once_its_commits_are_merged() {
    let ws = repository();
    ws.sh("git worktree add -q .trees/inner; echo -e 'memories\\n.trees' > .gitignore
           cd .trees/inner; memmount serve --mirror AGENTS.md; test ! -e AGENTS.md -a -L memories");
    ws.create("a.md", "first\n");
    ws.sh("memmount sync; git add -A; git commit -qm mirror
           cd ../tree; git merge -q main; sed -i s/^first/second/ AGENTS.md; git commit -qam edit");
    ws.create("b.md", "news\n");
    assert_eq!(
        ws.sh("cd ../tree; memmount sync; git status --short; memmount show a.md"),
        "first\n"
    );
    ws.sh("git commit -qam news; git merge -q tree -m merge; memmount sync");
    assert_eq!([ws.view("a.md"), ws.view("b.md")], ["second\n", "news\n"]);
}

#[test]
fn the_worktrees_of_a_bare_repository_share_a_store() {
    let mut ws = repository();
    ws.sh("git clone -q --bare . ../bare.git; cd ../bare.git; git worktree add -q ../one; git worktree add -q ../two");
    ws.root.set_file_name("bare.git");
    ws.sh(&format!("cd ../one; {}", create_over_mcp("/memories/a.md", "shared")));
    assert_eq!(ws.sh("cd ../two; memmount mount; cat memories/a.md"), "shared");
    ws.try_sh("cd ../two; memmount mount --mirror AGENTS.md").fails(1, "bare repository");
    ws.sh("git worktree remove ../one; git worktree remove ../two");
    assert_eq!(ws.view("a.md"), "shared");
}

#[test]
fn twenty_agents_in_five_worktrees_share_one_daemon_for_each_store() {
    let ws = repository();
    ws.sh(
        "for n in {0..4}; do git worktree add -q ../tree$n; done; memmount connect claude --user",
    );
    thread::scope(|scope| {
        for number in 0..20 {
            let (ws, folder) = (&ws, ["", "@user/"][number % 2]);
            let script = create_over_mcp(&format!("/memories/{folder}{number}.md"), "text");
            scope.spawn(move || ws.sh(&format!("cd ../tree{}/sub; {script}", number % 5)));
        }
    });
    assert_eq!([ws.list("").len(), ws.list("@user").len()], [10, 10]);
    assert_eq!(ws.daemons().len(), 2);
    assert_eq!(ws.sh("find ../tree* -name .memmount"), "");
}

#[test]
fn connect_writes_at_the_top_though_the_home_folder_has_a_workspace() {
    let mut ws = repository();
    ws.move_to("home/app");
    ws.sh("memmount -C ~ serve; cd sub; memmount connect claude; memmount -C ~ unmount");
    assert_eq!(ws.sh("cd ~; find . -name .mcp.json"), "./app/.mcp.json\n");
}
