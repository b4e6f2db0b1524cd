//! Splitting a text into words. They are only ever in RAM, so no stored data depends on how.

mod fold;
mod names;
mod prefixes;
mod stem;

use unicode_normalization::char::is_combining_mark;

pub use fold::fold;
pub use stem::stem;

/// A small store has too few files for BM25 to find out that these words are common.
const STOP_WORDS: &str = "a about am an and any are as at be been but by can could did do does for from \
    had has have how i if in into is it its many me much my not of on or our s should so t than that \
    the their them there they this to us was we were what when where which who why will with would \
    you your";

/// What a word is to the text around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Word,
    /// All of something that has parts, which come next: `refreshOvenTimer`, `2.10.1`, `C#`.
    Name,
    /// `Oven`, `10` and `C` of those, or a word without its attached article.
    Part,
    /// Neighbouring parts: `OvenTimer`, `2.10`.
    Pair,
    /// Two words with a hyphen or a dot between them. It matches a pair.
    Link,
}

impl Role {
    /// Whether it is what a reader takes for one word.
    pub fn is_whole(self) -> bool {
        matches!(self, Self::Word | Self::Name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Spaced,
    /// It puts no space between words. So each run of up to this many characters counts as one.
    Unspaced(usize),
}

/// None for a character that is no part of a word.
fn script_of(c: char) -> Option<Script> {
    match c {
        _ if !c.is_alphanumeric() => None,
        ..='\u{dff}' => Some(Script::Spaced),
        // Thai, Lao, Burmese and Khmer spell with letters, so two of them say little.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
            Some(Script::Unspaced(3))
        }
        // Chinese, Japanese and Korean.
        '\u{1100}'..='\u{11ff}'
        | '\u{2e80}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7ff}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ffdc}'
        | '\u{20000}'..='\u{3ffff}' => Some(Script::Unspaced(2)),
        _ => Some(Script::Spaced),
    }
}

fn is_spaced(c: char) -> bool {
    script_of(c) == Some(Script::Spaced)
}

/// Whether `c` belongs to the character before it. That holds for the rest of a Korean syllable too.
fn is_attached(c: char) -> bool {
    c >= '\u{300}'
        && (is_combining_mark(c) || matches!(c, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}'))
}

/// Whether a text that is cut between these two keeps all of its words.
pub fn is_boundary(before: char, after: char) -> bool {
    let is_joined = before == '_' || after == '_' || is_attached(before) || is_attached(after);
    !is_joined && (script_of(before).is_none() || script_of(before) != script_of(after))
}

/// Calls `visit` with the start, the end and the script of each run of letters, digits and joints.
fn each_run(text: &str, mut visit: impl FnMut(usize, usize, Script)) {
    let mut open = None;
    for (at, c) in text.char_indices().filter(|(_, c)| !is_attached(*c)).chain([(text.len(), ' ')])
    {
        let script = if c.is_ascii() {
            (c.is_ascii_alphanumeric() || c != ' ' && names::is_joint(text, at))
                .then_some(Script::Spaced)
        } else {
            script_of(c)
        };
        if open.map(|(_, script)| script) != script {
            if let Some((start, script)) = open {
                visit(start, at, script);
            }
            open = script.map(|script| (at, script));
        }
    }
}

/// With `for_query`, an unspaced run gives only its longest words.
fn split<'a>(text: &'a str, for_query: bool, mut visit: impl FnMut(&'a str, Role)) {
    let mut last: Option<(usize, usize)> = None;
    each_run(text, |start, end, script| {
        let run = &text[start..end];
        let Script::Unspaced(longest) = script else {
            if names::is_plain(text, start, end) {
                visit(run, Role::Word);
            } else if let Some(readings) = prefixes::readings(run).filter(|_| !run.contains('_')) {
                visit(run, Role::Name);
                readings.into_iter().for_each(|it| visit(it, Role::Part));
            } else {
                names::each_form(text, start..end, &mut visit);
            }
            if let Some((first, gap)) = last.replace((start, end))
                && gap + 1 == start
                && matches!(text.as_bytes()[gap], b'-' | b'.')
            {
                visit(&text[first..end], Role::Link);
            }
            return;
        };
        let starts = run.char_indices().filter(|(_, c)| !is_attached(*c)).map(|(at, _)| at);
        let bounds = Vec::from_iter(starts.chain([run.len()]));
        let longest = longest.min(bounds.len() - 1);
        for length in if for_query { longest } else { 1 }..=longest {
            bounds
                .windows(length + 1)
                .for_each(|window| visit(&run[window[0]..window[length]], Role::Word));
        }
    });
}

/// Calls `visit` with each word as it is written.
pub fn each_word<'a>(text: &'a str, visit: impl FnMut(&'a str, Role)) {
    split(text, false, visit);
}

pub fn each_query_word<'a>(query: &'a str, visit: impl FnMut(&'a str, Role)) {
    split(query, true, visit);
}

/// Replaces `folded` with the spelling of `word` that is stemmed and searched.
pub fn spell(word: &str, role: Role, folded: &mut String) {
    fold(word, folded);
    if matches!(role, Role::Pair | Role::Link) {
        // `oven_timer` is `OvenTimer`, but 1.210 is not 12.10.
        if folded.contains(char::is_alphabetic) {
            folded.retain(|c| !matches!(c, '_' | '-' | '.'));
        }
        // So that it does not pass for the very name.
        folded.push('~');
    }
}

pub fn is_stop_word(folded: &str) -> bool {
    STOP_WORDS.split(' ').any(|filler| filler == folded)
}
