//! Names that are more than one plain word, such as `parseURL`, `max_size`, `2.10.1` and `C#`.

use std::ops::Range;

use super::{Role, is_attached, is_spaced};

/// A longer run is data, such as base64, whose case means nothing.
const MAX_NAME: usize = 100;
const MIN_HASH: usize = 7;
/// Fewer letters stay with their digits, as in `k8s`, `ec2` and `10ms`.
const MIN_BESIDE_DIGITS: usize = 3;
/// They join the digits of a version, an address, a date or a time.
const IN_NUMBERS: [char; 3] = ['.', '-', ':'];

/// Whether the ASCII sign at `at` makes one name of what is before and after it.
pub fn is_joint(text: &str, at: usize) -> bool {
    let is_between =
        |test: fn(char) -> bool| text[..at].ends_with(test) && text[at + 1..].starts_with(test);
    match char::from(text.as_bytes()[at]) {
        '_' => is_between(is_spaced),
        '.' | '-' | ':' => is_between(|c| c.is_ascii_digit()),
        _ => false,
    }
}

/// True for most English words, and faster than finding out that they have no parts or signs.
pub fn is_plain(text: &str, start: usize, end: usize) -> bool {
    let bytes = text.as_bytes();
    bytes[start].is_ascii_alphabetic()
        && bytes[start + 1..end].iter().all(u8::is_ascii_lowercase)
        && (start == 0 || bytes[start - 1] != b'.')
        && (end == bytes.len() || !matches!(bytes[end], b'+' | b'#'))
}

/// `run` with the signs that belong to it: those of `.NET`, `.env`, `C#`, `g++` and `A+`.
fn with_signs(text: &str, run: Range<usize>) -> &str {
    let (before, word, after) = (&text[..run.start], &text[run.clone()], &text[run.end..]);
    let has_dot = before.strip_suffix('.').is_some_and(|before| {
        let ends_something = before.ends_with(|c| is_spaced(c) || ".)]".contains(c));
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && (!ends_something || word.len() > 1 && word.bytes().all(|it| it.is_ascii_uppercase()))
    });
    let signs = match after.as_bytes() {
        [b'+' | b'#', ..] if !word.ends_with(|c: char| c.is_ascii_alphabetic()) => 0,
        [b'+', b'+', ..] => 2,
        [b'#', ..] if word.len() == 1 => 1,
        [b'+' | b'#', ..] if !after[1..].starts_with(is_spaced) => 1,
        _ => 0,
    };
    &text[run.start - usize::from(has_dot)..run.end + signs]
}

/// Whether a new part starts with `rest`, after the `part` so far.
fn starts_part(part: &str, rest: &str) -> bool {
    let mut before = part.chars().rev().filter(|c| !is_attached(*c));
    let mut after = rest.chars().filter(|c| !is_attached(*c));
    let (Some(last), Some(first)) = (before.next(), after.next()) else { return false };
    let is_word = |more: &mut dyn Iterator<Item = char>| {
        more.take_while(|c| c.is_alphabetic()).nth(MIN_BESIDE_DIGITS - 2).is_some()
    };
    let mut lower = after.clone().take_while(|c| c.is_lowercase());
    match (last.is_ascii_digit(), first.is_ascii_digit()) {
        (true, true) => false,
        (false, true) => is_word(&mut before),
        (true, false) => first.is_uppercase() && lower.next().is_some() || is_word(&mut after),
        _ if !first.is_uppercase() => false,
        _ if !last.is_uppercase() => true,
        // `HTTPServer` has two parts, but `URLs` and `IPv6` have one.
        _ => !matches!((lower.next(), lower.next()), (None, _) | (Some('s' | 'v'), None)),
    }
}

fn parts(name: &str) -> impl Iterator<Item = Range<usize>> {
    let is_hash = name.len() >= MIN_HASH
        && name.bytes().all(|it| it.is_ascii_hexdigit())
        && name.contains(|c: char| c.is_ascii_digit());
    let is_data = is_hash || name.len() > MAX_NAME;
    let (mut start, mut chars) = (0, name.char_indices().chain([(name.len(), ' ')]));
    std::iter::from_fn(move || {
        let (end, next) = chars.find_map(|(at, c)| match c {
            _ if c.is_ascii() && !c.is_ascii_alphanumeric() => Some((at, at + 1)),
            // Most letters start nothing, and this is cheaper to ask.
            _ if is_data || is_attached(c) => None,
            _ if c.is_lowercase() && !name[..at].ends_with(|c: char| c.is_ascii_digit()) => None,
            _ => starts_part(&name[start..at], &name[at..]).then_some((at, at)),
        })?;
        Some(std::mem::replace(&mut start, next)..end)
    })
}

/// Each number with a sign in it, and its starts: `2.10` and `2.10.1`.
fn each_number<'a>(name: &'a str, mut visit: impl FnMut(&'a str)) {
    for sign in IN_NUMBERS.into_iter().filter(|sign| name.contains(*sign)) {
        for number in name.split(|c: char| c != sign && !c.is_ascii_digit()) {
            let ends = number.match_indices(sign).map(|(at, _)| at).chain([number.len()]);
            ends.skip(1).for_each(|end| visit(&number[..end]));
        }
    }
}

/// Visits the word at `run`, or the name and then what it is made of.
pub fn each_form<'a>(text: &'a str, run: Range<usize>, visit: &mut impl FnMut(&'a str, Role)) {
    let (bare, name) = (&text[run.clone()], with_signs(text, run));
    if name.len() == bare.len() && parts(bare).nth(1).is_none() {
        return visit(bare, Role::Word);
    }
    if name.len() > MAX_NAME {
        return parts(bare).for_each(|part| visit(&bare[part], Role::Word));
    }
    let is_version = |it: &&str| it.starts_with(|c: char| c.is_ascii_digit()) && it.contains('.');
    visit(name.strip_prefix(['v', 'V']).filter(is_version).unwrap_or(name), Role::Name);
    if name.len() > bare.len() && parts(bare).nth(1).is_some() {
        visit(bare, Role::Part);
    }
    each_number(bare, |number| visit(number, Role::Pair));
    let mut last: Option<Range<usize>> = None;
    for part in parts(bare) {
        visit(&bare[part.clone()], Role::Part);
        if let Some(last) = last.replace(part.clone())
            && !bare[last.end..].starts_with(IN_NUMBERS)
        {
            visit(&bare[last.start..part.end], Role::Pair);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Role, each_word};

    fn with_role(text: &str, wanted: Role) -> String {
        let mut words = Vec::new();
        each_word(text, |word, role| words.extend((role == wanted).then_some(word)));
        words.join(" ")
    }

    #[test]
    fn a_name_is_cut_where_a_reader_would() {
        for (name, parts) in [
            ("HTTPServer parseURL getURLsOf", "HTTP Server parse URL get URLs Of"),
            ("S3Bucket base64ToHex utf8 30days", "S3 Bucket base 64 To Hex utf 8 30 days"),
            ("MAX_retryCount größeÄndern addFace", "MAX retry Count größe Ändern add Face"),
            ("k8s 10ms URLs Monday __init__ 3fade91 README", ""),
        ] {
            assert_eq!(with_role(name, Role::Part), parts);
        }
    }

    #[test]
    fn only_signs_that_belong_to_a_name_stay() {
        let names = "C/C++17, (F#), `.env`, ASP.NET, A+ and v2.10.1.";
        assert_eq!(with_role(names, Role::Name), "C++ F# .env .NET A+ 2.10.1");
        assert_eq!(with_role("a+b page#top PR#7 end...and f().g a.md 3+ 1. 2", Role::Name), "");
    }

    #[test]
    fn no_text_makes_a_word_empty() {
        let (mut random, signs) = (fastrand::Rng::with_seed(1), "aaBBsv11_.-:+# é\u{301}茶הבالЯ");
        let signs = Vec::from_iter(signs.chars());
        for _ in 0..20_000 {
            let text = String::from_iter((0..9).map(|_| signs[random.usize(..signs.len())]));
            each_word(&text, |word, _| assert!(!word.is_empty(), "{text}"));
        }
    }
}
