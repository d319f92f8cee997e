//! Dates and times in their common spellings. Nothing here depends on the time zone or the locale.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use crate::{Error, Result};

/// A time, or a whole UTC day, parsed from text.
///
/// It reads RFC 3339 and RFC 2822, `2024-03-15 14:30`, `2024/03/15`, `15.03.2024`, `15 March 2024`,
/// `March 15, 2024 2:30 PM`, and seconds or milliseconds since 1970. A time without an offset is
/// UTC. `01/02/2024` is refused, because it can be read two ways.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    start: Timestamp,
    is_day: bool,
}

impl Period {
    /// Its first instant.
    pub fn start(self) -> Timestamp {
        self.start
    }

    /// Its last instant: for a day, the last microsecond.
    pub fn end(self) -> Timestamp {
        let day = SignedDuration::from_hours(24) - SignedDuration::from_micros(1);
        if self.is_day { self.start.checked_add(day).unwrap_or(Timestamp::MAX) } else { self.start }
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let exact = text.parse().ok().or_else(|| since_1970(text));
        let exact = exact.or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok());
        if let Some(start) = exact {
            return Ok(Self { start, is_day: false });
        }
        let refuse = |why: &str| {
            Error::invalid(format!("{why}: {text}"))
                .with_hint("use YYYY-MM-DD, or a time such as 2024-03-15T14:30:00Z")
        };
        let spelling = Spelling::of(text).ok_or_else(|| refuse("invalid date"))?;
        let date = match spelling.dates()[..] {
            [date] => date,
            [one, other] if one == other => one,
            [] => return Err(refuse("invalid date")),
            _ => {
                return Err(refuse(
                    "ambiguous date, the day and the month could be either way round",
                ));
            }
        };
        let local = DateTime::from_parts(date, spelling.time.unwrap_or(Time::MIN));
        let start = TimeZone::fixed(spelling.offset)
            .to_timestamp(local)
            .map_err(|_| refuse("invalid date"))?;
        Ok(Self { start, is_day: spelling.time.is_none() })
    }
}

/// Seconds, milliseconds or microseconds, told apart by their digits. Eight digits are a date.
fn since_1970(text: &str) -> Option<Timestamp> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let places = match whole.len() {
        9 | 10 => 6,
        12 | 13 => 3,
        15 | 16 => 0,
        _ => return None,
    };
    let is_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let microseconds = is_digits.then(|| format!("{whole}{fraction:0<places$.places$}"))?;
    Timestamp::from_microsecond(microseconds.parse().ok()?).ok()
}

/// A text, taken apart into the words of its date, its time of day and its offset.
struct Spelling {
    date: String,
    time: Option<Time>,
    offset: Offset,
}

impl Spelling {
    fn of(text: &str) -> Option<Self> {
        const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
        let mut text = text.to_lowercase().replace([',', '\u{a0}', '\u{202f}'], " ");
        let joint = text
            .as_bytes()
            .windows(3)
            .position(|w| w[0].is_ascii_digit() && w[1] == b't' && w[2].is_ascii_digit());
        if let Some(at) = joint {
            text.replace_range(at + 1..at + 2, " ");
        }
        let (mut date, mut clock, mut offset) = (Vec::new(), String::new(), Offset::UTC);
        for word in text.split_whitespace() {
            match word {
                "at" | "on" | "of" | "utc" | "gmt" | "z" => {}
                _ if WEEKDAYS.iter().any(|day| word.starts_with(day)) => {}
                "am" | "pm" => clock += word,
                _ if word.contains(':') || word.starts_with(['+', '-']) => {
                    let (time, zone) = word.split_at(word.find(['+', '-']).unwrap_or(word.len()));
                    clock += time.trim_end_matches('z');
                    if !zone.is_empty() {
                        offset = ["%:z", "%z"]
                            .iter()
                            .find_map(|format| strtime::parse(format, zone).ok()?.offset())?;
                    }
                }
                _ if word.starts_with(|first: char| first.is_ascii_digit()) => {
                    date.push(
                        ["st", "nd", "rd", "th"]
                            .iter()
                            .find_map(|end| word.strip_suffix(end))
                            .unwrap_or(word),
                    );
                }
                _ => date.push(if word.starts_with("sept") {
                    "sep"
                } else {
                    word.trim_end_matches('.')
                }),
            }
        }
        let formats = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p"];
        let time = match clock.as_str() {
            "" => None,
            clock => Some(formats.iter().find_map(|format| Time::strptime(format, clock).ok())?),
        };
        Some(Self { date: date.join(" "), time, offset })
    }

    /// Every date that the words can mean.
    fn dates(&self) -> Vec<Date> {
        let read = |format: &&str| {
            Date::strptime(format, &self.date).ok().filter(|date| date.year() >= 1000)
        };
        let certain = [
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%Y.%m.%d",
            "%d.%m.%Y",
            "%d %B %Y",
            "%d %b %Y",
            "%B %d %Y",
            "%b %d %Y",
            "%d-%b-%Y",
            "%Y年%m月%d日",
        ];
        let compact = Some("%Y%m%d").filter(|_| self.date.len() == 8);
        match certain.iter().chain(&compact).find_map(read) {
            Some(date) => vec![date],
            None => {
                ["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"].iter().filter_map(read).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(spellings: &[&str], start: &str, end: &str) {
        for spelling in spellings {
            let period: Period = spelling.parse().unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(
                [period.start(), period.end()].map(|time| time.to_string()),
                [start, end],
                "{spelling}"
            );
        }
    }

    #[test]
    fn a_bare_date_is_a_whole_utc_day() {
        let spellings = [
            "2024-03-15",
            " 2024/3/15 ",
            "20240315",
            "15.03.2024",
            "15/03/2024",
            "3/15/2024",
            "15-Mar-2024",
            "15 March 2024",
            "March 15th, 2024",
            "Friday, Mar. 15, 2024",
            "2024年3月15日",
        ];
        check(&spellings, "2024-03-15T00:00:00Z", "2024-03-15T23:59:59.999999Z");
    }

    #[test]
    fn a_time_is_utc_unless_it_has_an_offset() {
        let spellings = [
            "2024-03-15T14:30:00Z",
            "2024-03-15T16:30:00+02:00",
            "2024-03-15T14:30:00.000",
            "2024-03-15 14:30",
            "2024-03-15 14:30:00 UTC",
            "2024-03-15 09:30:00 -0500",
            "Fri, 15 Mar 2024 14:30:00 GMT",
            "1710513000",
            "1710513000.0",
            "1710513000000",
            "3/15/2024 2:30:00 PM",
            "2:30 pm on 15 March, 2024",
            "Fri Mar 15 14:30:00 2024",
        ];
        check(&spellings, "2024-03-15T14:30:00Z", "2024-03-15T14:30:00Z");
    }

    #[test]
    fn what_is_not_one_date_is_refused() {
        assert!("01/02/2024".parse::<Period>().unwrap_err().to_string().contains("ambiguous"));
        for text in [
            "",
            "soon",
            "2024-02-30",
            "2024-13-01",
            "15/03/24",
            "45366",
            "2024-03-15 25:00",
            "2024-03-15 10:00 CET",
        ] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }
}
