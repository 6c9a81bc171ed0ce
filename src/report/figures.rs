//! Numbers and times as every report writes them.

use std::time::Duration;

use chrono::{DateTime, Utc};

/// Four significant digits, or all the whole ones: `0.8123`, `28.83`, `633.9`, `12,071`.
pub fn number(value: f64) -> String {
    if value.abs() >= 999.95 && value.is_finite() {
        let sign = if value < 0.0 { "-" } else { "" };
        return format!("{sign}{}", grouped(value.abs().round() as u64));
    }
    let magnitude = if value == 0.0 { 3.0 } else { value.abs().log10().floor() };
    format!("{value:.*}", (3.0 - magnitude).clamp(0.0, 6.0) as usize)
}

/// `633.9 tok/s`.
pub fn quantity(value: f64, unit: &str) -> String {
    format!("{} {unit}", number(value)).trim_end().to_owned()
}

/// A signed change: `-17.6%`, `+0.3%`, `+108%`.
pub fn change(pct: f64) -> String {
    let sign = if pct.abs() < 0.05 {
        ""
    } else if pct < 0.0 {
        "-"
    } else {
        "+"
    };
    format!("{sign}{}", percent(pct.abs()))
}

/// `17.6%`, `108%`.
pub fn percent(pct: f64) -> String {
    format!("{pct:.*}%", usize::from(pct.abs() < 100.0))
}

/// `±1.2%`.
pub fn noise(pct: f64) -> String {
    format!("±{}", percent(pct))
}

/// `1 config`, `2,000 configs`. The plural adds an `s`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number as u64), if number == 1 { "" } else { "s" })
}

/// The two largest units: `850 ms`, `42 s`, `3 min 20 s`, `2 h 5 min`, `3 d 4 h`.
pub fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().round() as u64;
    let ((large, large_unit), (small, small_unit)) = match duration.as_secs() {
        0 => return format!("{} ms", duration.as_millis()),
        1..60 => return format!("{seconds} s"),
        60..3600 => ((seconds / 60, "min"), (seconds % 60, "s")),
        3600..86_400 => ((seconds / 3600, "h"), (seconds % 3600 / 60, "min")),
        _ => ((seconds / 86_400, "d"), (seconds % 86_400 / 3600, "h")),
    };
    match small {
        0 => format!("{large} {large_unit}"),
        _ => format!("{large} {large_unit} {small} {small_unit}"),
    }
}

/// `2026-05-06 01:23 UTC`.
pub fn time(time: DateTime<Utc>) -> String {
    time.format("%Y-%m-%d %H:%M UTC").to_string()
}

/// A name and its unit, for a column or an axis: `Throughput (tok/s)`.
pub fn heading(name: &str, unit: &str) -> String {
    let mut letters = name.chars();
    let name: String =
        letters.next().map(|c| c.to_ascii_uppercase()).into_iter().chain(letters).collect();
    if unit.is_empty() { name } else { format!("{name} ({unit})") }
}

fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        let written = [0.0, 0.81234, 28.834, 633.91, 999.99, -12071.26].map(number);
        assert_eq!(written, ["0", "0.8123", "28.83", "633.9", "1,000", "-12,071"]);
        assert_eq!([-17.61, -0.01, 108.2].map(change), ["-17.6%", "0.0%", "+108%"]);
    }

    #[test]
    fn durations_keep_two_units() {
        let written = [0.85, 42.0, 200.0, 7200.0, 273_600.0].map(Duration::from_secs_f64);
        assert_eq!(written.map(duration), ["850 ms", "42 s", "3 min 20 s", "2 h", "3 d 4 h"]);
    }
}
