//! What both sides must do alike. `scripts/test-portable` runs these on the portable one.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::fs::OFlags;

use super::private_socket::{bind_private, connect_at_once};
use super::socket::with_address;
use super::{files, processes, sys};

#[test]
fn a_path_below_a_folder_follows_no_symlink() {
    let temp = tempfile::tempdir().unwrap();
    fs::create_dir_all(temp.path().join("a/b")).unwrap();
    fs::write(temp.path().join("a/b/file"), "").unwrap();
    symlink("a", temp.path().join("link")).unwrap();
    let root = File::open(temp.path()).unwrap();
    let opens = |path, flags| files::open_below(&root, path, flags).unwrap().is_some();
    assert!(opens("", OFlags::DIRECTORY) && opens("a/b/file", OFlags::empty()));
    for path in ["link", "link/b", "a/b/file", "a/b/file/c", "a/none"] {
        assert!(!opens(path, OFlags::DIRECTORY), "{path}");
    }
}

#[test]
fn a_process_tells_its_parent_arguments_environment_and_folder() {
    let temp = tempfile::tempdir().unwrap();
    let mut command = Command::new("sleep");
    let mut child = command.arg("60").env("MARK", "1").current_dir(&temp).spawn().unwrap();
    let id = child.id();
    wait_for(|| processes::environment(id).contains(&"MARK=1".into()));
    let (info, arguments) = (processes::info(id), processes::arguments(id));
    let (folder, wait) = (processes::working_directory(id), processes::waiter_for(id).unwrap());
    child.kill().unwrap();
    wait();
    child.wait().unwrap();
    assert_eq!(info.map(|it| (it.id, it.parent)), Some((id, std::process::id())));
    assert_eq!(arguments, ["sleep", "60"]);
    assert_eq!(folder, temp.path().canonicalize().ok());
    assert!(processes::info(id).is_none());
}

fn wait_for(condition: impl Fn() -> bool) {
    let start = std::time::Instant::now();
    while !condition() && start.elapsed().as_secs() < 60 {
        std::thread::yield_now();
    }
}

#[test]
fn a_socket_has_a_path_of_any_length_and_names_its_peer() {
    let temp = tempfile::tempdir().unwrap();
    for length in [1, 104 - temp.path().as_os_str().len() - "//s".len(), 200] {
        let path = temp.path().join("d".repeat(length)).join("s");
        fs::create_dir(path.with_file_name("")).unwrap();
        let listener = with_address(&path, bind_private).unwrap();
        let _client: UnixStream = connect_at_once(&path).unwrap();
        assert_eq!(sys::peer_id(listener.accept().unwrap().0), Some(std::process::id()));
    }
}

#[test]
fn a_file_has_a_writer_while_one_has_it_open() {
    let temp = tempfile::tempdir().unwrap();
    let path = temp.path().join("file");
    let writer = File::create(&path).unwrap();
    let reader = File::open(&path).unwrap();
    assert!(sys::Writers::now().has(&reader));
    drop(writer);
    // Another test's child may hold a copy of the descriptor for a moment.
    wait_for(|| !sys::Writers::now().has(&reader));
    assert!(!sys::Writers::now().has(&reader));
}
