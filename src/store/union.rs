//! The three-way merge for two sides that have an equal claim, such as two clones. A line of the
//! base stays if both kept it, and every line that either added is there once.

use std::collections::{HashMap, HashSet};

use super::Fences;
use super::merge::{Edit, Merged, edits, join, kept_lines, lines, splice, whole};

type Line<'a> = &'a [u8];

/// Whether a line says something by itself. A blank line, a rule or a closing brace does not.
pub fn has_words(line: &[u8]) -> bool {
    line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

/// What makes two added lines one: the same words under the same heading.
type Identity<'a> = (Line<'a>, Line<'a>);

struct Side<'a> {
    /// Each edit, with the number of its first new line.
    edits: Vec<(Edit<'a>, usize)>,
    counts: HashMap<Line<'a>, usize>,
    /// For each line. Code has none, since two programs may well share a line.
    identities: Vec<Option<Identity<'a>>>,
}

fn count<'a>(lines: &[Line<'a>]) -> HashMap<Line<'a>, usize> {
    let mut counts = HashMap::new();
    lines.iter().for_each(|line| *counts.entry(*line).or_default() += 1);
    counts
}

impl<'a> Side<'a> {
    fn new(base: &[Line<'a>], lines: &'a [Line<'a>]) -> Self {
        let (mut added, mut removed) = (0, 0);
        let numbered = |edit: Edit<'a>| {
            let first = edit.old.start + added - removed;
            (added, removed) = (added + edit.new.len(), removed + edit.old.len());
            (edit, first)
        };
        let counts = count(lines);
        let (mut heading, mut fences) = (Line::default(), Fences::default());
        let identity = |line: &Line<'a>| {
            fences.read(str::from_utf8(line).unwrap_or_default());
            let in_code = fences.is_open();
            if !in_code && line.starts_with(b"#") {
                heading = line;
            }
            (!in_code && has_words(line) && counts[line] == 1).then_some((heading, *line))
        };
        let identities = lines.iter().map(identity).collect();
        Self { edits: edits(base, lines).into_iter().map(numbered).collect(), counts, identities }
    }

    fn added(&self) -> HashSet<Identity<'a>> {
        let numbers = self.edits.iter().flat_map(|(edit, first)| *first..first + edit.new.len());
        numbers.filter_map(|number| self.identities[number]).collect()
    }

    /// The edits that overlap or touch `edit`.
    fn near<'s>(&'s self, edit: &'s Edit<'a>) -> impl Iterator<Item = &'s Edit<'a>> {
        let first = self.edits.partition_point(|(own, _)| own.old.end < edit.old.start);
        let later = self.edits[first..].iter().map(|(own, _)| own);
        later.take_while(|own| own.old.start <= edit.old.end)
    }
}

fn contains(outer: &[Line<'_>], inner: &[Line<'_>]) -> bool {
    inner.is_empty() || outer.windows(inner.len()).any(|window| window == inner)
}

/// The lines of `edit` that `is_spare` does not reject. Blank lines go with the last words.
fn remainder<'a>(edit: &Edit<'a>, is_spare: impl Fn(usize, Line<'a>) -> bool) -> Vec<Line<'a>> {
    let kept = edit.new.iter().enumerate().filter(|(index, line)| !is_spare(*index, line));
    let kept = Vec::from_iter(kept.map(|(_, line)| *line));
    let emptied = kept.len() < edit.new.len() && !kept.iter().any(|line| has_words(line));
    if emptied { Vec::new() } else { kept }
}

/// Where both changed the same lines, both texts are kept, with `second`'s last. Of binary files,
/// `second` is kept.
pub fn union(base: &[u8], first: &[u8], second: &[u8]) -> Merged {
    weave(base, first, second, Clash::KeepBoth)
}

/// As `union`, for two texts with no known base. No line counts as removed.
pub fn interleave(first: &[u8], second: &[u8]) -> Merged {
    let first_lines = lines(first);
    let common = kept_lines(&first_lines, &lines(second)).into_iter().flatten();
    let base = Vec::from_iter(common.flat_map(|index| [first_lines[index], b"\n"])).concat();
    match [first, second].iter().any(|text| text.contains(&0)) {
        true => union(b"", first, second),
        false => union(&base, first, second),
    }
}

/// As `union`, but where both replaced the same lines, only `second`'s text is kept.
pub fn overrule(base: &[u8], first: &[u8], second: &[u8]) -> Merged {
    weave(base, first, second, Clash::KeepSecond)
}

#[derive(PartialEq)]
enum Clash {
    KeepBoth,
    KeepSecond,
}

fn weave(base: &[u8], first: &[u8], second: &[u8], clash: Clash) -> Merged {
    if let Some(merged) = whole(base, second, first) {
        return merged;
    }
    // Or adding a line after an unfinished one would change that one, by its `\r`.
    let is_unfinished = |text: &[u8]| text.last().is_some_and(|byte| *byte != b'\n');
    let is_crlf = |text: &[u8]| text.windows(2).any(|pair| pair == b"\r\n");
    if is_unfinished(base) && is_crlf(first) && is_crlf(second) {
        let finished =
            |text: &[u8]| [text, if is_unfinished(text) { b"\r\n" } else { b"" }].concat();
        let mut merged = weave(&finished(base), &finished(first), &finished(second), clash);
        if is_unfinished(first) && is_unfinished(second) && merged.bytes.ends_with(b"\r\n") {
            merged.bytes.truncate(merged.bytes.len() - 2);
        }
        return merged;
    }
    let [base_lines, first_lines, second_lines] = [base, first, second].map(lines);
    let (one, two) = (Side::new(&base_lines, &first_lines), Side::new(&base_lines, &second_lines));
    let in_base = count(&base_lines);
    // A line that one side only moved is not an addition, so the other side's removal holds.
    let is_withdrawn = |line: Line<'_>, own: &Side<'_>, rival: &Side<'_>| {
        let moved = in_base.get(line).is_some_and(|before| own.counts[line] <= *before);
        moved && has_words(line) && !rival.counts.contains_key(line)
    };

    // An edit that is part of a longer one of the other side adds nothing.
    let is_part = |edit: &Edit<'_>| {
        one.near(edit)
            .any(|rival| rival.new.len() > edit.new.len() && contains(rival.new, edit.new))
    };
    let mut additions = Vec::new();
    let mut covered = two.added();
    for (edit, number) in &two.edits {
        if is_part(edit) {
            let identities = two.identities[*number..][..edit.new.len()].iter().flatten();
            identities.for_each(|identity| _ = covered.remove(identity));
        } else {
            let kept = remainder(edit, |_, line| is_withdrawn(line, &two, &one));
            additions.push((edit.old.start, 2, kept));
        }
    }
    let mut conflict = false;
    for (edit, number) in &one.edits {
        if two.near(edit).any(|rival| contains(rival.new, edit.new)) {
            continue;
        }
        let kept = remainder(edit, |index, line| {
            let identity = one.identities[number + index];
            is_withdrawn(line, &one, &two) || identity.is_some_and(|it| covered.contains(&it))
        });
        let is_news = |line: &Line<'_>| !one.counts.contains_key(line);
        let clashes = |rival: &Edit<'_>| {
            rival.overlaps(edit) && !rival.old.is_empty() && rival.new.iter().any(is_news)
        };
        let has_rival = !kept.is_empty() && !edit.old.is_empty() && two.near(edit).any(clashes);
        conflict |= has_rival;
        // More lines than were replaced hold an addition, and nothing tells which one it is.
        if !has_rival || clash == Clash::KeepBoth || edit.new.len() > edit.old.len() {
            additions.push((edit.old.start, 1, kept));
        }
    }
    additions.sort_by_key(|(position, side, _)| (*position, *side));

    let mut stays = vec![true; base_lines.len()];
    one.edits.iter().chain(&two.edits).for_each(|(edit, _)| stays[edit.old.clone()].fill(false));
    let mut merged =
        splice(&base_lines, stays, additions.into_iter().map(|(at, _, lines)| (at, lines)));
    // If `first` adds nothing, only the order could differ, and a different text is a new change.
    if count(&merged) == two.counts
        && edits(&base_lines, &first_lines)
            .iter()
            .all(|edit| edit.new.iter().all(|line| !in_base.contains_key(line) || !has_words(line)))
    {
        merged = second_lines.clone();
    }
    Merged { bytes: join(merged, [base, second, first]), conflict }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn merged(base: &str, first: &str, second: &str) -> (String, bool) {
        let result = union(base.as_bytes(), first.as_bytes(), second.as_bytes());
        (String::from_utf8(result.bytes).unwrap(), result.conflict)
    }

    #[test]
    fn both_texts_of_a_conflict_stay() {
        assert_eq!(merged("a\nb\nc\n", "a\n1\nc\n", "a\n2\nc\n"), ("a\n1\n2\nc\n".into(), true));
    }

    #[test]
    fn lines_are_added_after_an_unfinished_one_in_crlf() {
        assert_eq!(
            merged("a\r\nb", "a\r\nb\r\n1", "a\r\nb\r\n2"),
            ("a\r\nb\r\n1\r\n2".into(), false)
        );
    }

    #[test]
    fn overruling_costs_the_replacement_but_no_addition() {
        assert_eq!(overrule(b"a\nb\n", b"0\na\n1\n", b"a\n2\n").bytes, b"0\na\n2\n");
        assert_eq!(overrule(b"a\nb\n", b"a\n1\nc\n", b"a\n2\n").bytes, b"a\n1\nc\n2\n");
    }

    #[test]
    fn neighbours_and_removals_are_no_conflict() {
        assert_eq!(merged("a\nb\n", "a\nB\n", "A\nb\n"), ("A\nB\n".into(), false));
        assert_eq!(merged("a\nb\nc\n", "x\nc\n", "b\nc\n"), ("x\nc\n".into(), false));
    }

    #[test]
    fn the_same_words_under_other_headings_or_in_code_are_not_one_line() {
        let (monday, tuesday) = ("# Monday\n- done\n", "# Tuesday\n- done\n");
        assert_eq!(merged("", monday, tuesday).0, [monday, tuesday].concat());
        let (one, two) = ("```\nimport os\none\n```\n", "```\nimport os\ntwo\n```\n");
        assert_eq!(merged("", one, two).0, [one, two].concat());
        let [wavy_one, wavy_two] = [one, two].map(|text| text.replace('`', "~"));
        assert_eq!(merged("", &wavy_one, &wavy_two).0, wavy_one + &wavy_two);
        assert_eq!(merged("", one, &[one, two].concat()).0, [one, two].concat());
        assert_eq!(merged("", &[one, two].concat(), one).0, [one, two].concat());
    }

    #[test]
    fn exactly_the_lines_that_nobody_removed_are_left() {
        let mut random = fastrand::Rng::with_seed(1);
        let text = |lines: &[u8]| String::from_iter(lines.iter().map(|it| format!("line {it}\n")));
        for _ in 0..20_000 {
            let base = Vec::from_iter(0..random.u8(..5));
            let [first, second] = [(); 2].map(|()| {
                let mut lines = Vec::from_iter(base.iter().copied().filter(|_| random.u8(..4) > 0));
                // The sides may add the same lines, and move old ones.
                for line in 0..10 {
                    if random.u8(..4) == 0 {
                        lines.retain(|other| *other != line);
                        lines.insert(random.usize(..=lines.len()), line);
                    }
                }
                lines
            });
            let stays = |line: &u8| match base.contains(line) {
                true => first.contains(line) && second.contains(line),
                false => first.contains(line) || second.contains(line),
            };
            let expected = text(&Vec::from_iter(BTreeSet::from_iter((0..10).filter(stays))));
            let (result, _) = merged(&text(&base), &text(&first), &text(&second));
            let mut lines = Vec::from_iter(result.split_inclusive('\n'));
            lines.sort_unstable();
            assert_eq!(lines.concat(), expected, "{base:?} {first:?} {second:?}");
        }
    }
}
