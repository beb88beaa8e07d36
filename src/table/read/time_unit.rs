//! Tells when a time without a unit may as well be in a smaller unit as in seconds.

/// Fewer rows than this are typed by hand, and may end in a time that only means "for ever".
const LOGGED_ROWS: usize = 10;

/// The smaller unit that a `time` without one may be in, for a run that lasts until `stop` in steps of `step`.
///
/// As seconds, the run would see only the first rows. The smaller unit is as plausible if the table would still cover
/// the run in it, or if the rows are oddly far apart.
pub fn likely_time_unit(time: &[f64], stop: f64, step: f64) -> Option<&'static str> {
    let last = *time.last()?;
    if stop <= 0.0 || last < 100.0 * stop || time.len() < 3 * time.partition_point(|time| *time <= stop).max(1) {
        return None;
    }
    let ends_at_stop = |(_, per_second): &(&str, f64)| (last / per_second / stop - 1.0).abs() <= 0.01;
    let fitting = [("ms", 1e3), ("us", 1e6), ("ns", 1e9)].into_iter().find(ends_at_stop);
    let spacing = (last - time[0]) / (time.len() - 1) as f64;
    // Long records in seconds, such as of the weather, have rows whole minutes apart.
    let is_logged = time.len() >= LOGGED_ROWS && (spacing < 30.0 || spacing.round() % 60.0 != 0.0);
    let is_open = last >= 1e3 * stop || spacing >= f64::max(5.0, 100.0 * step);
    fitting.map(|(unit, _)| unit).or((is_logged && is_open).then_some("ms"))
}

#[cfg(test)]
mod tests {
    use super::likely_time_unit;

    fn rows(count: u32, spacing: f64) -> Vec<f64> {
        (0..count).map(|row| f64::from(row) * spacing).collect()
    }

    #[test]
    fn a_logger_that_counts_small_units_is_noticed() {
        assert_eq!(likely_time_unit(&rows(3, 1000.0), 2.0, 1.0), Some("ms"));
        assert_eq!(likely_time_unit(&rows(30_001, 1.0), 30.0, 0.01), Some("ms"));
        assert_eq!(likely_time_unit(&rows(9000, 20.0), 60.0, 0.01), Some("ms"));
        assert_eq!(likely_time_unit(&rows(501, 1e4), 5.0, 0.1), Some("us"));
    }

    #[test]
    fn so_is_one_whose_log_outlasts_the_run_at_any_rate_and_step() {
        for (spacing, step) in [(0.5, 0.1), (1.0, 0.01), (10.0, 1.0), (100.0, 5.0)] {
            assert_eq!(likely_time_unit(&rows((60e3 / spacing) as u32, spacing), 25.0, step), Some("ms"));
        }
    }

    #[test]
    fn a_short_run_on_a_long_table_in_seconds_is_not() {
        assert_eq!(likely_time_unit(&rows(1801, 1.0), 2.0, 0.001), None);
        assert_eq!(likely_time_unit(&rows(8761, 3600.0), 7200.0, 1.0), None);
        assert_eq!(likely_time_unit(&[0.0, 1e4], 10.0, 0.1), None);
        assert_eq!(likely_time_unit(&[0.0, 5.0, 5.0, 1e4], 10.0, 0.1), None);
    }
}
