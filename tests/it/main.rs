//! Black-box tests: the real binary, a real mount, and the programs that people use on it.
//!
//! `scripts/test` installs those programs. A test that lacks one fails; none is skipped.

#[macro_use]
mod support;

mod activity;
mod blame;
mod brief;
mod cli;
mod concurrency;
mod connect;
mod cost;
mod damage;
mod deletes;
mod doctor;
mod drafts;
mod durability;
mod encryption;
mod erasure;
mod files;
mod folder_away;
mod formats;
mod git;
mod history;
mod hook;
mod lag;
mod lifecycle;
mod machines;
mod manual;
mod mcp;
mod meaning;
mod mirror;
mod model;
mod names;
mod ordinary_input;
mod own_files;
mod panics;
mod paths;
mod personal;
mod pins;
mod plain_files;
mod project_git;
mod protect;
mod remote;
mod review;
mod sandbox;
mod saves;
mod search;
mod secrets;
mod teams;
mod temporaries;
mod tidy;
mod tool_edit;
mod tool_view;
mod transfer;
mod ui;
mod undo;
mod undo_actor;
mod upgrades;
mod visibility;
mod watchers;
mod wire;
mod without_mount;
mod workspace;
mod worktrees;
