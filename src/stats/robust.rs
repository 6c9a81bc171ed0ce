//! Centre and spread that a few wild values do not move.

/// Turns a median absolute deviation into a normal distribution's standard deviation.
pub(super) const MAD_TO_SD: f64 = 1.4826;

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let count = values.len();
    if count == 0 {
        return None;
    }
    let (below, &mut middle, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    let lower =
        if count % 2 == 1 { middle } else { below.iter().copied().fold(f64::MIN, f64::max) };
    Some(f64::midpoint(lower, middle))
}

/// The standard deviation of the bulk of `values`. It is zero when most are the same.
pub fn robust_scale(values: &[f64]) -> Option<f64> {
    let centre = median(values.iter().copied())?;
    Some(MAD_TO_SD * median(values.iter().map(|value| (value - centre).abs()))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wild_value_moves_neither() {
        assert_eq!(median([4.0, 1.0, 1e9, 2.0]), Some(3.0));
        assert_eq!(robust_scale(&[1.0, 2.0, 3.0, 4.0, 1e9]), Some(MAD_TO_SD));
        assert_eq!(robust_scale(&[7.0; 3]), Some(0.0));
        assert_eq!(median([]), None);
    }
}
