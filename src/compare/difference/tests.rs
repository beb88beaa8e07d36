use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::table::Column;

const ROWS: usize = 1500;

fn table(columns: &[(&str, &[f64])]) -> Table {
    let time = Column::real("time", (0..columns[0].1.len()).map(|row| row as f64 / 10.0).collect());
    let columns = columns.iter().map(|(name, cells)| Column::real(*name, cells.to_vec()));
    Table { columns: [time].into_iter().chain(columns).collect(), ..Table::default() }
}

/// A smooth signal that wanders within ±300.
fn wandering(seed: u64) -> Vec<f64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let waves: [(f64, f64); 3] =
        std::array::from_fn(|_| (random.random_range(0.004..0.06), random.random_range(0.0..6.0)));
    (0..ROWS).map(|row| waves.iter().map(|(rate, phase)| 100.0 * (rate * row as f64 + phase).sin()).sum()).collect()
}

fn mapped(values: &[f64], function: impl Fn(f64) -> f64) -> Vec<f64> {
    values.iter().copied().map(function).collect()
}

/// A state that keeps the fraction `kept` of itself at each step.
fn remembered(values: &[f64], kept: f64) -> Vec<f64> {
    let step = |state: &mut f64, value: &f64| {
        *state = kept * *state + 0.1 * value;
        Some(*state)
    };
    values.iter().scan(0.0, step).collect()
}

/// The condition found for one output, with `x` among unrelated inputs.
fn condition(x: &[f64], reference: &[f64], updated: &[f64]) -> Option<(String, Range)> {
    let inputs = table(&[("a", &wandering(1001)), ("x", x), ("b", &wandering(1002))]);
    let found = behaviour(&table(&[("y", reference)]), &table(&[("y", updated)]), &inputs);
    assert_eq!(found.outputs.len(), 1);
    found.condition.map(|condition| (condition.signal, condition.range))
}

#[test]
fn lists_the_outputs_that_differ_by_more_than_rounding_earliest_first() {
    let ones = [1.0; 4];
    let reference = table(&[("late", &ones), ("noise", &ones), ("early", &ones), ("dropped", &ones)]);
    let replay = table(&[("late", &[1.0, 1.0, 0.5]), ("noise", &[1.0 + 1e-15; 3]), ("early", &[1.0, 2.0, 4.0])]);
    let found = behaviour(&reference, &replay, &Table::default()).outputs;
    let found: Vec<_> = found.iter().map(|o| (o.name.as_str(), o.first_time, o.largest, o.largest_time)).collect();
    assert_eq!(found, [("early", 0.1, 3.0, 0.2), ("late", 0.2, -0.5, 0.2)]);
}

#[test]
fn finds_each_kind_of_bound() {
    let x = wandering(1);
    type Case = (fn(f64) -> f64, Range);
    let cases: [Case; 4] = [
        (|x| x.min(180.0), Range::Above(180.0)),
        (|x| x.max(-120.0), Range::Below(-120.0)),
        (|x| x.clamp(-150.0, 150.0), Range::Beyond(150.0)),
        (|x| if x.abs() < 40.0 { 0.0 } else { x }, Range::Between([-40.0, 40.0])),
    ];
    for (fault, range) in cases {
        assert_eq!(condition(&x, &x, &mapped(&x, fault)), Some(("x".into(), range)));
    }
}

#[test]
fn memory_does_not_hide_the_condition() {
    let x = wandering(1);
    let clipped = mapped(&x, |x| x.min(180.0));
    let delayed = |values: Vec<f64>| [&[0.0], &values[..ROWS - 1]].concat();
    for kept in [1.0, 0.999, 0.9] {
        let (reference, updated) = (remembered(&x, kept), remembered(&clipped, kept));
        assert_eq!(condition(&x, &reference, &updated), Some(("x".into(), Range::Above(180.0))), "{kept}");
        assert_eq!(condition(&x, &delayed(reference), &delayed(updated)), Some(("x".into(), Range::Above(180.0))));
    }
}

#[test]
fn a_limit_on_an_output_is_told_by_that_output() {
    let (a, b) = (wandering(3), wandering(4));
    let torque: Vec<f64> = a.iter().zip(&b).map(|(a, b)| a + b).collect();
    let limited = mapped(&torque, |torque| torque.min(180.0));
    let reference = table(&[("torque", &torque), ("energy", &remembered(&torque, 1.0)), ("other", &a)]);
    let replay =
        table(&[("torque", &limited), ("energy", &remembered(&limited, 1.0)), ("other", &mapped(&a, |a| 1.1 * a))]);
    let found = behaviour(&reference, &replay, &table(&[("a", &a), ("b", &b)])).condition.unwrap();
    assert_eq!((found.signal.as_str(), found.range), ("torque", Range::Above(180.0)));
    assert_eq!(found.outputs, ["torque", "energy"], "a second fault must stay out of the claim");
}

#[test]
fn standing_still_now_and_then_is_no_condition_but_a_rarely_used_input_is() {
    for (idle_below, expected) in [(-150.0, None), (100.0, Some(("x".into(), Range::Above(0.0))))] {
        let x = mapped(&wandering(1), |x| (x - idle_below).max(0.0));
        assert_eq!(condition(&x, &x, &mapped(&x, |x| 1.1 * x)), expected);
    }
}

#[test]
fn a_ramp_cannot_be_told_from_the_clock() {
    let ramp: Vec<f64> = (0..ROWS).map(|row| row as f64).collect();
    assert_eq!(condition(&ramp, &ramp, &mapped(&ramp, |x| x.min(900.0))), None);
}

#[test]
fn a_gain_on_a_signal_that_fades_to_nothing_has_no_condition() {
    let pulses: Vec<f64> = (0..ROWS).map(|row| 100.0 * (-0.2 * (row % 500) as f64).exp()).collect();
    assert_eq!(condition(&pulses, &pulses, &mapped(&pulses, |x| 1.1 * x)), None);
}

#[test]
fn a_difference_that_grows_while_a_signal_rises_is_no_condition() {
    let speed = mapped(&wandering(5), |x| x + 400.0);
    let rise: Vec<f64> = (0..ROWS).map(|row| speed[row] - speed[row.saturating_sub(1)]).collect();
    assert_eq!(condition(&rise, &speed, &mapped(&speed, |speed| 1.1 * speed)), None);
}

#[test]
fn invents_nothing_when_the_cause_is_hidden_or_always_at_work() {
    for seed in 0..40 {
        let (x, hidden) = (wandering(seed), wandering(seed + 500));
        let when = |active: &dyn Fn(usize) -> bool| (0..ROWS).map(|k| x[k] + f64::from(active(k))).collect::<Vec<_>>();
        let level = hidden[ROWS / 2] - 1.0;
        let start = 100 + 25 * seed as usize;
        let faults = [
            when(&|row| hidden[row] > level),
            when(&|row| (start..start + 200).contains(&row)),
            when(&|row| row % 7 == 0),
            mapped(&x, |x| 1.01 * x),
            mapped(&x, |x| x + 1e-6 * x.powi(3)),
        ];
        for (kind, updated) in faults.iter().enumerate() {
            assert_eq!(condition(&x, &x, updated), None, "seed {seed}, fault {kind}");
        }
    }
}
