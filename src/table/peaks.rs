//! Fewer points of a curve, for plots.

/// The ascending indices of at most `most` of `values`: the first, the last, and the lowest and highest of each of a
/// row of equal stretches. NaN ranks as an extreme, so that a gap survives too.
pub fn peaks(values: &[f64], most: usize) -> Vec<usize> {
    if values.len() <= most {
        return (0..values.len()).collect();
    }
    let length = values.len().div_ceil((most / 2).max(2) - 1);
    let mut kept = vec![0];
    for start in (0..values.len()).step_by(length) {
        let stretch = start..values.len().min(start + length);
        let by_value = |a: &usize, b: &usize| values[*a].total_cmp(&values[*b]);
        kept.extend(stretch.clone().min_by(by_value).into_iter().chain(stretch.max_by(by_value)));
    }
    kept.push(values.len() - 1);
    kept.sort_unstable();
    kept.dedup();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn single_samples_survive_among_a_million() {
        let mut values: Vec<f64> = (0..1_000_000).map(|row| (f64::from(row) * 0.01).sin()).collect();
        (values[123_457], values[123_458], values[900_001]) = (9.0, -9.0, f64::NAN);
        let kept = peaks(&values, 1000);
        assert!(kept.len() <= 1000 && kept.is_sorted());
        assert!([0, 123_457, 123_458, 900_001, 999_999].iter().all(|row| kept.contains(row)));
    }
}
