//! Where the personal store is, and how its paths look from a project.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;

use crate::os::places::resolved;
use crate::os::xdg_folder::XdgFolder;
use crate::store::{MemPath, PERSONAL, PathError};
use crate::workspace::{CONFIG, Workspace};

/// How long a request waits for the personal store, if it can do without. A hook has two seconds.
pub const SHORT_TIMEOUT: Duration = Duration::from_millis(900);

/// How long a request waits that cannot do without it.
pub const TIMEOUT: Duration = Duration::from_secs(10);

/// What an agent is told of it.
pub const ADVICE: &str = "/memories/@user/ follows the user into every project, and no team sees it. \
    Put there what is true of the person, such as how they like to work, and facts about this project \
    anywhere else.";

/// What an agent is told instead, where there is no project.
pub const NO_PROJECT: &str = "This folder is no project, so there is only /memories/@user/, which follows \
    the user into every project. Put there only what is true of the person. For facts about this \
    folder, the user can give it a memory of its own with `memmount mount`.";

/// The field by which a client asks the personal daemon to answer as a project would that has no
/// memories of its own: with every path below [`PERSONAL`].
pub const ONLY_PERSONAL: &str = "only_personal";

const FOLDER: XdgFolder =
    XdgFolder { name: "personal", variable: "XDG_DATA_HOME", default: ".local/share" };

/// The personal workspace, whether it exists or not.
pub fn workspace() -> anyhow::Result<Workspace> {
    let root = FOLDER.find("memmount".as_ref());
    Ok(Workspace { root: resolved(&root.context("there is no home folder; set HOME")?)? })
}

/// The personal workspace, once a daemon has started there.
pub fn existing() -> Option<Workspace> {
    workspace().ok().filter(|workspace| workspace.path(CONFIG).exists())
}

impl Workspace {
    pub fn is_personal(&self) -> bool {
        workspace().is_ok_and(|personal| resolved(self.dir()).is_ok_and(|it| it == personal.root))
    }
}

pub fn remember_location(root: &Path) {
    if let Err(error) = FOLDER.point_to(root) {
        log::warn!("an agent without XDG_DATA_HOME will not find the personal store: {error}");
    }
}

pub fn top() -> MemPath {
    MemPath::root().child(PERSONAL)
}

/// The personal store's own name for a path of a project, if that is below [`PERSONAL`].
pub fn inward(path: &MemPath) -> Option<MemPath> {
    MemPath::from_relative(path.below(&top())?).ok()
}

/// A project's name for a path of the personal store.
pub fn outward(path: &MemPath) -> Result<MemPath, PathError> {
    path.moved(&MemPath::root(), &top())
}

/// Like [`outward`], for the paths in a message.
pub fn outward_text(text: &str) -> String {
    let (root, top) = (MemPath::root().to_string(), top().to_string());
    let word = |word: &str| match word.strip_prefix(&root) {
        Some(rest) if !rest.starts_with(char::is_alphanumeric) => format!("{top}{rest}"),
        _ => word.to_owned(),
    };
    text.split_inclusive([' ', '\n']).map(word).collect()
}

/// Whether a command line or a file's path has [`PERSONAL`], `--personal` or the store's folder.
pub fn is_named_in(text: &str) -> bool {
    let mut words = text.split(|c: char| !(c.is_alphanumeric() || "@-_".contains(c)));
    // A shell may spell the start of the folder with `~` or a variable.
    let has_usual_folder = || {
        text.contains("/memmount")
            && [FOLDER.variable, FOLDER.default].iter().any(|it| text.contains(it))
    };
    let has_folder = |Workspace { root }| {
        let home = std::env::home_dir().and_then(|it| resolved(&it).ok()).unwrap_or_default();
        text.contains(&*root.strip_prefix(home).unwrap_or(&root).to_string_lossy())
    };
    words.any(|word| word == PERSONAL || word == "--personal")
        || has_usual_folder()
        || workspace().is_ok_and(has_folder)
}

/// One line on why the personal memories are missing.
pub fn unavailable(error: &anyhow::Error) -> String {
    let cause = format!("{error:#}");
    format!(
        "The personal memories in {} are not available ({}); `memmount --personal mount` opens them.",
        top(),
        cause.lines().next().unwrap_or_default()
    )
}
