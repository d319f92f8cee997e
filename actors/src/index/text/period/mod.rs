//! The periods that a query names, such as "in May 2023" or "last week".
//!
//! A period is whole days in UTC, and weeks start on Monday. Words that are often something else
//! (`may`, `march`, `fall`, `2022`) name a period only beside a word that makes them one.

mod days;
#[cfg(test)]
mod tests;
mod words;

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use days::{Days, Unit};
use words::{count, day, month, number, quarter, season, unit, weekday};

/// A date without a year stands for that date in this many recent years.
const RECENT_YEARS: i16 = 5;
const MAX_PERIODS: usize = 32;
/// After one of these, a month's name or a number of four digits is a date.
const CUES: [&str; 5] = ["in", "during", "throughout", "until", "around"];
/// Before one of these, a number is an amount.
const MEASURES: [&str; 12] = [
    "ms",
    "milliseconds",
    "seconds",
    "bytes",
    "kb",
    "mb",
    "px",
    "tokens",
    "words",
    "lines",
    "rows",
    "steps",
];

/// A period, and the words after it.
type Parsed<'a> = Option<(Days, &'a [&'a str])>;

fn without_article<'a>(words: &'a [&'a str]) -> &'a [&'a str] {
    words.strip_prefix(&["the"]).unwrap_or(words)
}

fn without_of<'a>(words: &'a [&'a str]) -> &'a [&'a str] {
    words.strip_prefix(&["of"]).unwrap_or(words)
}

#[derive(Clone, Copy)]
struct Reader {
    today: Date,
}

impl Reader {
    fn year<'a>(self, words: &'a [&'a str]) -> Option<(i16, &'a [&'a str])> {
        let this = self.today.year();
        match words {
            ["last", "year", rest @ ..] => Some((this - 1, rest)),
            ["this", "year", rest @ ..] => Some((this, rest)),
            [_, next, ..] if MEASURES.contains(next) => None,
            [word, rest @ ..] if word.len() == 4 => {
                Some((number(word).filter(|year| (1900..2100).contains(year))?, rest))
            }
            _ => None,
        }
    }

    /// `within` gives the period in a year. That is the year that `rest` starts with, or else the
    /// latest in which the period has begun, provided that it `is_sure` to be a date.
    fn in_year<'a>(
        self,
        rest: &'a [&'a str],
        is_sure: bool,
        within: impl Fn(i16) -> Option<Days>,
    ) -> Parsed<'a> {
        if let Some((year, rest)) = self.year(without_of(rest)) {
            return Some((within(year)?, rest));
        }
        let mut recent = (0..=8).filter_map(|back| within(self.today.year() - back));
        let days = recent.find(|days| is_sure && days.start <= self.today)?;
        Some((Days { is_yearly: true, ..days }, rest))
    }

    /// "7 May 2023", "May 7th" and "May 2023".
    fn with_month<'a>(self, words: &'a [&'a str], is_cued: bool) -> Parsed<'a> {
        let date = |name: &str, number: &str, rest| {
            let (month, day) = (month(name)?, day(number)?);
            let is_ordinal = number.ends_with(char::is_alphabetic);
            let is_sure = is_cued || is_ordinal || !["may", "march", "mar"].contains(&name);
            self.in_year(rest, is_sure, |year| Days::day(Date::new(year, month, day).ok()?))
        };
        let [first, rest @ ..] = words else { return None };
        if let [name, rest @ ..] = without_of(rest)
            && day(first).and(month(name)).is_some()
        {
            return date(name, first, rest);
        }
        let month = month(first)?;
        if let [number, rest @ ..] = without_article(rest)
            && day(number).is_some()
        {
            return date(first, number, rest);
        }
        // Jan is a person more often than a month.
        self.in_year(rest, is_cued && *first != "jan", |year| Days::months(year, month, 1))
    }

    /// A period of the calendar. It `is_cued` if the words before it call for one.
    fn named<'a>(self, words: &'a [&'a str], is_cued: bool) -> Parsed<'a> {
        let [first, rest @ ..] = words else { return None };
        if let Some(days) = words::numeric_date(first) {
            Some((days, rest))
        } else if let Some(month) = season(first).or_else(|| quarter(first)) {
            self.in_year(rest, is_cued, |year| Days::months(year, month, 3))
        } else if let Some(parsed) = self.with_month(words, is_cued) {
            Some(parsed)
        } else {
            let (year, rest) = self.year(words).filter(|_| is_cued)?;
            Some((Days::months(year, 1, 12).filter(|_| year <= self.today.year() + 1)?, rest))
        }
    }

    /// "Early May", "the end of last year" and "the first week of June".
    fn part<'a>(self, words: &'a [&'a str]) -> Parsed<'a> {
        if let [place, name, "of" | "in", rest @ ..] = words
            && let Some(index) = words::place(place)
            && let Some((whole, rest)) = self.whole(without_article(rest), true)
        {
            return Some((whole.part(name, index)?, rest));
        }
        let (third, rest) = match words {
            ["early", "in", rest @ ..] | ["early", rest @ ..] => (0, rest),
            ["beginning" | "start", "of", rest @ ..] => (0, rest),
            ["mid", rest @ ..] | ["middle", "of", rest @ ..] => (1, rest),
            ["late", "in", rest @ ..] | ["late", rest @ ..] | ["end", "of", rest @ ..] => (2, rest),
            _ => return None,
        };
        let (whole, rest) = self.whole(without_article(rest), true)?;
        Some((whole.share(third, 3)?, rest))
    }

    /// "Last week", "this Tuesday" and "last summer".
    fn last_or_this(self, name: &str, is_last: bool) -> Option<Days> {
        if let Some(weekday) = weekday(name) {
            let from = if is_last { self.today } else { self.today.tomorrow().ok()? };
            return Days::day(from.nth_weekday(-1, weekday).ok()?);
        }
        if name == "weekend" {
            let week = Unit::Week.around(self.today)?;
            let is_now = !is_last && week.part(name, 0)?.start <= self.today;
            return Unit::Week
                .around(Unit::Week.add(self.today, i16::from(is_now) - 1)?)?
                .part(name, 0);
        }
        if let Some(unit) = unit(name).filter(|unit| *unit != Unit::Day && !name.ends_with('s')) {
            return unit.around(unit.add(self.today, -i16::from(is_last))?);
        }
        let (month, length) = month(name).map(|it| (it, 1)).or(season(name).map(|it| (it, 3)))?;
        let mut recent =
            (0..3).filter_map(|back| Days::months(self.today.year() - back, month, length));
        recent.find(|days| self.today >= if is_last { days.end } else { days.start })
    }

    fn up_to_today(self, unit: Unit, count: i16) -> Option<Days> {
        Days::new(unit.add(self.today, -count)?, self.today.tomorrow().ok()?)
    }

    /// "Two weeks ago" is as vague as its unit.
    fn ago(self, unit: Unit, counts: Range<i16>) -> Option<Days> {
        let around = |count: i16| {
            let date = unit.add(self.today, -count)?;
            match unit {
                Unit::Week => Days::new(Unit::Day.add(date, -3)?, Unit::Day.add(date, 4)?),
                _ => unit.around(date),
            }
        };
        Days::new(around(counts.end - 1)?.start, around(counts.start)?.end)
    }

    /// A period that is counted from today.
    fn relative<'a>(self, words: &'a [&'a str]) -> Parsed<'a> {
        let days_ago = |counts, rest| Some((self.ago(Unit::Day, counts)?, rest));
        if let Some((counts, [name, "ago", rest @ ..])) = count(words) {
            return Some((self.ago(unit(name)?, counts)?, rest));
        }
        if let ["last" | "past" | "previous", rest @ ..] = words
            && let Some((counts, [name, rest @ ..])) = count(rest)
        {
            let days = match *name {
                "hours" => self.up_to_today(Unit::Day, (counts.end - 2) / 24 + 1),
                _ => self.up_to_today(unit(name)?, counts.end - 1),
            };
            // "The last 3 days of the trip" are not counted from today.
            return Some((days.filter(|_| rest.first() != Some(&"of"))?, rest));
        }
        match words {
            ["day", "before", "yesterday", rest @ ..] => days_ago(2..3, rest),
            ["yesterday", rest @ ..] => days_ago(1..2, rest),
            ["today" | "tonight", rest @ ..]
            | ["this", "morning" | "afternoon" | "evening", rest @ ..] => days_ago(0..1, rest),
            ["last" | "past", _, "of", ..] => None,
            ["last", "night", rest @ ..] => days_ago(0..2, rest),
            ["this", "may", _, ..] => None,
            ["past", name, rest @ ..] | ["the", "last", name, rest @ ..]
                if unit(name).is_some() && !name.starts_with("day") =>
            {
                Some((
                    self.up_to_today(unit(name)?, 1).filter(|_| rest.first() != Some(&"of"))?,
                    rest,
                ))
            }
            [which @ ("last" | "past" | "previous" | "this"), name, rest @ ..] => {
                Some((self.last_or_this(name, *which != "this")?, rest))
            }
            _ => None,
        }
    }

    fn whole<'a>(self, words: &'a [&'a str], is_cued: bool) -> Parsed<'a> {
        self.relative(words).or_else(|| self.named(words, is_cued))
    }

    fn single<'a>(self, words: &'a [&'a str], is_cued: bool) -> Parsed<'a> {
        let bare = without_article(words);
        self.part(bare).or_else(|| self.relative(words)).or_else(|| self.whole(bare, is_cued))
    }

    /// A weekday too, which is a date only after some words: "on Monday" may be every Monday.
    fn bound<'a>(self, words: &'a [&'a str]) -> Parsed<'a> {
        self.single(words, true).or_else(|| {
            let [name, rest @ ..] = words else { return None };
            Some((weekday(name).and(self.last_or_this(name, false))?, rest))
        })
    }

    /// The start takes what it lacks from the end: "3 and 7 May", "May and July 2023".
    fn between<'a>(self, words: &'a [&'a str]) -> Parsed<'a> {
        let is_link = |word: &&str| ["and", "to", "until", "through"].contains(word);
        let (first, second) = words.split_at(words.iter().take(8).position(is_link)?);
        let (mut last, rest) = self.bound(&second[1..])?;
        if let [number] = without_article(first)
            && let Some(day) = day(number)
        {
            let start = last.start.with().day(day).build().ok()?;
            return (start < last.end).then_some((Days { start, ..last }, rest));
        }
        let (mut start, []) = self.bound(first)? else { return None };
        if start.is_yearly {
            start = Self { today: last.start }.bound(first)?.0;
        } else if last.is_yearly {
            let today = Unit::Year.add(start.start, 1)?.yesterday().ok()?.min(self.today);
            last = Self { today }.bound(&second[1..])?.0;
            last.is_yearly = false;
        }
        Some((Days { is_yearly: last.is_yearly, ..Days::new(start.start, last.end)? }, rest))
    }

    fn period<'a>(self, words: &'a [&'a str]) -> Parsed<'a> {
        let [first, after @ ..] = words else { return None };
        let tomorrow = self.today.tomorrow().ok()?;
        if ["between", "from"].contains(first)
            && let Some(parsed) = self.between(after)
        {
            return Some(parsed);
        }
        if let [side @ ("before" | "after"), rest @ ..] = after
            && let Some(unit) =
                unit(first).or_else(|| words::is_in_week(first).then_some(Unit::Week))
            && self.relative(words).is_none()
            && let Some((days, rest)) = self.single(rest, true)
        {
            // The date itself counts too, because that is when one would have told of it.
            let wider = match *side {
                "before" => Days { start: unit.add(days.start, -1)?, ..days },
                _ => Days { end: unit.add(days.end, 1)?, ..days },
            };
            return Some((wider, rest));
        }
        if ["since", "after", "before"].contains(first) {
            let (days, rest) = self.bound(after)?;
            let open = match *first {
                "since" => Days::new(days.start, tomorrow),
                "after" => Days::new(days.end, tomorrow),
                _ => Days::new(Date::new(1, 1, 1).ok()?, days.start),
            };
            return Some((open.unwrap_or(days), rest));
        }
        if *first == "on" && without_article(after).iter().take(2).any(|word| day(word).is_some()) {
            return self.with_month(without_article(after), true);
        }
        // Spring is a framework too.
        if CUES.contains(first) && after.first() != Some(&"spring") {
            self.single(after, true)
        } else {
            self.single(words, false)
        }
    }
}

pub(crate) fn periods(query: &str, now: Timestamp) -> Vec<Range<Timestamp>> {
    let reader = Reader { today: TimeZone::UTC.to_datetime(now).date() };
    let english = words::in_english(query);
    let words: Vec<_> = english.split_whitespace().collect();
    let (mut periods, mut words) = (Vec::new(), &words[..]);
    while !words.is_empty() && periods.len() < MAX_PERIODS {
        let Some((days, rest)) = reader.period(words) else {
            words = &words[1..];
            continue;
        };
        let years = if days.is_yearly { RECENT_YEARS } else { 1 };
        for period in (0..years).filter_map(|back| days.years_earlier(back)?.timestamps()) {
            if !periods.contains(&period) {
                periods.push(period);
            }
        }
        words = rest;
    }
    periods
}
