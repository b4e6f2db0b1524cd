//! The one table of keys, which the bottom line and the help are drawn from too.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Moves in the pane that has the focus.
    Move(isize),
    Scroll(isize),
    Fold {
        close: bool,
    },
    Pane {
        back: bool,
    },
    Enter,
    Edit,
    Pin,
    Delete,
    Save,
    Restore,
    Undo,
    Search,
    Inbox,
    Refresh,
    ClearLog,
    ClearAll,
    Help,
    Back,
    Quit,
}

const PAGE: isize = 10;

pub const HELP: [(&str, &str); 18] = [
    ("↑ ↓  k j", "move; also g G, PgUp PgDn and the mouse wheel"),
    ("← →  h l", "close or open a folder"),
    ("K J", "scroll the text"),
    ("Tab", "go to the history, then to the activity"),
    ("/", "search as you type"),
    ("e  Enter", "open in $EDITOR"),
    ("p", "pin or unpin"),
    ("d", "delete"),
    ("s", "save as Markdown"),
    ("r", "restore the version selected in the history"),
    ("u", "undo the selected change, or the newest"),
    ("i", "the inbox: accept or reject agents' changes"),
    ("R", "refresh"),
    ("L", "clear the activity log"),
    ("X", "clear all memories"),
    ("Esc", "back"),
    ("?  F1", "this help"),
    ("q", "quit"),
];

pub const INBOX_HELP: [(&str, &str); 11] = [
    ("↑ ↓  k j", "move"),
    ("K J", "scroll the diff"),
    ("a", "accept the diff on the screen"),
    ("p", "accept it, and pin the memory"),
    ("r", "reject it"),
    ("A R", "accept or reject all that are listed"),
    ("e", "open in $EDITOR"),
    ("f", "list only the next agent's changes"),
    ("t", "list only the last hour, day or week"),
    ("Esc", "back"),
    ("q", "quit"),
];

pub const MEMORY_HINTS: &str =
    "e edit  p pin  d delete  s save  u undo  / search  Tab history  ? help  q quit";
pub const INBOX_HINTS: &str =
    "a accept  p pin  r reject  e edit  f agent  t time  Esc back  ? help  q quit";
pub const HISTORY_HINTS: &str =
    "r restore  u undo  J/K scroll  Tab activity  Esc back  ? help  q quit";
pub const ACTIVITY_HINTS: &str =
    "u undo  L clear the log  X clear all  Tab memories  Esc back  ? help  q quit";

pub fn action(key: KeyEvent) -> Option<Action> {
    use KeyCode::{
        BackTab, Char, Delete, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up,
    };
    Some(match (key.modifiers.contains(KeyModifiers::CONTROL), key.code) {
        (true, Char('d' | 'f')) | (_, PageDown) => Action::Move(PAGE),
        (true, Char('u' | 'b')) | (_, PageUp) => Action::Move(-PAGE),
        (true, Char('l')) | (false, Char('R')) => Action::Refresh,
        (true, Char('c')) | (false, Char('q')) => Action::Quit,
        (true, _) => return None,
        (_, Down | Char('j')) => Action::Move(1),
        (_, Up | Char('k')) => Action::Move(-1),
        (_, End | Char('G')) => Action::Move(isize::MAX),
        (_, Home | Char('g')) => Action::Move(isize::MIN),
        (_, Char('J')) => Action::Scroll(3),
        (_, Char('K')) => Action::Scroll(-3),
        (_, Left | Char('h')) => Action::Fold { close: true },
        (_, Right | Char('l')) => Action::Fold { close: false },
        (_, Tab) => Action::Pane { back: false },
        (_, BackTab) => Action::Pane { back: true },
        (_, Enter) => Action::Enter,
        (_, Char('e')) => Action::Edit,
        (_, Char('p')) => Action::Pin,
        (_, Char('d') | Delete) => Action::Delete,
        (_, Char('s')) => Action::Save,
        (_, Char('r')) => Action::Restore,
        (_, Char('u')) => Action::Undo,
        (_, Char('i')) => Action::Inbox,
        (_, Char('/')) => Action::Search,
        (_, Char('L')) => Action::ClearLog,
        (_, Char('X')) => Action::ClearAll,
        (_, Char('?')) => Action::Help,
        (_, Esc) => Action::Back,
        _ => return None,
    })
}
