//! Why the system refused a mount. Its own words are "not permitted" for most causes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::anyhow;
use rustix::fs::{Mode, StatVfsMountFlags};

use super::system::{self, HELPER, WITHOUT_FUSE};
use crate::text;

const CAP_SYS_ADMIN: u64 = 1 << 21;
const ELSEWHERE: &str = "Mount in your home folder, as with `memmount mount ~/memories`";

pub fn explain(dir: &Path, error: &io::Error) -> anyhow::Error {
    let (dir, said) = (system::real_path(dir), error.to_string());
    let said = Vec::from_iter(said.lines()).join("; ");
    let cause = cause(&dir, &said).map(|cause| format!("{cause} ")).unwrap_or_default();
    anyhow!("cannot mount {}: {said}\n{cause}{WITHOUT_FUSE}.", dir.display())
}

/// `said` is what fusermount3 printed. It has one exit code for every failure, and no translations.
fn cause(dir: &Path, said: &str) -> Option<String> {
    if said.contains("mounting over filesystem type") {
        return Some(format!("{HELPER} mounts on no file system of this kind. {ELSEWHERE}."));
    } else if said.contains("no write access") {
        return Some(format!("Make that folder your own. {ELSEWHERE}, if you cannot."));
    }
    match missing_privilege() {
        None if said.contains("Permission denied") => apparmor(dir),
        cause => cause,
    }
}

fn missing_privilege() -> Option<String> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let field = |name| {
        let value = status.lines().find_map(|line| line.strip_prefix(name))?;
        u64::from_str_radix(value.trim(), 16).ok()
    };
    if field("CapBnd:")? & CAP_SYS_ADMIN == 0 {
        return Some(
            "Nothing here may have CAP_SYS_ADMIN. Start the container with `--cap-add SYS_ADMIN`."
                .into(),
        );
    } else if !system::needs_helper() {
        return None;
    } else if field("NoNewPrivs:")? == 1 {
        return Some(format!(
            "This process has no_new_privs set, so {HELPER} cannot become root. Run `memmount \
             mount` outside the sandbox, or in a service without NoNewPrivileges."
        ));
    }
    let path = env::var_os("PATH")?;
    let helper = env::split_paths(&path).map(|dir| dir.join(HELPER)).find(|it| it.is_file())?;
    let (found, shown) = (helper.metadata().ok()?, text::shell_word(&helper));
    if found.uid() != 0 || !Mode::from_raw_mode(found.mode()).contains(Mode::SUID) {
        return Some(format!(
            "{shown} is not setuid root. Install the system's own with `sudo apt install \
             --reinstall fuse3`, and have it first on PATH."
        ));
    }
    let ignored = rustix::fs::statvfs(&helper).ok()?.f_flag.contains(StatVfsMountFlags::NOSUID);
    ignored.then(|| format!("{shown} is on a nosuid file system, so it cannot become root."))
}

/// Only root may read which profiles are loaded, so this goes by the one that Ubuntu ships.
fn apparmor(dir: &Path) -> Option<String> {
    fs::read("/sys/module/apparmor/parameters/enabled").ok().filter(|it| it.starts_with(b"Y"))?;
    let runtime = format!("/run/user/{}", rustix::process::getuid().as_raw());
    let allowed = ["/mnt", "/media", "/tmp", &runtime].map(PathBuf::from);
    let rules = format!("/etc/apparmor.d/local/{HELPER}");
    Some(if allowed.into_iter().chain(env::home_dir()).any(|top| dir.starts_with(top)) {
        format!(
            "AppArmor seems to deny {HELPER} an option of this mount, or this folder. `sudo dmesg \
             | grep DENIED` shows which; allow that in {rules}."
        )
    } else {
        format!(
            "AppArmor's usual profile lets {HELPER} mount only in your home folder, /mnt, /media, \
             /tmp and {runtime}. {ELSEWHERE}, or allow this folder in {rules}."
        )
    })
}
