use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::table::seeded;

type Points = [(f64, f64)];

fn tube(abs: f64, rel: f64, time: f64) -> Tube {
    Tube { tolerance: Tolerance { abs, rel }, time }
}

fn check(tube: Tube, reference: &Points, actual: &Points) -> Fit {
    let [(t0, y0), (t1, y1)]: [(Vec<_>, Vec<_>); 2] = [reference, actual].map(|points| points.iter().copied().unzip());
    tube.check(Curve { time: &t0, values: &y0 }, Curve { time: &t1, values: &y1 })
}

fn constant(value: f64) -> [(f64, f64); 2] {
    [(0.0, value), (4.0, value)]
}

#[test]
fn zero_and_large_constants_keep_a_tube_and_nan_fails() {
    let tube = tube(1e-9, 1e-6, 0.0);
    assert!(check(tube, &constant(0.0), &constant(1e-15)).passes());
    assert!(check(tube, &constant(3e5), &constant(3e5 + 1e-6)).passes());
    assert_eq!(check(tube, &constant(0.0), &constant(f64::NAN)), Fit::NotFinite { in_reference: false, time: 0.0 });
    assert!(!check(tube, &constant(f64::NAN), &constant(f64::NAN)).passes());
}

#[test]
fn reports_the_worst_point_and_the_first_outside() {
    let fit = check(tube(0.5, 0.05, 0.0), &constant(10.0), &[(0.0, 10.5), (1.0, 11.5), (2.0, 7.0), (4.0, 10.0)]);
    let worst =
        Deviation { excess: 3.0, time: 2.0, actual: 7.0, reference: 10.0, limit: 1.0, first_outside: Some(1.0) };
    assert_eq!(fit, Fit::Measured(worst));
}

#[test]
fn a_late_jump_needs_the_time_tolerance() {
    let jump = |at: f64| [(0.0, 0.0), (at, 0.0), (at, 1.0), (4.0, 1.0)];
    assert!(!check(tube(0.1, 0.0, 0.2), &jump(1.0), &jump(1.25)).passes());
    assert!(check(tube(0.0, 0.0, 0.25), &jump(1.0), &jump(1.25)).passes());
}

#[test]
fn a_steep_last_segment_passes_when_shifted_within_the_tolerance() {
    let steep = |shift: f64| [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (3.99 + shift, 1.0), (4.0 + shift, 1e3)];
    assert!(check(tube(1e-6, 0.0, 0.002), &steep(0.0), &steep(0.001)).passes());
    assert!(!check(tube(1e-6, 0.0, 0.0005), &steep(0.0), &steep(0.001)).passes());
}

#[test]
fn a_coarse_grid_cannot_step_over_a_peak() {
    let peak = [(0.0, 0.0), (1.9, 0.0), (2.0, 5.0), (2.1, 0.0), (4.0, 0.0)];
    assert_eq!(check(tube(1.0, 0.0, 0.0), &peak, &constant(0.0)).excess(), 5.0);
}

#[test]
fn a_time_tolerance_moves_a_pulse_and_does_not_excuse_its_absence() {
    let pulse = |at: f64| [(0.0, 0.0), (at, 0.0), (at, 5.0), (at + 0.2, 5.0), (at + 0.2, 0.0), (4.0, 0.0)];
    assert!(check(tube(1.0, 0.0, 0.2), &pulse(1.0), &pulse(1.2)).passes());
    let missed =
        Deviation { excess: 5.0, time: 1.0, actual: 0.0, reference: 5.0, limit: 1.0, first_outside: Some(1.0) };
    assert_eq!(check(tube(1.0, 0.0, 0.2), &pulse(1.0), &constant(0.0)), Fit::Measured(missed));
}

#[test]
fn samples_say_nothing_about_the_values_between_them() {
    let peak = Curve { time: &[0.0, 2.0, 4.0], values: &[0.0, 8.0, 0.0] };
    let excess = |values| tube(1.0, 0.0, 0.5).check_samples(Curve { time: &[1.0, 4.0], values }, peak).excess();
    assert_eq!([excess(&[6.0, 0.0]), excess(&[9.0, 0.0])], [0.0, 3.0]);
}

#[test]
fn a_short_run_fails_and_a_longer_one_is_checked_where_there_is_a_reference() {
    let wide = tube(1.0, 0.0, 1.0);
    assert_eq!(check(wide, &constant(0.0), &[(0.0, 0.0), (3.9, 0.0)]), Fit::Short { from: 0.0, to: 3.9 });
    assert_eq!(check(wide, &constant(0.0), &[(0.1, 0.0), (4.0, 0.0)]), Fit::Short { from: 0.1, to: 4.0 });
    assert_eq!(check(wide, &constant(0.0), &[]), Fit::Empty);
    assert!(check(wide, &constant(0.0), &[(-1.0, 9.0), (0.0, 0.0), (4.0, 0.0), (5.0, 9.0)]).passes());
}

#[test]
fn times_that_differ_by_rounding_are_the_same_rows() {
    let exact: Vec<_> = (0..100).map(|k| (f64::from(k) / 10.0, f64::from(k % 7))).collect();
    let single: Vec<_> = exact.iter().map(|&(time, value)| (f64::from(time as f32), value)).collect();
    assert!(check(Tube::default(), &exact, &single).passes());
    let mut one_bit_off = exact.clone();
    one_bit_off[50].1 = exact[50].1.next_up();
    assert!(!check(Tube::default(), &exact, &one_bit_off).passes());
    assert!(!check(tube(1e-20, 0.0, 0.0), &exact, &one_bit_off).passes());
}

/// Curves from 0 to 16 s on a grid of quarters, with jumps.
fn curves() -> impl Strategy<Value = Vec<(f64, f64)>> {
    vec((0..=64u8, -5.0..5.0f64), 2..20).prop_map(|mut points| {
        (points[0].0, points[1].0) = (0, 64);
        points.sort_by_key(|point| point.0);
        points.into_iter().map(|(quarters, value)| (f64::from(quarters) / 4.0, value)).collect()
    })
}

/// The least and the greatest value that any segment takes from `from` to `to`.
fn range_by_segments(curve: &Points, from: f64, to: f64) -> (f64, f64) {
    let mut values = Vec::new();
    for pair in curve.windows(2).filter(|pair| pair[0].0 <= to && pair[1].0 >= from) {
        let ((t0, y0), (t1, y1)) = (pair[0], pair[1]);
        let at = |time: f64| y0 + (y1 - y0) * (time.clamp(t0, t1) - t0) / (t1 - t0);
        values.extend(if t0 == t1 { [y0, y1] } else { [at(from), at(to)] });
    }
    (values.iter().copied().fold(f64::MAX, f64::min), values.iter().copied().fold(f64::MIN, f64::max))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_curve_passes_against_itself(curve in curves(), time in prop_oneof![Just(0.0), 0.0..3.0]) {
        prop_assert_eq!(check(tube(0.0, 0.0, time), &curve, &curve).excess(), 0.0);
    }

    #[test]
    fn the_edge_belongs_to_the_tube(reference in -99_999..99_999i32, width in 1..999i32, sign in prop_oneof![Just(1), Just(-1)]) {
        let decimal = |thousandths: i32| f64::from(thousandths) / 1000.0;
        let passes = |actual: f64| check(tube(decimal(width), 0.0, 0.0), &constant(decimal(reference)), &constant(actual)).passes();
        let edge = decimal(reference + sign * width);
        prop_assert!(passes(edge) && !passes(edge + f64::from(sign) * 1e-12));
    }

    #[test]
    fn widening_never_makes_it_worse(a in curves(), b in curves(), start in [0.01..2.0, 0.0..2.0, 0.0..2.0f64], part in 0..3usize, more in 0.0..2.0) {
        let mut wider = start;
        wider[part] += more;
        let [before, after] = [start, wider].map(|[abs, rel, time]| check(tube(abs, rel, time), &a, &b).excess());
        prop_assert!(after <= before, "{before} became {after}");
    }

    #[test]
    fn the_excess_is_that_of_a_search_through_all_segments(a in curves(), b in curves(), time in 0.0..3.0f64) {
        let outside = |a: &Points, b: &Points| {
            let between = a.iter().filter(|(t, _)| b.iter().all(|row| row.0 != *t)).map(|&(t, _)| (t, range_by_segments(b, t, t).0));
            let distance = |(t, value): (f64, f64)| {
                let (low, high) = range_by_segments(a, t - time, t + time);
                (low - value).max(value - high)
            };
            b.iter().copied().chain(between).map(distance).fold(0.0, f64::max)
        };
        let expected = outside(&a, &b).max(outside(&b, &a));
        prop_assert!((check(tube(1.0, 0.0, time), &a, &b).excess() - expected).abs() < 1e-9);
    }
}
