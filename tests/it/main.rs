//! Black-box tests: the real binary, a real mount, and the programs that people use on it.
//!
//! `scripts/test` installs those programs. A test that lacks one fails; none is skipped.
//! Only those that need a disk that ignores case are left to `scripts/test-portable`.

#[macro_use]
mod support;

mod access;
mod activity;
mod adoption;
mod blame;
mod brief;
mod caseless_disk;
mod cli;
mod concurrency;
mod connect;
mod cost;
mod damage;
mod deletes;
mod delivery;
mod doctor;
mod doors;
mod drafts;
mod duplicates;
mod durability;
mod encryption;
mod erasure;
mod files;
mod first_day;
mod folder_away;
mod formats;
mod git;
mod handoff;
mod history;
mod hook;
mod idle;
mod kept_out;
mod lag;
mod layers;
mod layouts;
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
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
mod portable;
mod project_git;
mod projects;
mod protect;
mod rejections;
mod remote;
mod review;
mod review_at_scale;
mod roots;
#[cfg(target_os = "linux")]
mod sandbox;
mod saves;
mod search;
mod secrets;
mod stale;
mod start;
mod surveys;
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
