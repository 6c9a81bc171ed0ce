//! Numbers as spreadsheets and people write them.

use anyhow::{Context, Result, bail, ensure};

use super::pattern;

/// Which mark starts a file's decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimals {
    Point,
    Comma,
    /// No figure shows it, so `1,234` could be either.
    Unknown,
}

impl Decimals {
    /// Told from the first figure that can be read in only one way.
    pub fn of<'a>(figures: impl IntoIterator<Item = &'a str>) -> Self {
        let told = |figure| match (read(figure, '.'), read(figure, ',')) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        };
        figures.into_iter().find_map(told).unwrap_or(Self::Unknown)
    }

    /// `4.000` is 4, unless the file has decimal commas; then `4,000` is.
    pub fn whole(self, text: &str) -> Result<u32> {
        whole_with(text, ',').filter(|_| self == Self::Comma).map_or_else(|| whole(text), Ok)
    }

    /// `None` for a cell that says that there is no figure.
    pub fn figure(self, text: &str) -> Result<Option<f64>> {
        let value = match self {
            Self::Unknown if text.contains(',') && read(text, ',').is_some() => {
                bail!(
                    "`{text}` could have a decimal comma or a thousands comma; write it with a point or none"
                )
            }
            Self::Point | Self::Unknown => read(text, '.'),
            Self::Comma => read(text, ','),
        };
        match value {
            Some(value) => {
                ensure!(value >= 0.0, "`{text}` is negative");
                Ok(Some(value))
            }
            None if is_blank(text) => Ok(None),
            None if self == Self::Comma => {
                bail!("`{text}` is not a number like the others, such as 1234,5")
            }
            None => bail!("`{text}` is not a number such as 1234.5"),
        }
    }
}

pub fn is_blank(text: &str) -> bool {
    ["", "-", "–", "—", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"]
        .iter()
        .any(|blank| text.eq_ignore_ascii_case(blank))
}

pub fn whole(text: &str) -> Result<u32> {
    as_whole(text).with_context(|| format!("`{text}` is not a whole number"))
}

/// A count, such as `1024`, `1,024` or `1024.0`.
pub fn as_whole(text: &str) -> Option<u32> {
    let grouped = pattern!(r"^[1-9][0-9]{0,2}([,. '’][0-9]{3})+$");
    let ungrouped = || text.replace(|c: char| !c.is_ascii_digit(), "").parse().ok();
    (text.parse().ok().or_else(|| whole_with(text, '.')))
        .or_else(|| grouped.is_match(text).then(ungrouped)?)
        .or_else(|| whole_with(text, ','))
}

fn whole_with(text: &str, mark: char) -> Option<u32> {
    let value = read(text, mark)?;
    (f64::from(value as u32) == value).then_some(value as u32)
}

fn read(text: &str, mark: char) -> Option<f64> {
    let plain = if mark == '.' { text.parse().ok() } else { None };
    let value: f64 = plain.or_else(|| {
        let written = if mark == '.' {
            pattern!(r"^[-+]?[1-9][0-9]{0,2}([, '’][0-9]{2,3})*[, '’][0-9]{3}(\.[0-9]*)?$")
        } else {
            pattern!(
                r"^[-+]?([1-9][0-9]{0,2}([. '’][0-9]{3})+|[0-9]*)(,[0-9]*)?([eE][-+]?[0-9]+)?$"
            )
        };
        let ungrouped = text.replace(|c| c != mark && ",. '’".contains(c), "");
        written.is_match(text).then(|| ungrouped.replace(',', ".").parse().ok())?
    })?;
    value.is_finite().then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(cells: &[&str]) -> Result<Vec<Option<f64>>> {
        let decimals = Decimals::of(cells.iter().copied());
        cells.iter().map(|cell| decimals.figure(cell)).collect()
    }

    #[test]
    fn one_clear_figure_settles_the_others() {
        assert_eq!(figures(&["1,234", "5.25"]).unwrap(), [Some(1234.0), Some(5.25)]);
        assert_eq!(figures(&["1.234", "5,25"]).unwrap(), [Some(1234.0), Some(5.25)]);
        assert_eq!(figures(&["1,234", "0,250"]).unwrap(), [Some(1.234), Some(0.25)]);
        assert_eq!(figures(&["1 234,5", "N/A"]).unwrap(), [Some(1234.5), None]);
    }

    #[test]
    fn doubtful_figures_are_refused() {
        for cells in [&["1,234"][..], &["1.5", "2,5"], &["-3"], &["inf"], &["1e999"], &["fast"]] {
            assert!(figures(cells).is_err(), "{cells:?}");
        }
    }

    #[test]
    fn counts_may_be_grouped_or_end_in_zeros() {
        for text in ["1024", "1,024", "1.024", "1 024", "1024.0", "1024,00", "1.024E+03"] {
            assert_eq!(whole(text).unwrap(), 1024, "{text}");
        }
        let fours = |decimals: Decimals| ["4.000", "4,000"].map(|it| decimals.whole(it).unwrap());
        assert_eq!([fours(Decimals::Unknown), fours(Decimals::Comma)], [[4, 4000], [4000, 4]]);
        assert!(whole("4.5").is_err() && whole("-4").is_err());
    }
}
