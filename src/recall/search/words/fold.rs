//! The spelling under which a word is searched: without case, width and accents.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Whether `mark` on the lower-case `base` is an accent, which people leave out. In other scripts,
/// and on a letter such as й, a mark makes another word.
fn is_accent(base: char, mark: char) -> bool {
    match (base, mark) {
        // Latin and Greek, and the vowel points of Hebrew and Arabic.
        (..='\u{3ff}' | '\u{590}'..='\u{6ff}', _) => true,
        ('е', '\u{308}') | ('\u{400}'..='\u{52f}', '\u{300}' | '\u{301}') => true,
        (_, '\u{fe00}'..='\u{fe0f}') => true,
        _ => false,
    }
}

/// Letters whose stroke or ligature Unicode does not take apart.
fn plain(letter: char) -> Option<&'static str> {
    Some(match letter {
        'đ' | 'ð' => "d",
        'ħ' => "h",
        'ł' => "l",
        'ø' => "o",
        'ŧ' => "t",
        'æ' => "ae",
        'œ' => "oe",
        'þ' => "th",
        'ß' => "ss",
        // It only stretches an Arabic word.
        'ـ' => "",
        _ => return None,
    })
}

/// Replaces `folded` with the folded `word`.
pub fn fold(word: &str, folded: &mut String) {
    folded.clear();
    if word.is_ascii() {
        folded.push_str(word);
        return folded.make_ascii_lowercase();
    }
    let mut base = ' ';
    // By way of upper case, so that ς and σ, or ı and i, end up the same.
    for c in word.nfkd().flat_map(char::to_uppercase).flat_map(char::to_lowercase) {
        base = if is_combining_mark(c) { base } else { c };
        match plain(c) {
            Some(letters) => folded.push_str(letters),
            None if is_combining_mark(c) && is_accent(base, c) => {}
            None => folded.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    fn fold(word: &str) -> String {
        let mut folded = String::new();
        super::fold(word, &mut folded);
        folded
    }

    #[test]
    fn spellings_of_one_word_are_equal() {
        let pairs = "Οδός οδος,ΟΔΟΣ οδός,ёлка ЕЛКА,за́мок замок,ＡＰＩ api,Đà da,Straße STRASSE,\
            İstanbul istanbul,Łódź lodz,ｶﾞｽ ガス,ﬁle file,שָׁלוֹם שלום,كَتَبَ كتب,Việt viet";
        for (one, other) in pairs.split(',').filter_map(|pair| pair.split_once(' ')) {
            assert_eq!(fold(one), fold(other));
        }
    }

    #[test]
    fn marks_that_make_another_word_stay() {
        for (one, other) in
            [("काम", "कम"), ("कुल", "कल"), ("ข้าว", "ข่าว"), ("мой", "мои"), ("がき", "かき")]
        {
            assert_ne!(fold(one), fold(other));
        }
    }
}
