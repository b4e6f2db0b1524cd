//! A remote over HTTP on loopback, which wants a password, and may hang.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use super::*;

const PASSWORD: &str = "open%20sesame";

/// git's own `http-backend` behind `tests/it/remote/serve.py`.
struct Server(Child, u16);

impl Server {
    fn of(host: &Host) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/remote/serve.py");
        let mut python = host.0.command("python3");
        let mut child = python
            .args([script, ".."])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, port.parse().unwrap())
    }

    fn url(&self, login: &str) -> String {
        format!("http://{login}127.0.0.1:{}/remote.git", self.1)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its stdin, which ends it.
        self.0.wait().unwrap();
    }
}

#[test]
fn it_works_over_http_and_shows_no_password() {
    let host = Host::new();
    let server = Server::of(&host);
    let [one, two] = ["laptop", "desk"].map(|name| host.stranger(Backend::Disk, name));
    one.run(&["remote", "add", &server.url("")]).fails(1, "cannot ask for a password");
    let mut said =
        format!("{:?}", one.run(&["remote", "add", &server.url("me:not-sesame@")]).stderr);
    one.write("a.md", "over the wire\n");
    said +=
        &one.sh(&format!("memmount remote add {} 2>&1", server.url(&format!("me:{PASSWORD}@"))));
    two.sh("git config --global credential.helper '!f() { echo username=me; echo password=open sesame; }; f'");
    two.run(&["remote", "add", &server.url("")]).ok();
    assert_eq!(two.read("a.md"), "over the wire\n");

    drop(server);
    one.write("b.md", "offline\n");
    said += &one.sh("! memmount sync 2>&1; memmount status; memmount log; cat .memmount/daemon.log .memmount/remote.git/config");
    let remote = &one.status()["remote"];
    assert_eq!((&remote["state"], &remote["ahead"]), (&json!("failed"), &json!(1)));
    assert!(
        remote["last_sync"].is_string() && !format!("{said}{remote}").contains("sesame"),
        "{said}{remote}"
    );
}

/// Runs `setup` in a new project with the remote `origin`, and syncs a memory through that. Returns
/// the arguments of each git, and of all that it started.
#[track_caller]
fn sync_after(login: &str, setup: &str) -> String {
    let host = Host::new();
    let server = Server::of(&host);
    host.0.sh(&format!(
        "git init -q; git remote add origin {}; site={}; site=${{site%remote.git}}
        header=\"Authorization: Basic $(printf sesame: | base64)\"
        GIT_TRACE=~/trace memmount serve; {setup}
        GIT_TRACE=~/trace memmount remote add origin --yes
        echo arrived | memmount write a.md; memmount sync
        git -C ../remote.git grep -q arrived memmount; cat ~/trace",
        server.url(login),
        server.url(""),
    ))
}

#[test]
fn no_token_stands_in_any_arguments() {
    for (login, setup) in [
        ("sesame@", ":"),
        ("me:open%20sesame@", ":"),
        ("", "git config --global url.${site/\\/\\////sesame@}.insteadOf $site"),
        ("", "git remote set-url --push origin ${site/\\/\\////sesame@}remote.git"),
        (
            "me@",
            "git config credential.helper '!f() { echo password=open $(echo emases | rev); }; f'",
        ),
    ] {
        let arguments = sync_after(login, setup);
        assert!(arguments.contains("remote-http") && !arguments.contains("sesame"), "{arguments}");
    }
}

#[test]
fn every_login_of_the_project_is_used() {
    let header = r#"git config --file ~/login "http.$site.extraheader" "$header""#;
    let askpass = r#"printf '#!/bin/sh\ncase $1 in User*) echo me;; *) echo open sesame;; esac' > ~/ask
        chmod +x ~/ask"#;
    for setup in [
        format!("{header}; git config includeIf.gitdir:$PWD/.git.path ~/login"),
        format!("{header}; git config --global includeIf.gitdir:$PWD/.git.path ~/login"),
        format!("{header}; git config --global include.path ~/login"),
        format!("{askpass}; export GIT_ASKPASS=~/ask"),
        format!("{askpass}; git config core.askPass ~/ask"),
    ] {
        assert_mentions(&sync_after("", &setup), "remote-http");
    }
}

#[test]
fn a_remote_that_hangs_holds_up_nothing_and_leaves_no_git() {
    let (ws, silent) =
        (Workspace::mounted(Backend::Disk), TcpListener::bind("127.0.0.1:0").unwrap());
    ws.restart_with(&format!("remote = \"http://{}/remote.git\"", silent.local_addr().unwrap()));
    let (mut connection, _) = silent.accept().unwrap();
    ws.create("a.md", "written meanwhile");
    assert_mentions(
        &ws.sh("echo '{\"hook_event_name\":\"SessionStart\"}' | memmount hook"),
        "written meanwhile",
    );
    assert_eq!(ws.status()["remote"]["state"], "starting");
    ws.run(&["unmount"]).fails(1, "last push");
    connection.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
    std::io::copy(&mut connection, &mut std::io::sink()).expect("git has hung up");
}
