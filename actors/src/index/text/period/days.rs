//! Runs of days. Whatever would leave the calendar gives `None`.

use std::ops::Range;

use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Unit {
    pub(super) fn add(self, date: Date, count: i16) -> Option<Date> {
        let count = i64::from(count);
        let span = match self {
            Self::Day => Span::new().try_days(count),
            Self::Week => Span::new().try_weeks(count),
            Self::Month => Span::new().try_months(count),
            Self::Quarter => Span::new().try_months(count * 3),
            Self::Year => Span::new().try_years(count),
        };
        date.checked_add(span.ok()?).ok()
    }

    /// The one that a date is in.
    pub(super) fn around(self, date: Date) -> Option<Days> {
        let start = match self {
            Self::Day => date,
            Self::Week => Self::Day.add(date, (-date.weekday().to_monday_zero_offset()).into())?,
            Self::Month => date.first_of_month(),
            Self::Quarter => Date::new(date.year(), (date.month() - 1) / 3 * 3 + 1, 1).ok()?,
            Self::Year => date.first_of_year(),
        };
        Days::new(start, self.add(start, 1)?)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Days {
    pub start: Date,
    /// The day after the last.
    pub end: Date,
    /// It was named without a year, and this is the latest.
    pub is_yearly: bool,
}

impl Days {
    pub(super) fn new(start: Date, end: Date) -> Option<Self> {
        (start < end).then_some(Self { start, end, is_yearly: false })
    }

    pub(super) fn day(date: Date) -> Option<Self> {
        Unit::Day.around(date)
    }

    pub(super) fn months(year: i16, first: i8, count: i16) -> Option<Self> {
        let start = Date::new(year, first, 1).ok()?;
        Self::new(start, Unit::Month.add(start, count)?)
    }

    /// One of so many equal parts, rounded out to whole days.
    pub(super) fn share(self, index: i16, parts: i16) -> Option<Self> {
        let days = self.start.until(self.end).ok()?.get_days();
        let at = |share: i16, rounding: i16| {
            let days = (days * i32::from(share) + i32::from(rounding)) / i32::from(parts);
            Unit::Day.add(self.start, days.try_into().ok()?)
        };
        Some(Self { start: at(index, 0)?, end: at(index + 1, parts - 1)?, ..self })
    }

    /// Its week, weekend, half or the like with this index, where -1 is the last.
    pub(super) fn part(self, name: &str, index: i16) -> Option<Self> {
        let nth = |weekday: Weekday, length| {
            let start = match index {
                ..0 => self.end.nth_weekday(-1, weekday),
                _ => self.start.yesterday().ok()?.nth_weekday((index + 1).into(), weekday),
            };
            let start = start.ok()?;
            Some(Self { start, end: Unit::Day.add(start, length)?, ..self })
        };
        match name {
            "half" => self.share(if index == 0 { 0 } else { 1 }, 2),
            "weekend" => nth(Weekday::Saturday, 2),
            _ => match super::words::weekday(name) {
                Some(weekday) => nth(weekday, 1),
                None => {
                    let unit = super::words::unit(name)?;
                    let start = unit.add(if index < 0 { self.end } else { self.start }, index)?;
                    Some(Self { start, end: unit.add(start, 1)?, ..self })
                }
            },
        }
    }

    pub(super) fn years_earlier(self, years: i16) -> Option<Self> {
        Self::new(Unit::Year.add(self.start, -years)?, Unit::Year.add(self.end, -years)?)
    }

    pub(super) fn timestamps(self) -> Option<Range<Timestamp>> {
        let midnight = |date: Date| TimeZone::UTC.to_timestamp(date.into()).ok();
        Some(midnight(self.start)?..midnight(self.end)?)
    }
}
