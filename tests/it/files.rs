//! The mount as an ordinary file system: what works, and what is refused with which errno.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Seek, Write, read_to_string};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, chown};

use rustix::fs::{CWD, FileType, Mode, RenameFlags, XattrFlags};

use crate::support::*;

on_every_backend!(
    stores_any_bytes,
    keeps_modes_times_and_symlinks,
    a_folder_keeps_the_time_that_was_set_after_its_files,
    truncates_and_fills_holes,
    renames_like_any_disk,
    folders_give_the_usual_errors,
    an_unlinked_file_stays_usable_while_open,
    a_mapping_may_write_after_close,
    lists_and_removes_a_large_folder,
    reports_free_space,
    refuses_special_files_and_attributes,
    refuses_bad_names,
    limits_size_and_depth,
    copies_in_and_out_are_faithful,
);

fn stores_any_bytes(ws: &Workspace) {
    let mut bytes = vec![0; 3 * MIB + 1];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    ws.write("a.bin", &bytes);
    // The rename makes the kernel ask again, where a plain read would come from its cache.
    ws.tool(rename("/memories/a.bin", "/memories/b.bin")).ok();
    assert_eq!(sha256(fs::read(ws.path("b.bin")).unwrap()), sha256(&bytes));
    let shown = ws.sh("memmount show b.bin | sha256sum");
    assert_eq!(shown[..64], sha256(bytes));
}

fn keeps_modes_times_and_symlinks(ws: &Workspace) {
    ws.sh("cd memories; umask 027; mkdir d; echo a > a; ln -s no/where link
           chmod 751 a; touch -d @1234567890.123456789 a");
    assert_eq!(
        ws.sh("cd memories; stat -c '%a %.9Y' a; stat -c %a d; readlink link"),
        "751 1234567890.123456789\n750\nno/where\n"
    );
    ws.tool(str_replace("/memories/a", "a", "b")).ok();
    assert_eq!(ws.sh("stat -c %a memories/a"), "751\n");
}

/// As `cp -a` and `tar` do. An empty file is saved only after its `close` has returned.
fn a_folder_keeps_the_time_that_was_set_after_its_files(ws: &Workspace) {
    ws.sh(r#"cd memories; python3 -c 'import os
for folder in map(str, range(30)):
    os.mkdir(folder)
    files = [os.open(f"{folder}/{name}", os.O_CREAT | os.O_WRONLY) for name in "abc"]
    list(map(os.close, files))
    os.utime(folder, (1000, 1000))'"#);
    // It waits for the saves, and has the kernel list the folders anew.
    ws.create("last.md", "text");
    assert_eq!(ws.sh("ls memories >/dev/null; stat -c %Y memories/*/ | sort -u"), "1000\n");
}

fn truncates_and_fills_holes(ws: &Workspace) {
    ws.create("a.md", "abcdef");
    // This call has no open, and so no close to commit at.
    ws.sh(r#"python3 -c 'import os; os.truncate("memories/a.md", 3)'"#);
    assert_eq!(ws.view("a.md"), "abc");

    let file = File::options().write(true).open(ws.path("a.md")).unwrap();
    file.set_len(1).unwrap();
    file.set_len(3).unwrap();
    file.write_all_at(b"z", 5).unwrap();
    drop(file);
    assert_eq!([ws.read("a.md"), ws.view("a.md")], ["a\0\0\0\0z"; 2]);
}

fn renames_like_any_disk(ws: &Workspace) {
    ws.create("a", "a");
    ws.create("b", "b");
    let no_replace = |from, to| {
        rustix::fs::renameat_with(CWD, ws.path(from), CWD, ws.path(to), RenameFlags::NOREPLACE)
    };
    let inode = |name| fs::metadata(ws.path(name)).unwrap().ino();
    let original = inode("a");

    assert_eq!(no_replace("a", "b"), Err(Errno::EXIST));
    assert_eq!(no_replace("a", "c"), Ok(()));
    fs::rename(ws.path("c"), ws.path("b")).unwrap();
    assert_eq!(ws.list(""), ["b"]);
    assert_eq!(ws.view("b"), "a");
    assert_eq!(inode("b"), original);
}

fn folders_give_the_usual_errors(ws: &Workspace) {
    ws.create("full/a.md", "text");
    fs::create_dir(ws.path("empty")).unwrap();
    let (full, empty) = (ws.path("full"), ws.path("empty"));
    assert_eq!(errno(fs::create_dir(&full)), Errno::EXIST);
    assert_eq!(errno(fs::remove_dir(&full)), Errno::NOTEMPTY);
    assert_eq!(errno(fs::rename(&empty, &full)), Errno::NOTEMPTY);
    fs::rename(&full, &empty).unwrap();
    assert_eq!(ws.view("empty/a.md"), "text");
}

fn an_unlinked_file_stays_usable_while_open(ws: &Workspace) {
    ws.create("a.md", "one\n");
    let path = ws.path("a.md");
    let mut file = File::options().read(true).append(true).open(&path).unwrap();
    fs::remove_file(&path).unwrap();
    file.write_all(b"two\n").unwrap();
    file.sync_all().unwrap();
    assert_eq!(file.metadata().unwrap().len(), 8);
    file.rewind().unwrap();
    assert_eq!(read_to_string(file).unwrap(), "one\ntwo\n");
    assert!(!ws.has("a.md"));
    assert!(ws.list("").is_empty());
}

fn a_mapping_may_write_after_close(ws: &Workspace) {
    ws.create("a.md", "old text");
    // Through libc, because Python's own mmap keeps a descriptor open and so a FLUSH to come.
    ws.sh(r#"python3 - <<'END'
import ctypes as c, mmap, os
map = c.CDLL(None).mmap
map.restype = c.c_void_p
map.argtypes = [c.c_void_p, c.c_size_t, c.c_int, c.c_int, c.c_int, c.c_long]
fd = os.open("memories/a.md", os.O_RDWR)
address = map(None, 8, mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED, fd, 0)
os.close(fd)
assert c.string_at(address, 8) == b"old text"
c.memmove(address, b"new", 3)
END"#);
    wait_until("the tool sees the write", || ws.view("a.md") == "new text");
}

fn lists_and_removes_a_large_folder(ws: &Workspace) {
    // Long names make the listing take several replies.
    let names: Vec<_> = (0..300).map(|n| format!("{n:0>200}")).collect();
    for name in &names {
        ws.create(&format!("d/{name}"), "x");
    }
    assert_eq!(ws.list("d"), names);
    // A shared store would put back a delete of most memories.
    ws.sh("mkdir ../others; touch ../others/{1..300}; memmount import ../others --into others");
    // Removing while listing must not make the listing skip entries.
    for entry in fs::read_dir(ws.path("d")).unwrap() {
        fs::remove_file(entry.unwrap().path()).unwrap();
    }
    assert!(ws.list("d").is_empty());
}

fn reports_free_space(ws: &Workspace) {
    let stat = rustix::fs::statvfs(ws.path("")).unwrap();
    assert!(stat.f_bavail > 0, "file managers would refuse to copy");
    assert_eq!(stat.f_namemax, 255);
}

#[track_caller]
fn assert_unsupported(error: Errno) {
    assert!(matches!(error, Errno::PERM | Errno::NOTSUP), "{error}");
}

fn refuses_special_files_and_attributes(ws: &Workspace) {
    ws.create("a.md", "text");
    let (file, new) = (ws.path("a.md"), ws.path("new"));
    assert_unsupported(errno(fs::hard_link(&file, &new)));
    for kind in [FileType::Fifo, FileType::CharacterDevice] {
        let null = rustix::fs::makedev(1, 3);
        assert_unsupported(rustix::fs::mknodat(CWD, &new, kind, Mode::RUSR, null).unwrap_err());
    }
    let attribute = rustix::fs::setxattr(&file, "user.a", b"b", XattrFlags::empty());
    assert_eq!(attribute, Err(Errno::NOTSUP));

    let owner = rustix::process::geteuid().as_raw();
    assert_eq!(errno(chown(&file, Some(owner + 1), None)), Errno::PERM);
    chown(&file, Some(owner), None).unwrap();
    assert_eq!(ws.list(""), ["a.md"]);
    // Without this option, the kernel lets in only the user who mounted.
    let options = ws.sh("findmnt -no OPTIONS memories");
    assert!(!options.contains("allow_other"), "{options}");
}

fn refuses_bad_names(ws: &Workspace) {
    ws.create("a.md", "text");
    for name in [&b"a\nb"[..], b"a\x1bb", b"a\xffb"] {
        let path = ws.path(OsStr::from_bytes(name));
        for error in [
            errno(File::create(&path)),
            errno(fs::create_dir(&path)),
            errno(fs::rename(ws.path("a.md"), &path)),
        ] {
            assert!(matches!(error, Errno::INVAL | Errno::ILSEQ), "{error}");
        }
    }
    let too_long = ws.path("n".repeat(256));
    assert_eq!(errno(File::create(too_long)), Errno::NAMETOOLONG);
    assert_eq!(ws.list(""), ["a.md"]);
}

fn limits_size_and_depth(ws: &Workspace) {
    let limit = 64 * MIB as u64;
    let file = File::create(ws.path("big")).unwrap();
    assert_eq!(errno(file.set_len(limit + 1)), Errno::FBIG);
    assert_eq!(errno(file.write_all_at(b"x", limit)), Errno::FBIG);
    file.write_all_at(b"x", limit - 1).unwrap();
    assert_eq!(file.metadata().unwrap().len(), limit);
    file.set_len(0).unwrap();

    let deepest = ws.path("d/".repeat(64));
    fs::create_dir_all(&deepest).unwrap();
    assert_eq!(errno(fs::create_dir(deepest.join("d"))), Errno::NAMETOOLONG);
    fs::create_dir(ws.path("e")).unwrap();
    assert_eq!(errno(fs::rename(ws.path("d"), ws.path("e/d"))), Errno::NAMETOOLONG);
}

fn copies_in_and_out_are_faithful(ws: &Workspace) {
    ws.sh("mkdir -p tree/sub/empty; cd tree
           echo needle > sub/a.md; head -c 300000 /dev/urandom > b.bin; : > none; ln -s sub/a.md link
           chmod 755 b.bin; chmod 444 sub/a.md; chmod 700 sub; cd ..
           cp -a tree memories/by-cp
           rsync -a --modify-window=-1 tree/ memories/by-rsync
           cp -a memories/by-rsync back");
    let describe = |folder| ws.sh(&format!("find {folder} -printf '%P %y %m %T@ %l\\n' | sort"));
    for copy in ["memories/by-cp", "memories/by-rsync", "back"] {
        ws.sh(&format!("diff -r tree {copy}"));
        assert_eq!(describe(copy), describe("tree"), "{copy}");
    }
    assert_eq!(
        ws.sh("rg --sort path needle memories"),
        "memories/by-cp/sub/a.md:needle\nmemories/by-rsync/sub/a.md:needle\n"
    );
}
