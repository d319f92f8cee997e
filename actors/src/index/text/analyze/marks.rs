//! The differences of spelling that a search ignores.
//!
//! [`normalize`] drops those that no stemmer needs. [`fold`] drops the rest, after stemming.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

pub(crate) fn without_accents(text: &str) -> String {
    let is_accent =
        |c: &char| matches!(c, '\u{0300}'..='\u{036f}' | '\u{fe00}'..='\u{fe0f}' | '\u{ad}');
    let mut plain = String::with_capacity(text.len());
    for c in text.nfkd().filter(|c| !is_accent(c)).nfc() {
        match c {
            'ß' => plain.push_str("ss"),
            'æ' | 'Æ' => plain.push_str("ae"),
            'œ' | 'Œ' => plain.push_str("oe"),
            'ø' | 'Ø' => plain.push('o'),
            'ł' | 'Ł' => plain.push('l'),
            'đ' | 'Đ' => plain.push('d'),
            'ı' => plain.push('i'),
            '‘' | '’' => plain.push('\''),
            '“' | '”' => plain.push('"'),
            _ => plain.push(c),
        }
    }
    plain
}

fn is_optional(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{fe00}'..='\u{fe0f}' // Soft hyphen, variation selectors
        | '\u{0591}'..='\u{05bd}' | '\u{05bf}' | '\u{05c1}' | '\u{05c2}' | '\u{05c4}' | '\u{05c5}' | '\u{05c7}' // Hebrew points
        | '\u{0610}'..='\u{061a}' | '\u{064b}'..='\u{065f}' | '\u{0670}' | '\u{06d6}'..='\u{06ed}' // Arabic vowels, hamza
        | '\u{0640}' | '\u{093c}' // Tatweel, nukta
    )
}

fn usual_form(c: char) -> char {
    let digit = |zero: char| char::from_digit(c as u32 - zero as u32, 10).unwrap_or(c);
    match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '\u{0671}' => '\u{0627}',              // Alef wasla
        '\u{0649}' | '\u{06cc}' => '\u{064a}', // Dotless and Persian yeh
        '\u{06a9}' => '\u{0643}',              // Persian kaf
        '\u{0901}' => '\u{0902}',              // Candrabindu
        '\u{0660}'..='\u{0669}' => digit('\u{0660}'),
        '\u{06f0}'..='\u{06f9}' => digit('\u{06f0}'),
        '\u{0966}'..='\u{096f}' => digit('\u{0966}'),
        _ => c,
    }
}

/// Keeps case and accented letters. An accent that makes no letter, such as Russian stress, goes.
pub(super) fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let composed = text.nfkd().filter(|&c| !is_optional(c)).nfc();
    composed.filter(|c| !matches!(c, '\u{0300}'..='\u{036f}')).map(usual_form).collect()
}

pub(super) fn lower(word: &str) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        word.into()
    } else if word.contains('İ') {
        word.replace('İ', "i").to_lowercase().into()
    } else {
        word.to_lowercase().into()
    }
}

/// A word in lower case without its accents, and without the forms that Greek and Hebrew letters
/// take at the end of a word.
pub(super) fn fold(lower: &str) -> Cow<'_, str> {
    if lower.is_ascii() {
        return lower.into();
    }
    let medial = |c| match c {
        'ς' => 'σ',
        '\u{05da}' => '\u{05db}',
        '\u{05dd}' => '\u{05de}',
        '\u{05df}' => '\u{05e0}',
        '\u{05e3}' => '\u{05e4}',
        '\u{05e5}' => '\u{05e6}',
        _ => c,
    };
    without_accents(lower).chars().map(medial).collect()
}
