//! Commands in a sandbox that forbids sockets, as those of Codex and Claude Code do.

use std::thread;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

use crate::support::*;

const COMMANDS: [&[&str]; 12] = [
    &["status"],
    &["status", "--json"],
    &["search", "text"],
    &["call", r#"{"command":"view","path":"/memories"}"#],
    &["doctor"],
    &["ls"],
    &["log"],
    &["undo"],
    &["mount"],
    &["serve", "--foreground"],
    &["migrate", "--to", "encrypted", "--key-file", "../key"],
    &["unmount"],
];

/// Makes a system call fail with `EPERM` in this thread, and in the programs that it starts.
#[allow(unsafe_code)]
fn forbid(call: c_long) {
    let step =
        |code: u32, skip_unless, k| sock_filter { code: code as u16, jt: 0, jf: skip_unless, k };
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JEQ | BPF_K, 1, call as u32),
        step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(BPF_RET | BPF_K, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the kernel only reads the filter, which outlives the call.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64), 0);
        let mode = u64::from(libc::SECCOMP_MODE_FILTER);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const filter), 0);
    }
}

fn without(call: c_long, work: impl FnOnce() + Send) {
    thread::scope(|scope| {
        scope.spawn(|| {
            forbid(call);
            work();
        });
    });
}

#[track_caller]
fn every_command_says(ws: &Workspace, advice: &str) {
    for command in COMMANDS {
        let output = ws.run(command);
        output.fails(1, "a sandbox blocks memmount's socket");
        assert_mentions(&output.stderr, advice);
        assert_mentions(&output.stderr, ws.root.join("memories").to_str().unwrap());
    }
}

#[test]
fn every_command_points_to_the_mount_which_works() {
    let ws = Workspace::mounted(Backend::Encrypted);
    for call in [libc::SYS_connect, libc::SYS_socket] {
        without(call, || {
            every_command_says(&ws, "Read, search and edit them there");
            ws.sh("echo text >> memories/a.md");
        });
    }
    assert_eq!(ws.view("a.md"), "text\ntext\n");
}

#[test]
fn without_a_daemon_it_points_to_the_plain_files_or_to_the_way_out() {
    for (backend, advice) in [
        (Backend::Disk, "Read, search and edit them there"),
        (Backend::Encrypted, "Run `memmount mount` outside the sandbox"),
    ] {
        let ws = Workspace::mounted(backend);
        ws.create("a.md", "text");
        ws.unmount();
        without(libc::SYS_connect, || every_command_says(&ws, advice));
    }
}

#[test]
fn nothing_is_created_where_there_is_no_store() {
    let ws = Workspace::new(Backend::Disk);
    without(libc::SYS_connect, || ws.run(&["mount"]).fails(1, "outside the sandbox"));
    assert_eq!(ws.sh("ls -A"), "");
}
