//! Dates and times as tools, spreadsheets and people write them. With no zone, a time is UTC.

use anyhow::{Context, Result, bail};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, Utc};

use super::pattern;

const DATES: [&str; 13] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
    "%A, %B %d, %Y",
    "%A, %d %B %Y",
];
const TIMES: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H%M%S"];

/// How a file orders dates such as `03/04/2026`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
    Unknown,
}

impl DateOrder {
    /// Told from the first date that can be read in only one way.
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let told = |text| match (Self::DayFirst.read(text), Self::MonthFirst.read(text)) {
            (Some(_), None) => Some(Self::DayFirst),
            (None, Some(_)) => Some(Self::MonthFirst),
            _ => None,
        };
        texts.into_iter().find_map(told).unwrap_or(Self::Unknown)
    }

    pub fn time(self, text: &str) -> Result<DateTime<Utc>> {
        let time = self.read(text);
        if self == Self::Unknown && time != Self::MonthFirst.read(text) {
            bail!(
                "`{text}` could start with the day or the month; write it like 2026-05-06T01:23:37Z"
            );
        }
        time.with_context(|| format!("`{text}` is not a time such as 2026-05-06T01:23:37Z"))
    }

    fn read(self, text: &str) -> Option<DateTime<Utc>> {
        let zoned = text.parse::<DateTime<Utc>>().ok();
        let mailed = || Some(DateTime::parse_from_rfc2822(text).ok()?.to_utc());
        let time = zoned.or_else(mailed).or_else(|| epoch(text));
        time.or_else(|| Some(self.unzoned(text)?.and_utc())).filter(|time| is_recent(*time))
    }

    fn unzoned(self, text: &str) -> Option<NaiveDateTime> {
        let ordered = match self {
            Self::MonthFirst => ["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y"],
            Self::DayFirst | Self::Unknown => ["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y"],
        };
        let text = pattern!(r" ?(Z|UTC|GMT)$").replace(text, "");
        DATES.iter().chain(&ordered).find_map(|format| {
            let (date, rest) = NaiveDate::parse_and_remainder(&text, format).ok()?;
            let time = match rest.trim_start_matches([' ', 'T', ',', '-', '_']) {
                "" => NaiveTime::MIN,
                rest => TIMES.iter().find_map(|it| NaiveTime::parse_from_str(rest, it).ok())?,
            };
            is_recent(date).then(|| date.and_time(time))
        })
    }
}

pub fn parse_time(text: &str) -> Result<DateTime<Utc>> {
    DateOrder::of([text]).time(text)
}

/// Seconds or milliseconds since 1970.
fn epoch(text: &str) -> Option<DateTime<Utc>> {
    let (whole, _fraction) = text.split_once('.').unwrap_or((text, ""));
    match whole.len() {
        10 => DateTime::from_timestamp(whole.parse().ok()?, 0),
        13 => DateTime::from_timestamp_millis(whole.parse().ok()?),
        _ => None,
    }
}

/// Keeps `06/05/26` from being a day in the year 6.
fn is_recent(date: impl Datelike) -> bool {
    (1970..3000).contains(&date.year())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        for text in [
            "2026-05-16T13:23:00Z",
            "2026-05-16T15:23:00+02:00",
            "2026-05-16 15:23:00 +0200",
            "2026-05-16 13:23",
            "2026-05-16 13:23:00 UTC",
            "2026/05/16 13:23:00",
            "20260516-132300",
            "16.05.2026 13:23",
            "5/16/26 1:23 PM",
            "16/05/2026 13:23:00",
            "May 16, 2026 13:23",
            "Sat, 16 May 2026 13:23:00 GMT",
            "1778937780",
            "1778937780000",
        ] {
            assert_eq!(
                parse_time(text).unwrap().to_rfc3339(),
                "2026-05-16T13:23:00+00:00",
                "{text}"
            );
        }
    }

    #[test]
    fn day_and_month_are_never_guessed() {
        assert!(parse_time("05/06/2026").unwrap_err().to_string().contains("day or the month"));
        let order = DateOrder::of(["05/06/2026", "05/16/2026"]);
        assert_eq!(order.time("05/06/2026").unwrap().month(), 5);
    }
}
