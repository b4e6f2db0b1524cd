//! A word without its endings. Only the script tells its language, so each script gets one.

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

const MAX_STEMMED: usize = 40;
/// In letters. Shorter stems would make too many words one.
const MIN_STEM: usize = 3;
/// Those of number, gender and owner. Snowball's Arabic stemmer reads many plurals as verbs.
const ARABIC_ENDINGS: &[&str] =
    &["ها", "هم", "هن", "كم", "نا", "ات", "ان", "ون", "ين", "ه", "ة", "ي", "ى", "ا", "و", "ت", "ك"];
const HEBREW_ENDINGS: &[&str] = &["ים", "ות", "ה", "ת"];

/// What a folded word is indexed under.
pub fn stem(folded: &str) -> String {
    let is_all = |is_letter: fn(char) -> bool| folded.chars().all(is_letter);
    if folded.chars().nth(MAX_STEMMED).is_some() {
        folded.to_owned()
    } else if is_all(|c| c.is_ascii_lowercase()) {
        Stemmer::create(Algorithm::English).stem(folded).into_owned()
    } else if is_all(|c| matches!(c, 'а'..='я' | '\u{306}')) {
        russian(folded.nfc().collect())
    } else if is_all(|c| matches!(c, '\u{621}'..='\u{64a}')) {
        arabic(folded).to_owned()
    } else if is_all(|c| matches!(c, '\u{5d0}'..='\u{5ea}')) {
        without(HEBREW_ENDINGS, folded).chars().map(not_final).collect()
    } else {
        folded.to_owned()
    }
}

fn is_stem(start: &&str) -> bool {
    start.chars().count() >= MIN_STEM
}

fn without<'a>(endings: &[&str], mut word: &'a str) -> &'a str {
    while let Some(start) = endings.iter().filter_map(|it| word.strip_suffix(it)).find(is_stem) {
        word = start;
    }
    word
}

fn russian(mut word: String) -> String {
    // Snowball takes the end of коммит for a verb's, but not that of коммита. Repeated, it agrees.
    let stemmer = Stemmer::create(Algorithm::Russian);
    while let shorter = stemmer.stem(&word)
        && shorter != word
        && is_stem(&&*shorter)
    {
        word = shorter.into_owned();
    }
    // A vowel comes and goes before к: ошибка and ошибок, настройка and настроек.
    let mut starts = ["ок", "ек", "йк", "ьк"].into_iter().filter_map(|it| word.strip_suffix(it));
    starts.find(is_stem).map_or_else(|| word.clone(), |start| format!("{start}к"))
}

fn arabic(word: &str) -> &str {
    // Two letters are enough before a feminine ending: لغة and لغات.
    let mut starts = ["ة", "ات"].into_iter().filter_map(|it| word.strip_suffix(it));
    starts.find(|it| it.chars().count() == 2).unwrap_or_else(|| without(ARABIC_ENDINGS, word))
}

/// Five Hebrew letters have another shape at the end of a word.
fn not_final(letter: char) -> char {
    match letter {
        'ך' => 'כ',
        'ם' => 'מ',
        'ן' => 'נ',
        'ף' => 'פ',
        'ץ' => 'צ',
        _ => letter,
    }
}
