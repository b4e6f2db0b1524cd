//! What the model is told.

use rmcp::model::{Tool, ToolAnnotations, object};
use serde_json::json;

pub const MEMORY: &str = "memory";
pub const SEARCH: &str = "memory_search";
/// Plan modes refuse every tool that can write, and so need this one.
pub const VIEW: &str = "memory_view";
pub const HANDOFF: &str = crate::agents::HANDOFF_TOOL;

/// A client that defers tools passes on only the first 250 characters.
pub const INSTRUCTIONS: &str = "\
The `memory` tool is your memory between conversations: the files under /memories. Unless you were given \
an index of them, list that folder before a task. `memory_search` finds notes. As you work, write down what a \
later session will need: decisions, preferences, facts that took effort to find. Keep notes short and \
factual, in small files with telling names. Correct or delete what is no longer true, and never store \
secrets. The user reads and edits the same files.";

pub fn pinned(paths: &[String]) -> String {
    format!("The user has pinned these files. Read them first:\n{}", paths.join("\n"))
}

/// One flat schema, since several clients reject `oneOf` at the top.
pub fn all(has_handoff: bool) -> Vec<Tool> {
    let text = |description: &str| json!({"type": "string", "description": description});
    let memory = json!({
        "type": "object",
        "properties": {
            "command": {"type": "string", "enum": ["view", "create", "str_replace", "insert", "delete", "rename"]},
            "path": text("The file or folder, such as /memories/notes.md. For every command but rename"),
            "view_range": {
                "type": "array",
                "items": {"type": "integer"},
                "description": "view: the first and the last line, from 1; -1 is the end",
            },
            "file_text": text("create: the whole text"),
            "old_str": text("str_replace: text that occurs exactly once"),
            "new_str": text("str_replace: what takes its place"),
            "insert_line": {"type": "integer", "description": "insert: after this line; 0 is the top"},
            "insert_text": text("insert: the lines to add"),
            "old_path": text("rename: the file or folder"),
            "new_path": text("rename: its new path, which must be free"),
        },
        "required": ["command"],
    });
    let search = json!({
        "type": "object",
        "properties": {
            "query": text("Plain words, or a question"),
            "path": text("Only in this folder. Default: /memories"),
            "limit": {"type": "integer", "description": "At most this many files. Default: 10"},
        },
        "required": ["query"],
    });
    let view = json!({
        "type": "object",
        "properties": {
            "path": text("The file or folder, such as /memories/notes.md"),
            "view_range": {
                "type": "array",
                "items": {"type": "integer"},
                "description": "The first and the last line, from 1; -1 is the end",
            },
        },
        "required": ["path"],
    });
    let closed = || ToolAnnotations::new().open_world(false);
    let tools = [
        Tool::new(
            MEMORY,
            "Read and change your lasting memory, the files under /memories. view shows a file or \
             lists a folder, create writes a whole file, str_replace and insert edit one, and \
             delete and rename work on files and folders.",
            object(memory),
        )
        .annotate(closed()),
        Tool::new(
            SEARCH,
            "Find the memories that best match some words or a question, each with its best passage.",
            object(search),
        )
        .annotate(closed().read_only(true)),
        Tool::new(
            VIEW,
            "Show a file of your memory, or list a folder. It only reads, so it works while you plan.",
            object(view),
        )
        .annotate(closed().read_only(true)),
    ];
    let id =
        json!({"id": text("The conversation. Default: the newest other one in this worktree")});
    let handoff = Tool::new(
        HANDOFF,
        "Show where an earlier conversation stopped: the user's prompts, the files that it edited, \
         its commands and its last answer. Call it when the user wants to carry on from there.",
        object(json!({"type": "object", "properties": id})),
    );
    let handoff = has_handoff.then(|| handoff.annotate(closed().read_only(true)));
    // Else Claude Code hides a tool until the model searches for it.
    let always = || object(json!({"anthropic/alwaysLoad": true})).into();
    tools.into_iter().chain(handoff).map(|tool| tool.with_meta(always())).collect()
}
