use jiff::Timestamp;

use super::periods;

/// Each period from its first day to the day after its last, on Wednesday, 12 June 2024.
fn named(query: &str) -> Vec<String> {
    let day = |time: Timestamp| time.to_string().replace("T00:00:00Z", "");
    let periods = periods(query, "2024-06-12T15:00:00Z".parse().unwrap());
    periods.into_iter().map(|period| format!("{} {}", day(period.start), day(period.end))).collect()
}

const CASES: &[(&str, &str)] = &[
    ("What broke in May 2023?|2023-05|may of 2023|May last year", "2023-05-01 2023-06-01"),
    ("en mayo de 2023|en mai 2023|im Mai 2023|a maggio 2023|в мае 2023", "2023-05-01 2023-06-01"),
    ("on 7 May, 2023|May 7th 2023|May 7,2023|the 7th of May 2023", "2023-05-07 2023-05-08"),
    ("2023-05-07|2023/5/7|2023-05-07T10:00Z|07.05.2023", "2023-05-07 2023-05-08"),
    ("el 7 de mayo de 2023|am 7. Mai 2023|7 мая 2023 года", "2023-05-07 2023-05-08"),
    ("in 2022|during 2022|two years ago", "2022-01-01 2023-01-01"),
    ("summer 2023|in the summer of 2023|last summer", "2023-06-01 2023-09-01"),
    ("last winter", "2023-12-01 2024-03-01"),
    ("the first week of June 2023", "2023-06-01 2023-06-08"),
    ("in the last week of June 2023", "2023-06-24 2023-07-01"),
    ("the second weekend of June 2023", "2023-06-10 2023-06-12"),
    ("early June 2023|at the beginning of June 2023", "2023-06-01 2023-06-11"),
    ("mid-June 2023", "2023-06-11 2023-06-21"),
    ("late June 2023|the end of June, 2023", "2023-06-21 2023-07-01"),
    ("between May and July 2023|from May 2023 to July", "2023-05-01 2023-08-01"),
    ("between 3 and 7 May 2023|between May 3 and May 7, 2023", "2023-05-03 2023-05-08"),
    ("between November and February 2023", "2022-11-01 2023-03-01"),
    ("Q3 2023|the third quarter of 2023", "2023-07-01 2023-10-01"),
    ("the week before 9 May 2023|the Friday before May 9, 2023", "2023-05-02 2023-05-10"),
    ("today|this morning|today's plan|hoy", "2024-06-12 2024-06-13"),
    ("Yesterday?|last Tuesday|gestern|вчера", "2024-06-11 2024-06-12"),
    ("the day before yesterday|2 days ago", "2024-06-10 2024-06-11"),
    ("last night|the last 24 hours", "2024-06-11 2024-06-13"),
    ("last Wednesday", "2024-06-05 2024-06-06"),
    ("this week", "2024-06-10 2024-06-17"),
    ("last week|la semana pasada|la semaine dernière|на прошлой неделе", "2024-06-03 2024-06-10"),
    ("in the last week|over the past week", "2024-06-05 2024-06-13"),
    ("last weekend|this weekend", "2024-06-08 2024-06-10"),
    ("last month|a month ago|last May", "2024-05-01 2024-06-01"),
    ("this year", "2024-01-01 2025-01-01"),
    ("a few days ago", "2024-06-07 2024-06-11"),
    ("two weeks ago", "2024-05-26 2024-06-02"),
    ("the last 10 days", "2024-06-02 2024-06-13"),
    ("since March|after February 2024|desde marzo", "2024-03-01 2024-06-13"),
    ("since Monday", "2024-06-10 2024-06-13"),
    ("before 2020", "0001-01-01 2020-01-01"),
];

#[test]
fn each_phrase_names_its_period() {
    for (queries, period) in CASES {
        for query in queries.split('|') {
            assert_eq!(named(query), [*period], "{query}");
        }
    }
}

#[test]
fn a_date_without_a_year_is_that_date_in_each_recent_year() {
    let years = |latest: i32| (latest - 4..=latest).rev();
    let march: Vec<_> = years(2024).map(|year| format!("{year}-03-01 {year}-04-01")).collect();
    assert_eq!(named("in March"), march);
    let day: Vec<_> = years(2023).map(|year| format!("{year}-10-03 {year}-10-04")).collect();
    assert_eq!(named("October 3"), day);
}

#[test]
fn a_query_can_name_several_periods() {
    assert_eq!(named("in 2020 or in 2022"), ["2020-01-01 2021-01-01", "2022-01-01 2023-01-01"]);
}

#[test]
fn words_that_only_look_like_dates_name_nothing() {
    let queries = "may I|march on|we march 5 miles|5 may fail|this may help|port 2022|on port 2022|\
        version 2023.1|2023.1.2|the last step|the last day of the trip|the last week of the course|\
        what did April say|a letter from April|mail from Jan|life on Mars|in 2048 bytes|in 2000 ms|\
        spring boot|beans in Spring|fall back|from 1 to 5|ships on Monday|2023-13|2023-02-30|\
        listens on 2022|CVE-2023-05|the last 3 days of the trip|";
    for query in queries.split('|') {
        assert_eq!(named(query), [""; 0], "{query}");
    }
}

#[test]
fn no_query_and_no_clock_gives_an_empty_period() {
    let odd = "32767 years ago|last 32766 weeks|0 days ago|last 0 hours|early last 9000 years|\
        between and|between 31 and 2 February 2023|on 29 February|é-é-é|İ 1.ẞ.2";
    let queries = CASES.iter().map(|(queries, _)| *queries).chain([odd]);
    for query in queries.flat_map(|queries| queries.split('|')) {
        for now in [Timestamp::MIN, Timestamp::UNIX_EPOCH, Timestamp::MAX] {
            assert!(periods(query, now).iter().all(|period| !period.is_empty()), "{query}");
        }
    }
}
