//! The words that dates are made of. Those of other languages are put into English first.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use jiff::civil::{Date, Weekday};

use super::days::{Days, Unit};
use crate::index::text::analyze::without_accents;

/// Only this many of a query's words are read.
const MAX_WORDS: usize = 1000;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// In Spanish, French, German, Portuguese, Italian and Russian, without accents.
const FOREIGN_MONTHS: [&str; 12] = [
    "enero janvier januar janeiro gennaio январь января январе",
    "febrero fevrier februar fevereiro febbraio февраль февраля феврале",
    "marzo mars marz marco март марта марте",
    "abril avril aprile апрель апреля апреле",
    "mayo mai maio maggio маи мая мае",
    "junio juin juni junho giugno июнь июня июне",
    "julio juillet juli julho luglio июль июля июле",
    "agosto aout август августа августе",
    "septiembre septembre setembro settembre сентябрь сентября сентябре",
    "octubre octobre oktober outubro ottobre октябрь октября октябре",
    "noviembre novembre novembro ноябрь ноября ноябре",
    "diciembre decembre dezember dezembro dicembre декабрь декабря декабре",
];

/// German `hier` means "here", so French `hier` alone is missing.
const FOREIGN_PHRASES: [(&str, &str); 6] = [
    ("today", "hoy,aujourd'hui,heute,hoje,oggi,сегодня"),
    ("yesterday", "ayer,hier soir,hier matin,d'hier,gestern,ontem,ieri,вчера"),
    (
        "last week",
        "semana pasada,semaine derniere,letzte woche,letzten woche,semana passada,settimana scorsa,\
        scorsa settimana,прошлои неделе",
    ),
    (
        "last month",
        "mes pasado,mois dernier,letzten monat,mes passado,mese scorso,scorso mese,прошлом месяце",
    ),
    (
        "last year",
        "ano pasado,l'annee derniere,l'an dernier,letztes jahr,letzten jahr,ano passado,l'anno scorso,\
        прошлом году",
    ),
    ("since", "desde,depuis,seit"),
];

/// "In", and "of" as in `7 de mayo de 2023`.
const FOREIGN_IN: [&str; 5] = ["en", "im", "em", "nel", "в"];
const FOREIGN_OF: [&str; 2] = ["de", "del"];

fn foreign_month(word: &str) -> Option<&'static str> {
    static ALL: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let months = FOREIGN_MONTHS.iter().zip(MONTHS);
        months.flat_map(|(names, month)| names.split(' ').map(move |name| (name, month))).collect()
    });
    ALL.get(word).copied()
}

/// The English for the phrase that these words start with, and how many they are.
fn foreign_phrase(words: &[&str]) -> Option<(&'static str, usize)> {
    static ALL: LazyLock<Vec<(&str, Vec<&str>)>> = LazyLock::new(|| {
        let each = |(english, all): (_, &'static str)| {
            all.split(',').map(move |it| (english, it.split(' ').collect()))
        };
        FOREIGN_PHRASES.into_iter().flat_map(each).collect()
    });
    ALL.iter()
        .find(|(_, phrase)| words.starts_with(phrase))
        .map(|(english, phrase)| (*english, phrase.len()))
}

/// The query's words in lower case and without punctuation, with a space after each.
pub(super) fn in_english(query: &str) -> String {
    let plain = without_accents(query).to_lowercase().replace("mid-", "mid ");
    let words = plain.split(|c: char| c.is_whitespace() || c == ',').take(MAX_WORDS);
    let words = words.map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let words = words.map(|word| word.strip_suffix("'s").unwrap_or(word));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let (mut english, mut at) = (String::new(), 0);
    while let Some(&word) = words.get(at) {
        let (word, length) = foreign_phrase(&words[at..]).unwrap_or_else(|| {
            // Mars, Marco and mayo are months only beside a number or after a foreign word.
            let before = words[..at].last().copied().unwrap_or_default();
            let is_date = FOREIGN_IN.contains(&before)
                || FOREIGN_OF.contains(&before)
                || foreign_phrase(&[before]).is_some()
                || day(before).is_some()
                || words.get(at + 1).is_some_and(|next| next.len() == 4 && number(next).is_some());
            match foreign_month(word) {
                Some(month) if is_date => (month, 1),
                _ if FOREIGN_IN.contains(&word) => ("in", 1),
                _ if FOREIGN_OF.contains(&word) => ("of", 1),
                _ => (word, 1),
            }
        });
        english.extend([word, " "]);
        at += length;
    }
    english
}

pub(super) fn number(word: &str) -> Option<i16> {
    word.parse().ok().filter(|_| word.bytes().all(|byte| byte.is_ascii_digit()))
}

fn position(words: &str, word: &str) -> Option<i8> {
    words.split(' ').position(|known| known == word)?.try_into().ok()
}

pub(super) fn month(word: &str) -> Option<i8> {
    let is_it =
        |name: &str| name == word || name[..3] == *word || word == "sept" && name == MONTHS[8];
    (1..).zip(MONTHS).find(|(_, name)| is_it(name)).map(|(month, _)| month)
}

pub(super) fn day(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th", "er"].iter().find_map(|end| word.strip_suffix(end));
    number(digits.unwrap_or(word)).filter(|day| (1..=31).contains(day))?.try_into().ok()
}

pub(super) fn weekday(word: &str) -> Option<Weekday> {
    let offset = position("monday tuesday wednesday thursday friday saturday sunday", word)?;
    Weekday::from_monday_zero_offset(offset).ok()
}

pub(super) fn is_in_week(word: &str) -> bool {
    word == "weekend" || weekday(word).is_some()
}

/// Its first month, in the north.
pub(super) fn season(word: &str) -> Option<i8> {
    let word = if word == "fall" { "autumn" } else { word };
    Some(position("spring summer autumn winter", word)? * 3 + 3)
}

/// Its first month.
pub(super) fn quarter(word: &str) -> Option<i8> {
    Some(position("q1 q2 q3 q4", word)? * 3 + 1)
}

pub(super) fn unit(word: &str) -> Option<Unit> {
    Some(match word.strip_suffix('s').unwrap_or(word) {
        "day" => Unit::Day,
        "week" => Unit::Week,
        "month" => Unit::Month,
        "quarter" => Unit::Quarter,
        "year" => Unit::Year,
        _ => return None,
    })
}

/// The index that an ordinal stands for, where -1 is the last.
pub(super) fn place(word: &str) -> Option<i16> {
    let index = position("last first second third fourth", word);
    Some(i16::from(index.or_else(|| position("final 1st 2nd 3rd 4th", word))?) - 1)
}

/// The numbers that the first words may stand for, and the words after those.
pub(super) fn count<'a>(words: &'a [&'a str]) -> Option<(Range<i16>, &'a [&'a str])> {
    const NUMBERS: &str = "one two three four five six seven eight nine ten eleven twelve";
    match words {
        ["a", "few", rest @ ..] | ["few" | "several", rest @ ..] => Some((2..6, rest)),
        ["a", "couple", rest @ ..] | ["couple", rest @ ..] => Some((2..4, super::without_of(rest))),
        ["a", rest @ ..] => Some((1..2, rest)),
        [word, rest @ ..] => {
            let count = number(word).or_else(|| Some(i16::from(position(NUMBERS, word)?) + 1))?;
            Some((count..count.checked_add(1)?, rest))
        }
        [] => None,
    }
}

/// `2023-05-07`, `2023/05/07`, `2023-05` and `07.05.2023`. `05/07/2023` has two readings, so none.
pub(super) fn numeric_date(word: &str) -> Option<Days> {
    let word = word.split_once('t').filter(|(date, _)| date.len() == 10).map_or(word, |it| it.0);
    let separator = word.chars().find(|c| matches!(c, '-' | '/' | '.'))?;
    let year = |text: &str| number(text).filter(|year| (1900..2100).contains(year));
    let small = |text: &str| i8::try_from(number(text)?).ok();
    let date = |y, month, day| Days::day(Date::new(year(y)?, small(month)?, small(day)?).ok()?);
    match (separator, &word.split(separator).collect::<Vec<_>>()[..]) {
        ('-', [y, month]) if month.len() == 2 => Days::months(year(y)?, small(month)?, 1),
        ('-' | '/', [y, month, day]) => date(y, month, day),
        ('.', [day, month, y]) if month.len() == 2 => date(y, month, day),
        _ => None,
    }
}
