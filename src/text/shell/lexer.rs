//! Cuts a shell script into simple commands. It expands nothing, and makes the best of bad syntax.

use super::{Command, SHELLS};

/// Deeper substitutions are not looked into, so that no script can overflow the stack.
const MAX_DEPTH: usize = 20;

/// What the next word is.
#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Argument,
    File,
    /// It ends a here-document.
    Delimiter,
    Ignored,
}

/// The command that is being read.
#[derive(Default)]
struct Partial {
    command: Command,
    word: Option<String>,
    role: Role,
}

struct Lexer<'a> {
    rest: &'a str,
    commands: Vec<Command>,
    /// Of the here-documents that start on the next line.
    delimiters: Vec<String>,
    depth: usize,
}

pub fn simple_commands(script: &str) -> Vec<Command> {
    let mut lexer = Lexer { rest: script, commands: Vec::new(), delimiters: Vec::new(), depth: 0 };
    lexer.read_until(None);
    lexer.commands
}

impl<'a> Lexer<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// The text before `end`, which is skipped too.
    fn take_until(&mut self, end: char) -> &'a str {
        let (taken, rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn read_until(&mut self, end: Option<char>) {
        let mut partial = Partial::default();
        while let Some(next) = self.next().filter(|next| Some(*next) != end) {
            match next {
                ' ' | '\t' | '\r' => self.end_word(&mut partial),
                '#' if partial.word.is_none() => {
                    self.take_until('\n');
                    self.end_line(&mut partial);
                }
                '\n' => self.end_line(&mut partial),
                '&' if self.rest.starts_with('>') => self.end_word(&mut partial),
                ';' | '&' | '|' | ')' => self.end_command(&mut partial),
                '<' | '>' => self.read_redirection(next, &mut partial),
                // Arithmetic, and the items of an array.
                '(' if self.skip("(")
                    || partial.word.as_ref().is_some_and(|it| it.ends_with('=')) =>
                {
                    self.take_until(')');
                }
                '(' => self.read_nested(')'),
                '`' => self.read_nested('`'),
                '\\' if self.skip("\n") => {}
                '\\' => partial.word.get_or_insert_default().extend(self.next()),
                '\'' => partial.word.get_or_insert_default().push_str(self.take_until('\'')),
                '"' => self.read_double_quoted(partial.word.get_or_insert_default()),
                other => partial.word.get_or_insert_default().push(other),
            }
        }
        self.end_command(&mut partial);
    }

    fn read_nested(&mut self, end: char) {
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            self.read_until(Some(end));
            self.depth -= 1;
        }
    }

    fn read_double_quoted(&mut self, word: &mut String) {
        while let Some(next) = self.next().filter(|next| *next != '"') {
            match next {
                '\\' if self.rest.starts_with(['"', '\\', '$', '`']) => word.extend(self.next()),
                '$' if self.skip("(") => self.read_nested(')'),
                '`' => self.read_nested('`'),
                other => word.push(other),
            }
        }
    }

    fn read_redirection(&mut self, sign: char, partial: &mut Partial) {
        // The number of a descriptor, as in `2>`.
        partial.word.take_if(|word| word.parse::<u8>().is_ok());
        self.end_word(partial);
        partial.role = if self.skip("&") || self.skip("<<") {
            Role::Ignored
        } else if sign == '<' && (self.skip("<-") || self.skip("<")) {
            Role::Delimiter
        } else if self.rest.starts_with('(') {
            Role::Argument
        } else {
            self.skip("|");
            Role::File
        };
    }

    fn end_word(&mut self, partial: &mut Partial) {
        let Some(word) = partial.word.take() else { return };
        match std::mem::take(&mut partial.role) {
            Role::Argument => partial.command.words.push(word),
            Role::File => partial.command.redirections.push(word),
            // A shell runs the lines of its here-document.
            Role::Delimiter if SHELLS.contains(&partial.command.program()) => {}
            Role::Delimiter => self.delimiters.push(word),
            Role::Ignored => {}
        }
    }

    fn end_command(&mut self, partial: &mut Partial) {
        self.end_word(partial);
        let Partial { command, .. } = std::mem::take(partial);
        if command != Command::default() {
            self.commands.push(command);
        }
    }

    fn end_line(&mut self, partial: &mut Partial) {
        self.end_command(partial);
        for delimiter in std::mem::take(&mut self.delimiters) {
            while !self.rest.is_empty() && self.take_until('\n').trim() != delimiter {}
        }
    }
}
