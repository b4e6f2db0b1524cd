//! What is known about the names that git, editors and file managers use. Pure.
//!
//! The store asks here, so that it has rules for kinds of files and authors, and none for a program.

/// The actor of what git does on the mount.
pub const GIT: &str = "git";
/// The folder in which a repository keeps its own files.
pub const REPOSITORY_FOLDER: &str = ".git";
/// The empty file by which macOS gives a folder an icon. It is scratch, but no path can hold its name.
pub const FOLDER_ICON: &str = "Icon\r";

/// Whether this program writes only what others have committed.
pub fn checks_out(program: &str) -> bool {
    program == GIT
}

/// Whether an editor or a file manager gives this name to a swap, lock, backup or cache file.
pub fn is_working_file(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    matches!(name, "4913" | ".DS_Store" | "Thumbs.db")
        || name.ends_with('~')
        || (name.len() > 1 && name.starts_with('#') && name.ends_with('#'))
        || (name.starts_with('.') && extension.len() == 3 && extension.starts_with("sw"))
        || matches!(extension, "tldr" | "kate-swp")
        || [".#", "._", ".~lock.", ".goutputstream-"].iter().any(|start| name.starts_with(start))
        // A share gives these names to a file that was removed while it was open.
        || [".fuse_hidden", ".nfs0", ".smbdelete"].iter().any(|start| name.starts_with(start))
        || ["___jb_tmp___", "___jb_old___"].iter().any(|end| name.ends_with(end))
}

/// Whether a program would give this name to a file that it writes and then renames.
pub fn is_temporary_file(name: &str) -> bool {
    let parts = Vec::from_iter(name.split('.'));
    let is_marker = |part: &&str| match part.strip_prefix("tmp") {
        // Not `.tmpl`, but `.tmp-12` and `.tmpAb3dEf`.
        Some(rest) => rest.len() >= 6 || !rest.starts_with(char::is_alphabetic),
        None => *part == "temp",
    };
    let is_random = |text: &str, length| {
        text.len() == length && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    match parts[..] {
        // mktemp's, rsync's and Python's.
        ["tmp", random] if is_random(random, 10) => true,
        ["", _, .., random] if is_random(random, 6) && random != random.to_lowercase() => true,
        [first, ..] if first.strip_prefix("tmp").is_some_and(|it| is_random(it, 8)) => true,
        _ => parts.iter().skip(1).any(is_marker),
    }
}

/// Such as `a.md.tmp.4711` or `.a.md.Xy12Zq` for `a.md`.
pub fn is_named_after(temporary: &str, target: &str) -> bool {
    let names = [temporary, temporary.strip_prefix('.').unwrap_or(temporary)];
    names.iter().any(|it| it.strip_prefix(target).is_some_and(|it| it.starts_with('.')))
}
